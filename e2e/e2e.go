// Package e2e runs relapse scenarios from Go tests, on real clusters.
//
// Each scenario is an e2e-framework feature, and each of its cases an assessment:
//
//	func TestKnownBugs(t *testing.T) {
//		e2e.Run(t, "testdata/my-bug")
//	}
package e2e

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Result is one run's verdict and evidence. Its fields are those of `relapse run -o json`.
type Result = run.Result

// Options changes how scenarios are run. The zero value runs their cases as they are written.
type Options struct {
	// Kubernetes, if set, runs each scenario's first case on these releases instead, as -k does.
	Kubernetes []string
	// Runtime is containerd or cri-o, for nodes that name none.
	Runtime string
	// Results is the folder for timelines, logs and reports. Default: a new one under ./relapse-results.
	Results string
	// Cold goes without snapshots.
	Cold bool
}

// Run runs scenarios, named by folder or from the catalogue, and fails t unless each case gets the
// verdict that it expects. A folder of scenario folders names them all, and no name the whole catalogue.
func Run(t *testing.T, scenarios ...string) []Result {
	t.Helper()
	return Options{}.Run(t, scenarios...)
}

// Run is the package's Run with these options.
func (o Options) Run(t *testing.T, scenarios ...string) []Result {
	t.Helper()
	s := o.open(t, scenarios)
	env.NewWithConfig(envconf.New().WithParallelTestEnabled()).TestInParallel(t, s.features...)
	return s.results
}

// Features returns a feature for each scenario, labelled with its tags and fidelity, for an environment of your own.
func (o Options) Features(t *testing.T, scenarios ...string) []features.Feature {
	t.Helper()
	return o.open(t, scenarios).features
}

type suite struct {
	runner   *run.Runner
	features []features.Feature

	mu      sync.Mutex
	results []Result
}

// cleanUpTime is saved from the test's deadline, since a test that runs into it leaves its clusters behind.
const cleanUpTime = 20 * time.Second

func testContext(t *testing.T) context.Context {
	t.Helper()
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	if deadline, ok := t.Deadline(); ok {
		ctx, stop = context.WithDeadline(ctx, deadline.Add(-cleanUpTime))
		t.Cleanup(stop)
	}
	return progress.WithSink(ctx, progress.Printer(t.Output()))
}

func (o Options) open(t *testing.T, names []string) *suite {
	t.Helper()
	scenarios, err := catalogue.Select(names, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, s := testContext(t), &suite{}
	if s.runner, err = run.Open(ctx, run.Options{Dir: o.Results, Cold: o.Cold}); err != nil {
		t.Fatal(err)
	}
	for _, found := range scenarios {
		variants := found.Variants()
		if len(o.Kubernetes) > 0 {
			variants = variants[:1]
		}
		jobs, err := s.runner.Jobs(ctx, variants, o.Kubernetes)
		if err != nil {
			t.Fatal(err)
		}
		for i := range jobs {
			jobs[i].Runtime = o.Runtime
		}
		s.features = append(s.features, s.feature(ctx, found, jobs))
	}
	t.Cleanup(func() {
		if err := (&report.Report{Version: report.Version, Results: s.results}).Save(s.runner.Dir); err != nil {
			t.Error(err)
		}
	})
	return s
}

// feature runs the cases side by side in its set-up, and shows each verdict as it arrives.
func (s *suite) feature(runCtx context.Context, found *scenario.Scenario, jobs []run.Job) features.Feature {
	var results []Result
	feature := features.NewWithDescription(found.Name, found.Summary).WithLabel("fidelity", cmp.Or(found.Fidelity, "unstated"))
	for _, tag := range found.Tags {
		feature = feature.WithLabel("tag", tag)
	}
	feature = feature.Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		results = s.runner.RunAll(runCtx, jobs, func(result Result) {
			var text strings.Builder
			report.WriteResult(&text, result)
			_, _ = t.Output().Write([]byte(text.String()))
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.results = append(s.results, results...)
		return ctx
	})
	for i, job := range jobs {
		name := strings.TrimLeft(strings.TrimPrefix(job.Label(), found.Name), "/ ")
		feature = feature.Assess(name, func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			switch result := results[i]; {
			case result.Verdict == judge.Skipped:
				t.Skip(result.Reason)
			case result.Undecided():
				t.Errorf("%s: %s", result.Verdict, result.Reason)
			case result.Contradicts():
				t.Errorf("the verdict is %s, and the case expects %s", result.Verdict, result.Expected)
			}
			return ctx
		})
	}
	return feature.Feature()
}
