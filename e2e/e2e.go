// Package e2e runs relapse scenarios from Go tests, on real clusters.
//
// Each scenario is a subtest, and each of its cases a subtest of that, so -run selects them:
//
//	func TestKnownBugs(t *testing.T) {
//		e2e.Run(t, "testdata/my-bug")
//	}
//
// For a suite that was written for e2e-framework's kind provider, see the package kind below this one.
package e2e

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
)

// Result is one run's verdict and evidence. Its fields are those of `relapse run -o json`.
type Result = result.Result

// Verdict is what a run says of a release.
type Verdict = judge.Verdict

// The verdicts. Only the first three are answers.
const (
	// Bug and Fixed mean that this signature held, and the other was ruled out.
	Bug   = judge.Bug
	Fixed = judge.Fixed
	// Healthy is the answer of a control case in which the bug did not show.
	Healthy = judge.Healthy
	// Inconclusive means that neither signature held, or that something is not known.
	Inconclusive = judge.Inconclusive
	// Skipped means that the release or the host cannot run the scenario.
	Skipped = judge.Skipped
	// Error means that the cluster or a step broke.
	Error = judge.Error
)

// Options changes how scenarios are run. The zero value runs their cases as they are written.
type Options struct {
	// Kubernetes, if set, runs each scenario's first case on these releases instead, as -k does.
	Kubernetes []string
	// Vars replace the scenarios' variables, as --var does. A secret one is hidden in logs and results.
	Vars map[string]string
	// Root lets a scenario name files anywhere under this folder, as --root does. Default: its own.
	Root string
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
	// Clock is "skip" or "real", and replaces the scenario's cluster.clock.
	Clock string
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

// RunContext is Run for a program that is not a test. It leaves it to the caller to compare each Verdict with what
// was Expected. Its error is about the input, the engine or the results folder.
func (o Options) RunContext(ctx context.Context, scenarios ...string) ([]Result, error) {
	_, cases, err := o.load(scenarios)
	if err != nil {
		return nil, err
	}
	ctx, options := redact.NewContext(ctx, redact.New()), o.runOptions()
	runner, closeRunner, err := openRunner(ctx, options)
	if err != nil {
		return nil, err
	}
	defer closeRunner()
	jobs, err := o.selection().Jobs(ctx, runner.Resolver, cases)
	if err != nil {
		return nil, err
	}
	results := report.Report{Version: report.Version, Results: runner.RunAll(ctx, jobs, nil)}
	return results.Results, errors.Join(ctx.Err(), results.Save(options.Dir))
}

// Validate checks scenarios and the options, as `relapse validate` does. It needs no engine.
func (o Options) Validate(scenarios ...string) error {
	_, _, err := o.load(scenarios)
	return err
}

// Features returns a feature for each scenario, labelled with its tags and fidelity, for an environment of
// your own. Each case is an assessment, and e2e-framework runs those of one feature in turn.
func (o Options) Features(t *testing.T, scenarios ...string) []features.Feature {
	t.Helper()
	s := newSuite(t, o, scenarios)
	var all []features.Feature
	for _, found := range s.scenarios {
		feature := features.NewWithDescription(found.Name, found.Summary).
			WithLabel("fidelity", cmp.Or(found.Fidelity, "unstated"))
		for _, tag := range found.Tags {
			feature = feature.WithLabel("tag", tag)
		}
		runner, jobs := s.jobs(t, found)
		for i, job := range jobs {
			feature = feature.Assess(caseName(job),
				func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
					s.runCase(t, found, i, func(ctx context.Context) Result { return runner.Run(ctx, job) })
					return ctx
				})
		}
		all = append(all, feature.Feature())
	}
	return all
}
