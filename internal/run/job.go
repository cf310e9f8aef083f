// Package run takes scenarios to verdicts. The command line, the test suite and the Go API all use its Runner.
package run

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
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
}

// Label names the job for a person.
func (j Job) Label() string { return j.blank().Label() }

// patience is the longest that the scenario says it may wait for one thing.
func (j Job) patience() time.Duration {
	longest := j.Scenario.Deadline()
	for _, step := range j.Scenario.Steps {
		longest = max(longest, time.Duration(step.Timeout))
	}
	return longest
}

func (j Job) blank() Result {
	s := j.Scenario
	r := Result{
		Scenario: s.Name, Case: s.Case.Name, Kubernetes: j.Release.Version.String(), Origin: j.Release.Origin,
		Expected: j.Expected, Repeat: j.Repeat, Summary: s.Summary, Fidelity: s.Fidelity, Evidence: []string{},
		Runtime: s.Cluster.RuntimeOf(min(1, len(s.Cluster.NodeNames())-1), j.Runtime),
	}
	if j.Kubelet != nil {
		r.ControlPlane, r.Origin = r.Kubernetes, j.Kubelet.Origin
		r.Kubernetes = j.Kubelet.Version.String()
	}
	return r
}

// Expectation is what a case with the same variables says of a release, if one does.
// means says whether a case that names a minor alone, or no release, means that one.
func Expectation(s *scenario.Scenario, rel release.Release, means func(open string) bool) judge.Verdict {
	if s.Case.IsControl() {
		return judge.Healthy
	}
	for _, c := range s.Cases {
		v, err := release.ParseVersion(c.Kubernetes)
		open := err != nil || (v.Patch < 0 && v.Minor == rel.Version.Minor)
		if rel.Origin == "" && !c.IsControl() && maps.Equal(c.Vars, s.Case.Vars) && (v == rel.Version || open && means(c.Kubernetes)) {
			return judge.Verdict(c.Expect)
		}
	}
	return ""
}

// CaseJob is the job that checks a case as it is written.
func (r Resolver) CaseJob(ctx context.Context, s *scenario.Scenario) (Job, error) {
	job := Job{Scenario: s, Expected: judge.Verdict(s.Case.Expect)}
	var err error
	if job.Release, err = r.Release(ctx, s.Case.Kubernetes); err != nil {
		return job, fmt.Errorf("%s:%d: %w", s.Source, max(1, s.Case.Line), err)
	}
	return job, nil
}

// Result is a job's verdict. Its JSON is part of the public contract.
type Result struct {
	Scenario   string        `json:"scenario"`
	Case       string        `json:"case"`
	Kubernetes string        `json:"kubernetes"`
	Runtime    string        `json:"runtime"`
	Verdict    judge.Verdict `json:"verdict"`
	Expected   judge.Verdict `json:"expected"`
	Seconds    float64       `json:"seconds"`
	// Evidence quotes what a verdict rests on. For one that is not decided it starts with Reason.
	Evidence []string `json:"evidence"`

	Reason   string `json:"reason,omitempty"`
	Summary  string `json:"summary,omitempty"`
	Fidelity string `json:"fidelity,omitempty"`
	// Notes names the stand-ins and the tuning.
	Notes []string `json:"notes,omitempty"`
	// ControlPlane is set if only the workers' kubelets ran Kubernetes. Origin is the folder or image that was tested.
	ControlPlane string `json:"controlPlane,omitempty"`
	Origin       string `json:"origin,omitempty"`
	Repeat       int    `json:"repeat,omitempty"`
	// Attempts counts the attempts made, for a scenario that allows several.
	Attempts int `json:"attempts,omitempty"`
	// Cluster is cold, snapshot or reused; Shared says that other runs were on it.
	Cluster string `json:"cluster,omitempty"`
	Shared  bool   `json:"shared,omitempty"`
	// Saved marks a verdict from an earlier command.
	Saved  bool               `json:"saved,omitempty"`
	Phases map[string]float64 `json:"phases,omitempty"`
	// Dir holds the timeline and the logs.
	Dir  string `json:"dir,omitempty"`
	Kept *Kept  `json:"kept,omitempty"`
}

// Kept says how to reach a cluster that was left up.
type Kept struct {
	Kubeconfig string `json:"kubeconfig"`
	Namespace  string `json:"namespace"`
	DockerHost string `json:"dockerHost"`
	Node       string `json:"node"`
}

// Name is the scenario and its case.
func (r Result) Name() string { return strings.TrimSuffix(r.Scenario+"/"+r.Case, "/") }

// Target says what it ran on.
func (r Result) Target() string {
	target := r.Kubernetes
	if r.ControlPlane != "" {
		target = "kubelet " + r.Kubernetes + " under " + r.ControlPlane
	}
	if r.Origin != "" {
		target += " (" + r.Origin + ")"
	}
	if r.Runtime == scenario.CRIO {
		target += " " + r.Runtime
	}
	return target
}

// Tested is the release in question, with its folder or image if it has one.
func (r Result) Tested() string { return strings.TrimSuffix(r.Kubernetes+" ("+r.Origin+")", " ()") }

// Label names the run for a person.
func (r Result) Label() string {
	if r.Repeat > 0 {
		return fmt.Sprintf("%s %s #%d", r.Name(), r.Target(), r.Repeat+1)
	}
	return r.Name() + " " + r.Target()
}

// Contradicts says whether the verdict is an answer, and not the expected one.
func (r Result) Contradicts() bool {
	return r.Verdict.Decided() && r.Expected != "" && r.Verdict != r.Expected
}

// Undecided says whether the run was tried and gave no answer.
func (r Result) Undecided() bool { return r.Verdict == judge.Inconclusive || r.Verdict == judge.Error }

// SetOutcome enters a verdict.
func (r *Result) SetOutcome(o judge.Outcome) {
	r.Verdict, r.Reason, r.Evidence = o.Verdict, o.Reason, []string{}
	if o.Reason != "" {
		r.Evidence = append(r.Evidence, o.Reason)
	}
	r.Evidence = append(r.Evidence, o.Evidence...)
}
