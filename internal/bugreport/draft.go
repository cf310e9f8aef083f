package bugreport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// watchStep names the pause at the end of a probe.
const watchStep = "watch"

// Draft is the scenario of a report.
type Draft struct {
	*Report
	Name  string
	Watch time.Duration
	// Cases has the verdict that each release gave.
	Cases []Case

	images []string
	// finding is what the bug's signature looks for.
	finding *finding
}

// Case is a release and what to expect of it.
type Case struct{ Kubernetes, Expect string }

// ErrNoSteps says that a report has nothing to run.
var ErrNoSteps = errors.New("it has no manifest or kubectl command that can be carried over; put those in code fences")

// Prepare writes the manifests into dir, made fit for a fresh cluster. images is as for draft.Cleaning.
func (d *Draft) Prepare(dir string, images map[string]string) error {
	for _, file := range d.Files {
		path := filepath.Join(dir, file.Name)
		// The blank lines make an error name the line of the report.
		if err := os.WriteFile(path, []byte(strings.Repeat("\n", file.Line-1)+file.Text), 0o644); err != nil {
			return err
		}
		written, err := load.Manifests(path)
		var manifests draft.Manifests
		if err == nil {
			manifests, err = draft.Cleaning{Images: images, OneNamespace: true}.Clean(written)
		}
		if err != nil {
			d.dropFile(file, err)
			err = os.Remove(path)
		} else {
			d.images = append(d.images, manifests.Images...)
			err = os.WriteFile(path, manifests.YAML, 0o644)
		}
		if err != nil {
			return err
		}
	}
	for _, action := range d.Actions {
		for at, file := range action.inputs {
			action.Kubectl[at] = file.Name
		}
		d.mapImage(action, images)
	}
	slices.Sort(d.images)
	d.images = slices.Compact(d.images)
	slices.SortStableFunc(d.LeftOut, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	if !slices.ContainsFunc(d.Actions, func(a *Action) bool { return a.Kubectl != nil }) {
		return ErrNoSteps
	}
	return nil
}

func (d *Draft) dropFile(file *File, err error) {
	note := Note{file.Line, "a block of manifests: " + err.Error()}
	if mistake, ok := errors.AsType[*scenario.Error](err); ok {
		note = Note{cmp.Or(mistake.Line, file.Line), "a block of manifests: " + mistake.Message}
	}
	d.LeftOut = append(d.LeftOut, note)
	d.Actions = slices.DeleteFunc(d.Actions, func(a *Action) bool {
		for _, input := range a.inputs {
			if input == file {
				return true
			}
		}
		return false
	})
}

func (d *Draft) mapImage(action *Action, images map[string]string) {
	at := slices.Index(action.Kubectl, "--image") + 1
	if at == 0 || at == len(action.Kubectl) {
		return
	}
	image := action.Kubectl[at]
	repository, _, _ := strings.Cut(image, ":")
	mapped := cmp.Or(images[image], images[repository], images["*"])
	action.Kubectl[at] = cmp.Or(mapped, image)
	if !scenario.BuiltInImage(action.Kubectl[at]) {
		d.images = append(d.images, action.Kubectl[at])
	} else if mapped != "" && !slices.Contains(action.Kubectl, "--") {
		action.Kubectl = append(action.Kubectl, "--", "sleep", "3600") // busybox's own command would end at once
	}
}

// stepName says where in the report a step comes from.
func (d *Draft) stepName(action *Action) string {
	name, same := "line-"+strconv.Itoa(action.Line), 0
	for _, other := range d.Actions[:slices.Index(d.Actions, action)] {
		if other.Line == action.Line {
			same++
		}
	}
	if same > 0 {
		name += "-" + strconv.Itoa(same+1)
	}
	return name
}

var plainWord = regexp.MustCompile(`^-{0,2}[A-Za-z][\w./=-]*$`)

// yamlText quotes a report's text, so that it stays text.
func yamlText(text string) string {
	switch {
	case plainWord.MatchString(text) && !strings.EqualFold(text, "null"):
		return text
	case strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func yamlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = yamlText(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

var readingVerbs = strings.Fields("api-resources api-versions describe diff events explain get logs top wait")

func (d *Draft) writeSteps(out *strings.Builder, trigger string, crashes bool) {
	fmt.Fprintf(out, "apiVersion: relapse/v1\nkind: Scenario\nname: %q\n", d.Name)
	title := strings.ReplaceAll(cmp.Or(d.Title, "Say in one line what goes wrong"), "((", "( (")
	fmt.Fprintf(out, "summary: %s\nreferences: [] # where it was reported and fixed\nfidelity: exact\n", yamlText(title))
	if crashes {
		out.WriteString("breaks: [controller-manager, scheduler] # keep the one that panics\n")
	}
	if len(d.images) > 0 {
		fmt.Fprintf(out, "images: %s\n", yamlList(d.images))
	}
	out.WriteString("steps: # each is named after its line in the report\n")
	changed := false
	for _, action := range d.Actions {
		if action.Sleep != "" {
			fmt.Fprintf(out, "  - sleep: %s\n", action.Sleep)
			changed = false
			continue
		}
		verb, name := scenario.Kubectl(action.Kubectl).Verb(), d.stepName(action)
		if changed {
			out.WriteString("  - sleep: 2s # a person is slower than a script\n")
		}
		if verb == "exec" || verb == "logs" {
			out.WriteString("  - {wait: {pod: {name: '*', ready: true}}, timeout: 20s, allowFailure: true}\n")
		}
		fmt.Fprintf(out, "  - kubectl: %s\n    name: %s\n    allowFailure: true\n", yamlList(action.Kubectl), name)
		if name == trigger {
			out.WriteString("    trigger: true\n")
		}
		changed = !slices.Contains(readingVerbs, verb)
	}
}

// Probe is a scenario that takes the steps and watches. It ends inconclusive, since both signatures hold.
func (d *Draft) Probe() []byte {
	var out strings.Builder
	d.writeSteps(&out, "", d.panicLine() > 0)
	sources := fmt.Sprintf("{step: {name: %s}}", watchStep)
	// What a signature names is recorded.
	if d.panicLine() > 0 || slices.ContainsFunc(d.Quotes, func(q Quote) bool { return logLine.MatchString(q.Text) }) {
		sources = fmt.Sprintf("{anyOf: [%s, {journal: {unit: kubelet, message: %[2]s}}, {log: {pod: kube-*, namespace: kube-system, message: %[2]s}}]}",
			sources, "'only here to be recorde[d]'")
	}
	fmt.Fprintf(&out, "  - {sleep: %s, name: %s}\nbug: [%s]\nfixed: [{step: {name: %[2]s}}]\n", d.Watch, watchStep, sources)
	return []byte(out.String())
}

// YAML writes the scenario.
func (d *Draft) YAML() []byte {
	var out strings.Builder
	f := d.finding
	if f == nil {
		f = d.guess()
	}
	d.writeSteps(&out, f.trigger, f.crashes)
	fmt.Fprintf(&out, "# %s\nbug:\n  - %s\n", f.comment, f.observation)
	fmt.Fprintf(&out, "# Add what shows that a sound release did the right thing.\nfixed:\n  - %s\n", f.witness)
	fmt.Fprintf(&out, "  - %s\n    absent: true\n    for: %s\n", f.observation, f.silence)
	if len(d.Cases) > 0 {
		out.WriteString("cases:\n")
	}
	for _, c := range d.Cases {
		fmt.Fprintf(&out, "  - {kubernetes: %s, expect: %s}\n", c.Kubernetes, c.Expect)
	}
	if len(d.LeftOut) > 0 {
		out.WriteString("# Not carried over from the report:\n")
	}
	for _, note := range d.LeftOut {
		printable := strings.Map(func(r rune) rune {
			if !strconv.IsPrint(r) {
				return ' '
			}
			return r
		}, note.Text)
		fmt.Fprintf(&out, "#   line %d: %s\n", note.Line, printable)
	}
	return []byte(out.String())
}
