package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// suite is one call of Run or Features.
type suite struct {
	ctx       context.Context //nolint:containedctx // it is the test's
	selection run.Selection
	runtime   string
	scenarios []*scenario.Scenario
	// open finds the engine once a scenario has been selected.
	open func() (*run.Runner, error)

	mu      sync.Mutex
	results map[place]Result
}

// place is where a result belongs, whenever it arrives.
type place struct{ scenario, job int }

// openRunner is replaced by this package's own tests, which have no engine.
var openRunner = func(ctx context.Context, options run.Options) (*run.Runner, func(), error) {
	runner, err := local.Open(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	return runner.Runner, runner.Close, nil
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
	return progress.WithSink(redact.NewContext(ctx, redact.New()), progress.Printer(t.Output()))
}

func (o Options) selection() run.Selection {
	return run.Selection{Releases: o.Kubernetes, Runtimes: strings.Fields(o.Runtime)}
}

func (o Options) runOptions() run.Options {
	dir := cmp.Or(o.Results, run.NewResultsDir())
	return run.Options{Dir: dir, Cold: o.Cold, Parallel: o.Parallel, TimeScale: o.TimeScale, Clock: o.Clock}
}

// load checks all that needs no engine. Its error quotes no secret.
func (o Options) load(names []string) (scenarios, cases []*scenario.Scenario, err error) {
	if o.Parallel < 0 {
		return nil, nil, errors.New("the option Parallel must be at least 1, or 0 for the default")
	}
	secrets := redact.New()
	for name, value := range o.Vars {
		if value == "" || scenario.SetByRun(name) {
			return nil, nil, fmt.Errorf("the variable %q is empty, or is one that each run sets by itself", name)
		}
		secrets.LearnSetting(name, value)
	}
	if scenarios, err = catalogue.Select(names, nil, load.Options{Vars: maps.Clone(o.Vars), Root: o.Root}); err == nil {
		cases, err = o.selection().Cases(scenarios)
	}
	if err != nil {
		return nil, nil, errors.New(printable.Text(secrets.Text(err.Error())))
	}
	return scenarios, cases, nil
}

func newSuite(t *testing.T, o Options, names []string) *suite {
	t.Helper()
	scenarios, _, err := o.load(names)
	if err != nil {
		t.Fatal(err)
	}
	s := &suite{results: map[place]Result{}, runtime: o.Runtime, selection: o.selection(), scenarios: scenarios}
	s.ctx = testContext(t) // until here there is nothing to clean up, so a signal may end the process
	for _, warning := range catalogue.LeftOut(names) {
		t.Log("warning:", printable.Text(warning))
	}
	options := o.runOptions()
	s.open = sync.OnceValues(func() (*run.Runner, error) {
		runner, closeRunner, err := openRunner(s.ctx, options)
		if err == nil {
			t.Cleanup(closeRunner)
		}
		return runner, err
	})
	t.Cleanup(func() { s.finish(t, options.Dir) })
	return s
}

func (s *suite) jobs(t *testing.T, found *scenario.Scenario) (*run.Runner, []run.Job) {
	t.Helper()
	runner, err := s.open()
	if err != nil {
		t.Fatal(err)
	}
	cases, _ := s.selection.Cases([]*scenario.Scenario{found}) // checked by newSuite
	jobs, err := runner.Jobs(s.ctx, cases, s.selection.Releases)
	if err != nil {
		t.Fatal(err)
	}
	for i := range jobs {
		jobs[i] = jobs[i].WithRuntime(s.runtime)
	}
	return runner, jobs
}

func caseName(job run.Job) string {
	return strings.TrimLeft(strings.TrimPrefix(job.Label(), job.Scenario.Name), "/ ")
}

// runScenario starts each case's subtest once there is room for its cluster, so that its time is its own.
func (s *suite) runScenario(t *testing.T, found *scenario.Scenario) {
	runner, jobs := s.jobs(t, found)
	runner.Schedule(s.ctx, jobs, func(index int, work func(context.Context) Result) {
		t.Run(caseName(jobs[index]), func(t *testing.T) { s.runCase(t, found, index, work) })
	})
}

func (s *suite) runCase(t *testing.T, found *scenario.Scenario, index int, work func(context.Context) Result) {
	got := work(progress.WithSink(s.ctx, progress.Printer(t.Output())))
	report.WriteResult(t.Output(), got)
	s.mu.Lock()
	s.results[place{slices.Index(s.scenarios, found), index}] = got
	s.mu.Unlock()
	switch {
	case got.Verdict == judge.Skipped:
		t.Skip(printable.Text(got.Reason))
	case got.Undecided():
		t.Errorf("%s: %s", got.Verdict, printable.Text(got.Reason))
	case got.Contradicts():
		t.Errorf("the verdict is %s, and the case expects %s", got.Verdict, got.Expected)
	}
}

// sorted returns the results in the order of the scenarios and their cases.
func (s *suite) sorted() []Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Result
	for _, at := range slices.SortedFunc(maps.Keys(s.results),
		func(a, b place) int { return cmp.Or(a.scenario-b.scenario, a.job-b.job) }) {
		all = append(all, s.results[at])
	}
	return all
}

func (s *suite) finish(t *testing.T, dir string) {
	results := report.Report{Version: report.Version, Results: s.sorted()}
	if len(results.Results) == 0 {
		return // -run selected none, which go test says itself
	}
	results.WriteTable(t.Output())
	if err := results.Save(dir); err != nil {
		t.Error(err)
	}
	if !slices.ContainsFunc(results.Results, func(r Result) bool { return r.Verdict != judge.Skipped }) {
		t.Errorf("every case was skipped, so nothing was tested: %s", printable.Text(results.Results[0].Reason))
	}
}
