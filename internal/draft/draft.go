package draft

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// ManifestsFile is the name of the draft's manifests.
const ManifestsFile = "manifests.yaml"

// ErrSame says that two runs showed nothing that tells them apart.
var ErrSame = errors.New("nothing differs")

// Draft is a scenario to be written.
type Draft struct {
	Name string
	App  App
	// Kept lists the namespaces that are watched besides the run's own.
	Kept []string
	// Good and Bad are the versions of its cases, if it has any.
	Good, Bad string
	// Shares is set if the manifests stay inside their namespace.
	Shares bool
	// Bug and Fixed are the signatures' lines. Without Bug it is a skeleton.
	Bug, Fixed []string
	Timeout    time.Duration
}

//go:embed scenario.yaml.tmpl
var scenarioTemplate string

// YAML writes the scenario.
func (d Draft) YAML() []byte {
	var text strings.Builder
	_ = template.Must(template.New("scenario").Parse(scenarioTemplate)).Execute(&text, d) // a test runs each branch
	return []byte(text.String())
}

// Example is the application of a draft that was given none.
func Example() App { return App{Files: map[string][]byte{ManifestsFile: []byte(examplePod)}} }

const examplePod = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
`

// Skeleton is the draft before any run. That of an application asks whether its workloads come up.
func (d *Draft) Skeleton(dir string) (*scenario.Scenario, error) {
	probe, err := d.App.Load(dir, d.Probe(time.Second))
	if err != nil {
		return nil, err
	}
	d.Shares = probe.SideEffect() == ""
	skeleton := *d
	if d.App.Action == "helm" || len(probe.KeptNamespaces()) > 0 {
		if skeleton.Fixed = Readiness(probe); len(skeleton.Fixed) == 0 {
			skeleton.Fixed = []string{"step: {name: " + ApplyStep + ", exitCode: 0}"}
		}
	}
	return d.App.Load(dir, skeleton.YAML())
}

// Rejects says whether a release refused the manifests.
func (d Draft) Rejects() bool {
	return slices.ContainsFunc(slices.Concat(d.Bug, d.Fixed), func(line string) bool { return strings.HasPrefix(line, "step:") })
}

// Probe is a scenario that only applies the manifests and watches for a while. It ends inconclusive, since both signatures hold.
func (d Draft) Probe(watch time.Duration) []byte {
	return fmt.Appendf(nil, `{apiVersion: relapse/v1, kind: Scenario, name: %s, images: [%s], namespaces: [%s],
 steps: [{%s, name: %s, allowFailure: true}, {sleep: %s, name: watch}], bug: [{step: {name: watch}}], fixed: [{step: {name: watch}}]}`,
		d.Name, strings.Join(d.App.Images, ", "), strings.Join(d.App.Namespaces, ", "), d.App.Step(), ApplyStep, watch)
}

// Compare fills in the signatures from the timelines of a probe on each release.
func (d *Draft) Compare(goodPath, badPath string, watch time.Duration) error {
	good, goodErr := readFacts(goodPath, d.Kept)
	bad, badErr := readFacts(badPath, d.Kept)
	if err := errors.Join(goodErr, badErr); err != nil {
		return err
	}
	bug, fixed := bad.beyond(good, watch), good.beyond(bad, watch)
	if len(bug)+len(fixed) == 0 {
		return ErrSame
	}
	d.Bug, d.Fixed, d.Timeout = signature(bug, fixed, bad, watch), signature(fixed, bug, good, watch), 2*watch+time.Minute
	return nil
}

// difference is an observation that holds of one run alone, given so much time.
type difference struct {
	line    string
	rank    rank
	lasting time.Duration
}

// beyond lists what holds at the end of f and not of other, the most telling first.
func (f *facts) beyond(other *facts, watch time.Duration) []difference {
	var found []difference
	for _, line := range f.order {
		own, theirs := f.all[line], other.all[line]
		switch {
		case !own.holds || (theirs != nil && theirs.holds):
		case theirs == nil:
			found = append(found, difference{line, own.rank, 0})
		case own.longest > 2*theirs.longest:
			// The other release passes through this state, so it must outlast that by a wide margin.
			found = append(found, difference{line, own.rank, max(watch, 3*theirs.longest).Round(time.Second)})
		}
	}
	slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(a.rank, b.rank) })
	// An ordinary event that only one release has is usually incidental.
	if len(found) > 0 && found[0].rank < normalEvent {
		found = slices.DeleteFunc(found, func(d difference) bool { return d.rank == normalEvent })
	}
	return found[:min(3, len(found))]
}

// signature writes a run's differences. One that has none is known by the absence of the other's, with a witness.
func signature(own, others []difference, f *facts, watch time.Duration) (lines []string) {
	exclusive := slices.ContainsFunc(own, func(d difference) bool { return d.lasting == 0 })
	for _, d := range own {
		if !exclusive {
			d.line += fmt.Sprint("\n    for: ", d.lasting)
		}
		lines = append(lines, d.line)
	}
	if len(own) > 0 {
		return lines
	}
	witness := f.order[0]
	for _, line := range f.order {
		if known := f.all[line]; known.holds && known.state {
			witness = line
		}
	}
	return []string{witness, fmt.Sprintf("%s\n    absent: true\n    for: %s", others[0].line, watch)}
}

// Watched says whether a run of the probe watched for its whole time. Its signatures never hold, so it then has no answer.
func Watched(probe result.Result) bool { return probe.Verdict == judge.Inconclusive }
