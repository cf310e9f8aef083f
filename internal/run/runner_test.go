package run_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/rejudge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

const sharing = "isolation: namespace" + runtest.Asking

func jobOn(s *scenario.Scenario, minor int) run.Job {
	return run.Job{Scenario: s, Release: release.Release{Version: release.Version{Minor: minor}}}
}

// brief gives a result's verdict, and where that came from.
func brief(r result.Result) string {
	text := fmt.Sprint(r.Verdict, " ", r.Cluster)
	if r.Shared {
		text += " shared"
	}
	if r.Saved {
		text += " saved"
	}
	return strings.TrimSpace(text)
}

func expect(t *testing.T, results []result.Result, want ...string) {
	t.Helper()
	var got, reasons []string
	for _, r := range results {
		got, reasons = append(got, brief(r)), append(reasons, r.Reason)
	}
	assert.Check(t, cmp.DeepEqual(got, want), "%q", reasons)
}

func TestARebuiltImageGetsNoOldClusterAndNoOldVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t),
			func(c *fake.Cluster, _ string) judge.Verdict { return runtest.BugIf(c.Builds["app:1"] == 0) })
		job := jobOn(fake.Scenario(t, "images: [app:1]"+runtest.Asking), 30)
		reuse, saved := run.Options{Reuse: true}, run.Options{Saved: true}
		once := func(options run.Options) result.Result { return h.Command(options).Run(t.Context(), job) }
		expect(t, []result.Result{once(reuse), once(reuse), once(saved)}, "bug cold", "bug reused", "bug reused saved")
		h.Rebuild("app:1")
		expect(t, []result.Result{once(reuse), once(saved)}, "fixed cold", "fixed cold saved")
		h.Rebuild("app:1")
		expect(t, []result.Result{once(saved)}, "fixed cold")
	})
}

func TestASavedVerdictIsOnlyForTheSameQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		s := fake.Scenario(t, runtest.Asking)
		swapped, err := load.Edit(s, func(files *load.Files) {
			bug, fixed := scenario.Child(files.Scenario, "bug"), scenario.Child(files.Scenario, "fixed")
			*bug, *fixed = *fixed, *bug
		})
		assert.NilError(t, err)
		repeated, crio := jobOn(s, 30), jobOn(s, 30)
		repeated.Repeat, crio.Runtime = 1, scenario.CRIO
		others := []run.Job{jobOn(swapped, 30), jobOn(s, 33), repeated, crio}
		r := h.Command(run.Options{Saved: true})
		r.Run(t.Context(), jobOn(s, 30))
		expect(t, r.RunAll(t.Context(), others, nil), "fixed cold", "fixed cold", "bug cold", "bug cold")
		expect(
			t,
			r.RunAll(t.Context(), []run.Job{jobOn(s, 30), jobOn(swapped, 30)}, nil),
			"bug cold saved",
			"fixed cold saved",
		)
		slowly := h.Command(run.Options{Saved: true, TimeScale: 2})
		expect(t, slowly.RunAll(t.Context(), []run.Job{jobOn(s, 30)}, nil), "bug cold")
	})
}

func TestAnUndecidedVerdictIsNotSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), func(*fake.Cluster, string) judge.Verdict { return judge.Inconclusive })
		jobs := []run.Job{jobOn(fake.Scenario(t, runtest.Asking), 30)}
		for range 2 {
			expect(t, h.Command(run.Options{Saved: true}).RunAll(t.Context(), jobs, nil), "inconclusive cold")
		}
	})
}

func TestServicesFalseHoldsOnASharedOrReusedCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t),
			func(c *fake.Cluster, _ string) judge.Verdict { return runtest.BugIf(c.Spec.Services) })
		with := jobOn(fake.Scenario(t, "cluster: {services: true}\n"+sharing), 30)
		without := jobOn(fake.Scenario(t, "cluster: {services: false}\n"+sharing), 30)
		expect(t, h.Command(run.Options{}).RunAll(t.Context(), []run.Job{with, without, with}, nil),
			"bug cold shared", "fixed cold", "bug cold shared")
		once := func(job run.Job) result.Result { return h.Command(run.Options{Reuse: true}).Run(t.Context(), job) }
		expect(t, []result.Result{once(with), once(without), once(with), once(without)},
			"bug cold", "fixed cold", "bug reused", "fixed reused")
	})
}

// manyJobs is more than run side by side, so that some ask for the cluster after others have ended.
func manyJobs(t *testing.T) []run.Job {
	return slices.Repeat([]run.Job{jobOn(fake.Scenario(t, sharing), 30)}, 14)
}

func count(results []result.Result) map[string]int {
	counts := map[string]int{}
	for _, r := range results {
		counts[brief(r)]++
	}
	return counts
}

func TestASetUpErrorDoesNotRetireAHealthySharedCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		h.Intercept = fake.FailAt(fake.Call{Name: "NewNamespace", N: 1}, fake.ErrInjected)
		results := h.Command(run.Options{Reuse: true}).RunAll(t.Context(), manyJobs(t), nil)
		assert.DeepEqual(t, count(results), map[string]int{"error cold shared": 1, "bug cold shared": 13})
		assert.Equal(t, h.Ledger(), fake.Ledger{Parked: 1, Peak: 1})
	})
}

func TestRunsOnABrokenSharedClusterAreMadeAgainAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		h := runtest.NewHost(t, b, func(c *fake.Cluster, _ string) judge.Verdict {
			if c != b.Clusters()[0] {
				return judge.Bug
			}
			c.Machines[0].SetProblem("scheduler", protocol.NotRunning)
			return judge.Fixed
		})
		reported := 0
		results := h.Command(run.Options{Parallel: 1}).RunAll(
			t.Context(),
			manyJobs(t),
			func(result.Result) { reported++ },
		)
		assert.DeepEqual(t, count(results), map[string]int{"bug cold": 14})
		assert.Equal(t, reported, 14)
		assert.Equal(t, h.Ledger(), fake.Ledger{Deleted: 15, Peak: 1})
	})
}

func TestReuseStaysWithinParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		s := fake.Scenario(t, runtest.Asking)
		jobs := []run.Job{jobOn(s, 30), jobOn(s, 31), jobOn(s, 32), jobOn(s, 33), jobOn(s, 34)}
		for range 2 {
			h.Command(run.Options{Reuse: true, Parallel: 2}).RunAll(t.Context(), jobs, nil)
		}
		assert.Check(t, h.Ledger().Peak == 2 && h.Ledger().Parked == 2, "%+v", h.Ledger())
	})
}

func TestAClusterThatHasHadAFaultIsNeverUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		s := fake.Scenario(
			t,
			"attempts: 2"+strings.Replace(runtest.Asking, "steps: [", "steps: [{fault: {restart: kubelet}}, ", 1),
		)
		got := h.Command(run.Options{Reuse: true}).Run(t.Context(), jobOn(s, 33))
		expect(t, []result.Result{got}, "fixed cold")
		assert.Check(t, cmp.Contains(got.Notes, "--reuse does not apply, since the scenario has a fault"))
		assert.Equal(t, h.Ledger(), fake.Ledger{Deleted: 2, Peak: 1})
	})
}

func TestTheSavedTimelineIsOfTheAttemptThatDecided(t *testing.T) {
	const bug, fixed, neither = judge.Bug, judge.Fixed, judge.Inconclusive
	for _, c := range []struct {
		answers  []judge.Verdict
		deciding int
	}{
		{[]judge.Verdict{fixed, bug}, 1},
		{[]judge.Verdict{fixed, fixed, fixed}, 2},
		{[]judge.Verdict{neither, fixed, fixed}, 0},
		{[]judge.Verdict{fixed, neither, neither}, 1},
		{[]judge.Verdict{neither, fixed, bug}, 2},
	} {
		t.Run(fmt.Sprint(c.answers), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				made := 0
				h := runtest.NewHost(t, fake.New(t), func(*fake.Cluster, string) judge.Verdict {
					made++
					return c.answers[made-1]
				})
				s := mustLoad(t, "attempts: 3"+runtest.Asking)
				got := h.Command(run.Options{}).Run(t.Context(), jobOn(s, 30))
				assert.Equal(t, got.Verdict, c.answers[c.deciding])
				assert.Equal(t, got.Attempts, len(c.answers))
				var namespace string
				assert.NilError(t, timeline.Scan(filepath.Join(got.Dir, result.TimelineFile), func(e *timeline.Entry) {
					if e.Start != nil {
						namespace = e.Start.Namespace
					}
				}))
				assert.Equal(t, namespace, fmt.Sprint("run-", c.deciding+1))
				again, err := rejudge.Run(got.Dir, "", "")
				assert.NilError(t, err)
				assert.Equal(t, again.Verdict, got.Verdict)
			})
		})
	}
}

// mustLoad gives a scenario a file, as judging it again needs.
func mustLoad(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), load.FileName)
	assert.NilError(t, os.WriteFile(path, []byte(fake.ScenarioHead+text), 0o600))
	s, err := load.Path(path, nil)
	assert.NilError(t, err)
	return s
}

func TestAReleaseOutsideRequiresIsSkippedWithoutACluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		got := h.Command(run.Options{}).Run(
			t.Context(),
			jobOn(fake.Scenario(t, `requires: {kubernetes: ">=1.31"}`+runtest.Asking), 30),
		)
		expect(t, []result.Result{got}, "skipped")
		assert.Equal(t, h.Ledger(), fake.Ledger{})
	})
}

func TestASelectionBecomesJobs(t *testing.T) {
	s := fake.Scenario(t, `cases: [{kubernetes: "1.33", expect: fixed}, {kubernetes: 1.30.0, expect: bug}]`+runtest.Asking)
	for want, selection := range map[string]run.Selection{
		"test 1.30.0 bug; test 1.33.0 fixed":  {},
		"test 1.30.0 bug; test 1.30.0 #2 bug": {Case: "1.30.0", Repeat: 2},
		"test 1.31.0; test 1.33.0 fixed":      {Releases: []string{"1.33.0", "1.31", "1.33"}},
		"test 1.35.0; test 1.35.0 cri-o": {
			Releases: []string{"1.35"}, Runtimes: []string{"containerd", "cri-o"},
		},
		"test 1.35.0 (node:dev)":                      {Releases: []string{"node:dev"}},
		`error: there is no case "1.30.1"`:            {Case: "1.30.1"},
		`error: the runtime cannot be "crio"`:         {Runtimes: []string{"crio"}},
		`error: "newest" is not a Kubernetes version`: {Releases: []string{"newest"}},
		"error: no such release":                      {Releases: []string{"1.99"}},
	} {
		var jobs []run.Job
		cases, err := selection.Cases([]*scenario.Scenario{s})
		if err == nil {
			jobs, err = selection.Jobs(
				t.Context(),
				run.Resolver{Backend: fake.New(t), Releases: fake.Releases{}},
				cases,
			)
		}
		if problem, refused := strings.CutPrefix(want, "error: "); refused {
			assert.Check(t, cmp.ErrorContains(err, problem))
			continue
		}
		var got []string
		for _, job := range jobs {
			got = append(got, strings.TrimSpace(job.Label()+" "+string(job.Expected)))
		}
		assert.Check(t, cmp.Equal(strings.Join(got, "; "), want), "%v", err)
	}
}

func TestNoMishapGivesAWrongVerdictOrLeavesACluster(t *testing.T) {
	shared, own := fake.Scenario(t, sharing), fake.Scenario(t, "attempts: 2\n"+sharing)
	for name, c := range map[string]struct {
		options run.Options
		jobs    []run.Job
	}{
		"shared": {run.Options{Parallel: 1}, []run.Job{jobOn(shared, 30), jobOn(shared, 30)}},
		"reuse":  {run.Options{Parallel: 1, Reuse: true}, []run.Job{jobOn(shared, 30), jobOn(shared, 33)}},
		"keep":   {run.Options{Parallel: 1, Keep: true}, []run.Job{jobOn(own, 33)}},
	} {
		t.Run(name, func(t *testing.T) {
			fake.Sweep(
				t,
				[]fake.Mishap{fake.Fail, fake.Cancel},
				func(ctx context.Context, t *testing.T, round fake.Round) {
					h := runtest.NewHost(t, round.Backend, runtest.FixedIn32)
					runner := h.Command(c.options)
					for i, got := range runner.RunAll(ctx, c.jobs, nil) {
						want := runtest.BugIf(c.jobs[i].Release.Version.Minor < 32)
						assert.Check(
							t,
							got.Verdict == want || round.Mishap != fake.None && got.Undecided(),
							"%s: %s",
							got.Verdict,
							got.Reason,
						)
						assert.Check(
							t,
							got.Kept == nil || h.Ledger().Kept == 1 || round.At.Name == "Keep",
							"it names a cluster that is gone",
						)
					}
					assert.Check(t, h.Ledger().Peak <= c.options.Parallel, "%+v", h.Ledger())
					runner.Close()
					scratch, _ := os.ReadDir(h.Cache.Path("tmp")) // there is none if nothing started
					assert.Check(t, cmp.Len(scratch, 0))
				},
			)
		})
	}
}

func TestASpareGoesToOneLaterCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := runtest.NewHost(t, fake.New(t), runtest.FixedIn32)
		job := run.Job{
			Scenario: fake.Scenario(t, runtest.Asking), Release: release.Release{Version: release.Version{Minor: 32}},
		}
		assert.NilError(t, h.Command(run.Options{}).LeaveSpare(t.Context(), job))
		assert.Equal(t, h.Ledger().Parked, 1)
		for _, clusters := range []int{1, 2} {
			assert.Equal(t, h.Command(run.Options{}).Run(t.Context(), job).Verdict, judge.Fixed)
			assert.Check(t, cmp.Len(h.Clusters(), clusters))
		}
	})
}
