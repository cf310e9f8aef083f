// Package e2e runs relapse scenarios from Go tests, on real clusters.
//
// Each scenario is a subtest, and each of its cases a subtest of that, so -run selects them:
//
//	func TestKnownBugs(t *testing.T) {
//		e2e.Run(t, "testdata/my-bug")
//	}
package e2e

import (
	"cmp"
	"context"
	"sync"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/relapse-project/relapse/internal/result"
)

// Result is one run's verdict and evidence. Its fields are those of `relapse run -o json`.
type Result = result.Result

// Options changes how scenarios are run. The zero value runs their cases as they are written.
type Options struct {
	// Kubernetes, if set, runs each scenario's first case on these releases instead, as -k does.
	Kubernetes []string
	// Runtime is what --runtime takes, such as containerd@2 or cri-o, for nodes that name none.
	Runtime string
	// Results is the folder for timelines, logs and reports. Default: a new one under ./relapse-results.
	Results string
	// Cold goes without snapshots.
	Cold bool
	// Parallel limits the clusters that are up at once. Default: what the host has room for.
	Parallel int
	// TimeScale multiplies every time in a scenario, for a slow host. Default: $RELAPSE_TIME_SCALE, or 1.
	TimeScale float64
}

// Run runs scenarios, named by folder or from the catalogue, and fails t unless each case gets the
// verdict that it expects, or if every case is skipped. It returns the results of the cases that -run
// selects. A folder of scenario folders names them all, and no name the whole catalogue.
func Run(t *testing.T, scenarios ...string) []Result {
	t.Helper()
	return Options{}.Run(t, scenarios...)
}

// Run is the package's Run with these options.
func (o Options) Run(t *testing.T, scenarios ...string) []Result {
	t.Helper()
	s := newSuite(t, o, scenarios)
	// Not t.Parallel: that would run the cases only after Run has returned, and only as many as there are cores.
	var running sync.WaitGroup
	for _, found := range s.scenarios {
		running.Go(func() { t.Run(found.Name, func(t *testing.T) { s.runScenario(t, found) }) })
	}
	running.Wait()
	return s.sorted()
}

// Features returns a feature for each scenario, labelled with its tags and fidelity, for an environment of
// your own. Each case is an assessment, and e2e-framework runs those of one feature in turn.
func (o Options) Features(t *testing.T, scenarios ...string) []features.Feature {
	t.Helper()
	s := newSuite(t, o, scenarios)
	var all []features.Feature
	for _, found := range s.scenarios {
		feature := features.NewWithDescription(found.Name, found.Summary).WithLabel("fidelity", cmp.Or(found.Fidelity, "unstated"))
		for _, tag := range found.Tags {
			feature = feature.WithLabel("tag", tag)
		}
		runner, jobs := s.jobs(t, found)
		for i, job := range jobs {
			feature = feature.Assess(caseName(job), func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
				s.runCase(t, found, i, func(ctx context.Context) Result { return runner.Run(ctx, job) })
				return ctx
			})
		}
		all = append(all, feature.Feature())
	}
	return all
}
