// Package run expands a selection of scenarios into trials, and sees to retries, attempts and saved verdicts.
// The command line, the test suite and the Go API all use its Runner.
package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Job is one case of a scenario on one release.
type Job struct {
	Scenario *scenario.Scenario
	Release  release.Release
	// Kubelet, if set, is the release of the workers' kubelets. A scenario with no worker gets one.
	Kubelet *release.Release
	// Runtime, if set, replaces the scenario's default runtime.
	Runtime string
	// Expected is empty where no case says what this release does.
	Expected judge.Verdict
	// Repeat tells copies of one job apart.
	Repeat int
	// DefaultClock is used if neither the scenario nor the runner names a clock.
	DefaultClock string

	// Underway, if set, is called once the job has its cluster.
	Underway func()
	// madePolicy is set once a run of it has made a NetworkPolicy that its manifests do not show.
	madePolicy bool
	inLane     bool
	// lostClock is set once a run of it could not keep the cluster on a clock of its own, and says why.
	lostClock string
}

// WithRuntime returns the job on another default runtime, if one is named. Where cases differ in theirs, what one
// expects says nothing of another runtime.
func (j Job) WithRuntime(runtime string) Job {
	s := j.Scenario
	j.Runtime = runtime
	byRuntime := slices.ContainsFunc(s.Cases, func(c scenario.Case) bool { return c.Runtime != "" })
	if byRuntime && runtime != "" && runtime != cmp.Or(s.Cluster.Runtime, scenario.Containerd) && !s.Case.IsControl() {
		j.Expected = expectedByDefault(s)
	}
	return j
}

// Label names the job for a person.
func (j Job) Label() string { return j.blank().Label() }

func (j Job) blank() result.Result {
	s := j.Scenario
	r := result.Result{
		Scenario: s.Name, Case: s.Case.Name, Kubernetes: j.Release.Version.String(), Origin: j.Release.Origin,
		Expected: j.Expected, Repeat: j.Repeat, Summary: s.Summary, Fidelity: s.Fidelity, Evidence: []string{},
		Vars: s.Overrides(),
	}
	r.SetRuntime(s.Cluster.RuntimeOf(s.Cluster.DefaultIndex(), j.Runtime))
	if s.TimeScale() > 1 {
		r.TimeScale = s.TimeScale()
	}
	if j.Kubelet != nil {
		r.ControlPlane, r.Origin = r.Kubernetes, j.Kubelet.Origin
		r.Kubernetes = j.Kubelet.Version.String()
	}
	return r
}

// Expectation is what a case with the same variables and runtime says of a release, or else the default.
// means says whether a case that names a minor alone, or no release, means that one.
func Expectation(s *scenario.Scenario, rel release.Release, means func(open string) bool) judge.Verdict {
	if s.Case.IsControl() {
		return judge.Healthy
	}
	for _, c := range s.Cases {
		if c.IsControl() || s.Overridden(c) || !c.SetsUpAs(s.Case) {
			continue
		}
		v, err := release.ParseVersion(c.Kubernetes)
		open := err != nil || (v.Patch < 0 && v.Minor == rel.Version.Minor)
		if c.Expect != "" && rel.Origin == "" && (v == rel.Version || open && means(c.Kubernetes)) {
			return judge.Verdict(c.Expect)
		}
	}
	return expectedByDefault(s)
}

// expectedByDefault takes a scenario with no `bug` for a test, which must fail on whatever release it breaks.
func expectedByDefault(s *scenario.Scenario) judge.Verdict {
	if len(s.Bug) == 0 {
		return judge.Fixed
	}
	return ""
}

// CaseJob is the job that checks a case as it is written.
func (r Resolver) CaseJob(ctx context.Context, s *scenario.Scenario) (Job, error) {
	job := Job{Scenario: s, Expected: judge.Verdict(s.Case.Expect)}
	if s.Overridden(s.Case) && !s.Case.IsControl() {
		job.Expected = ""
	}
	job.Expected = cmp.Or(job.Expected, expectedByDefault(s))
	var err error
	if job.Release, err = r.Release(ctx, s.Case.Kubernetes); err != nil {
		return job, fmt.Errorf("%s:%d: %w", s.Source, max(1, s.Case.Line), err)
	}
	return job, nil
}

// CaseRelease is that of the first case with the same variables and runtime that expects a verdict.
func CaseRelease(s *scenario.Scenario, want judge.Verdict) (string, bool) {
	at := slices.IndexFunc(s.Cases, func(c scenario.Case) bool {
		return c.Expect == string(want) && c.SetsUpAs(s.Case) && !s.Overridden(c)
	})
	if at < 0 {
		return "", false
	}
	return s.Cases[at].Kubernetes, true
}
