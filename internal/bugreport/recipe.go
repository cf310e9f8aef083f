package bugreport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Recipe is a report's manifests and commands as an application, and what it quotes as signatures.
type Recipe struct {
	*Report
	app.Application
	name  string
	watch time.Duration
	// finding is what the bug's signature looks for. It is a guess until a run has shown it.
	finding *finding
}

// ErrNoSteps says that a report has nothing to run.
var ErrNoSteps = errors.New("it has no manifest or kubectl command that can be carried over; put those in code fences")

// Recipe makes the report's manifests fit for a fresh cluster, and adds to LeftOut those that cannot be.
// images is as for app.Cleaning.
func (r *Report) Recipe(name string, watch time.Duration, images map[string]string) (*Recipe, error) {
	recipe, cleaning := &Recipe{Report: r, name: name, watch: watch}, app.Cleaning{Images: images, OneNamespace: true}
	files := fstest.MapFS{}
	for _, file := range r.Files {
		// The blank lines make an error name the line of the report.
		written, err := load.ManifestsFrom(strings.NewReader(strings.Repeat("\n", file.Line-1)+file.Text), file.Name)
		var cleaned app.Manifests
		if err == nil {
			cleaned, err = cleaning.Clean(written)
		}
		if err != nil {
			r.dropFile(file, err)
			continue
		}
		files[file.Name], recipe.Images = &fstest.MapFile{Data: cleaned.YAML}, append(recipe.Images, cleaned.Images...)
	}
	for _, action := range r.Actions {
		for at, file := range action.inputs {
			action.Kubectl[at] = file.Name
		}
		recipe.swapImage(action, images)
	}
	slices.Sort(recipe.Images)
	slices.SortStableFunc(r.LeftOut, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	if !slices.ContainsFunc(r.Actions, func(a *Action) bool { return a.Kubectl != nil }) {
		return nil, ErrNoSteps
	}
	recipe.Application = app.Application{Files: files, Steps: r.steps(), Images: slices.Compact(recipe.Images)}
	recipe.finding = recipe.guess()
	return recipe, nil
}

func (r *Report) dropFile(file *File, err error) {
	note := Note{file.Line, "a block of manifests: " + err.Error()}
	if mistake, ok := errors.AsType[*scenario.Error](err); ok {
		note = Note{cmp.Or(mistake.Line, file.Line), "a block of manifests: " + mistake.Message}
	}
	r.LeftOut = append(r.LeftOut, note)
	r.Actions = slices.DeleteFunc(r.Actions, func(a *Action) bool {
		return slices.Contains(slices.Collect(maps.Values(a.inputs)), file)
	})
}

func (r *Recipe) swapImage(action *Action, swaps map[string]string) {
	at := slices.Index(action.Kubectl, "--image") + 1
	if at == 0 || at == len(action.Kubectl) {
		return
	}
	swap := imageref.Swap(action.Kubectl[at], swaps)
	image := cmp.Or(swap, action.Kubectl[at])
	action.Kubectl[at] = image
	if !scenario.BuiltInImage(image) {
		r.Images = append(r.Images, image)
	} else if swap != "" && !slices.Contains(action.Kubectl, "--") {
		action.Kubectl = append(action.Kubectl, "--", "sleep", "3600") // busybox's own command would end at once
	}
}

// stepName says where in the report a step comes from.
func (r *Report) stepName(action *Action) string {
	name, same := "line-"+strconv.Itoa(action.Line), 0
	for _, other := range r.Actions[:slices.Index(r.Actions, action)] {
		if other.Line == action.Line {
			same++
		}
	}
	if same > 0 {
		name += "-" + strconv.Itoa(same+1)
	}
	return name
}

var readingVerbs = strings.Fields("api-resources api-versions describe diff events explain get logs top wait")

func (r *Report) steps() (steps []scenario.Step) {
	changed := false
	for _, action := range r.Actions {
		if action.Sleep > 0 {
			steps, changed = append(steps, scenario.Step{Sleep: scenario.Duration(action.Sleep)}), false
			continue
		}
		if changed {
			steps = append(steps, scenario.Step{Sleep: scenario.Duration(2 * time.Second)})
		}
		verb := scenario.Kubectl(action.Kubectl).Verb()
		if verb == "exec" || verb == "logs" {
			anyPod := scenario.Observation{Pod: &scenario.PodMatch{Name: "*", Ready: new(true)}}
			steps = append(steps, scenario.Step{Wait: &anyPod, Timeout: scenario.Duration(20 * time.Second), AllowFailure: true})
		}
		steps = append(steps, scenario.Step{Kubectl: action.Kubectl, Name: r.stepName(action), AllowFailure: true})
		changed = !slices.Contains(readingVerbs, verb)
	}
	return steps
}

var mayPanic = []string{"controller-manager", "scheduler"}

// Probe takes the steps, and watches all that the report may be quoting.
func (r *Recipe) Probe() probe.Probe {
	p := probe.Probe{App: r.Application, Name: r.name, Watch: r.watch}
	p.ComponentLogs = slices.ContainsFunc(r.Quotes, func(q Quote) bool { return logLine.MatchString(q.Text) })
	if r.panicLine() > 0 {
		p.ComponentLogs, p.Breaks = true, mayPanic
	}
	return p
}

// Draft is the scenario as far as it is known.
func (r *Recipe) Draft() *probe.Draft {
	d, f := probe.NewDraft(r.name, r.Application), r.finding
	d.Summary = strings.ReplaceAll(cmp.Or(r.Title, "Say in one line what goes wrong"), "((", "( (")
	if f.crashes {
		d.Breaks, d.Beside["breaks"] = mayPanic, "keep the one that panics"
	}
	for i := range d.Steps {
		d.Steps[i].Trigger = d.Steps[i].Name == f.trigger
	}
	d.Above["steps"] = "Each command is named after its line in the report. A person is slower than a script, hence the pauses."
	silence := f.observation
	silence.Absent, silence.For = true, scenario.Duration(f.silence)
	d.Bug, d.Above["bug"] = []scenario.Observation{f.observation}, f.comment
	d.Fixed, d.Above["fixed"] = []scenario.Observation{f.witness, silence}, "Add what shows that a sound release did the right thing."
	if len(r.LeftOut) > 0 {
		d.Footer = "Not carried over from the report:"
	}
	for _, note := range r.LeftOut {
		words := strings.FieldsFunc(note.Text, func(r rune) bool { return !strconv.IsPrint(r) })
		d.Footer += fmt.Sprintf("\n  line %d: %s", note.Line, strings.Join(words, " "))
	}
	return d
}
