// Package result is what a run found, as reports and saved runs have it.
package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Interrupted is the reason of a run that was cut short.
const Interrupted = "interrupted"

// Result is one run's verdict. Its JSON is part of the public contract.
type Result struct {
	Scenario   string        `json:"scenario"`
	Case       string        `json:"case"`
	Kubernetes string        `json:"kubernetes"`
	Runtime    string        `json:"runtime"`
	Verdict    judge.Verdict `json:"verdict"`
	Expected   judge.Verdict `json:"expected"`
	Seconds    float64       `json:"seconds"`
	// ClusterSeconds is Seconds and the idle time that the cluster's clock has skipped.
	ClusterSeconds float64 `json:"clusterSeconds,omitempty"`
	// Evidence quotes what a verdict rests on. For one that is not decided it starts with Reason.
	Evidence []string `json:"evidence"`
	// Witness says what was watched, asked or hit, for a verdict that rests on an absence, a `for`, a fault or a
	// timeout.
	Witness []string `json:"witness,omitempty"`

	Reason   string `json:"reason,omitempty"`
	Summary  string `json:"summary,omitempty"`
	Fidelity string `json:"fidelity,omitempty"`
	// Timeout is set for a bug that rests on `fixed` not holding in time.
	Timeout bool `json:"timeout,omitempty"`
	// IdleFault is set if it would be fixed, had something met each fault.
	IdleFault bool `json:"idleFault,omitempty"`
	// InDoubt is set if it is not known whether fixed held, as after a gap in the recording.
	InDoubt bool `json:"inDoubt,omitempty"`
	// UnmetStep counts from 1 to the wait that is known not to have held, if that ended the run.
	UnmetStep int `json:"unmetStep,omitempty"`
	// Command is the user's own, if that was the judge. ExitCode is set if it ran to its end on a sound cluster, and
	// Connections counts those that it made to the API server.
	Command     string `json:"command,omitempty"`
	ExitCode    *int   `json:"exitCode,omitempty"`
	Connections int    `json:"connections,omitempty"`
	// Workloads says what was wrong with the scenario's own objects at the end.
	Workloads []Workload `json:"workloads,omitempty"`
	// Next says what to do about a run that gave no answer.
	Next string `json:"next,omitempty"`
	// Problems says where in the scenario to look, for such a run or one with an unexpected verdict.
	Problems []Problem `json:"problems,omitempty"`
	// Vars are the variables that the command line set.
	Vars map[string]string `json:"vars,omitempty"`
	// RuntimeVersion is what the node that ran the workloads reported. A run that got no cluster has none.
	RuntimeVersion string `json:"runtimeVersion,omitempty"`
	// EtcdVersion is empty for a cluster or a ready image that has its own.
	EtcdVersion string `json:"etcdVersion,omitempty"`
	// RuntimeAsked is set if a major version was asked for, such as containerd@2.
	RuntimeAsked string `json:"runtimeAsked,omitempty"`
	// Notes names the stand-ins and the tuning.
	Notes []string `json:"notes,omitempty"`
	// UpgradeFrom is the release that the cluster started on, if it was upgraded to Kubernetes.
	UpgradeFrom string `json:"upgradeFrom,omitempty"`
	// ControlPlane is set if only the workers' kubelets ran Kubernetes. Origin is the folder or image that was tested.
	ControlPlane string `json:"controlPlane,omitempty"`
	Origin       string `json:"origin,omitempty"`
	Repeat       int    `json:"repeat,omitempty"`
	// Attempts counts the attempts made, for a scenario that allows several.
	Attempts int `json:"attempts,omitempty"`
	// TimeScale is the factor by which the scenario's times were stretched, if they were.
	TimeScale float64 `json:"timeScale,omitempty"`
	// Cluster is cold, snapshot or reused; Shared says that other runs were on it.
	Cluster string `json:"cluster,omitempty"`
	Shared  bool   `json:"shared,omitempty"`
	// Saved marks a verdict from an earlier command.
	Saved  bool               `json:"saved,omitempty"`
	Phases map[string]float64 `json:"phases,omitempty"`
	// Dir holds the timeline and the logs.
	Dir  string `json:"dir,omitempty"`
	Kept *Kept  `json:"kept,omitempty"`
	// Recording is the timeline as it was judged, with its secrets. It is in the private cache until the runner is
	// closed, and is what a search must read. A saved verdict has none.
	Recording string `json:"-"`
}

// Workload is a pod that is not well, or another object that has warning events.
type Workload struct {
	// Object is KIND/NAME. Namespace is empty for the run's own.
	Object    string   `json:"object"`
	Namespace string   `json:"namespace,omitempty"`
	State     string   `json:"state"`
	Events    []string `json:"events,omitempty"`
	Log       []string `json:"log,omitempty"`
}

// Lines words it for a person.
func (w Workload) Lines() []string {
	lines := []string{Place(w.Object, w.Namespace) + " " + w.State}
	for _, event := range w.Events {
		lines = append(lines, "  event: "+event)
	}
	for _, line := range w.Log {
		lines = append(lines, "  log: "+line)
	}
	return lines
}

// Place names an object with its namespace, if it has one worth naming.
func Place(object, namespace string) string {
	if namespace == "" {
		return object
	}
	return object + " in " + namespace
}

// Kept says how to reach a cluster that was left up.
type Kept struct {
	// Name is what `relapse clean` takes.
	Name       string `json:"name,omitempty"`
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
	if r.UpgradeFrom != "" {
		target += " from " + r.UpgradeFrom
	}
	if r.ControlPlane != "" {
		target = "kubelet " + r.Kubernetes + " under " + r.ControlPlane
	}
	if r.Origin != "" {
		target += " (" + r.Origin + ")"
	}
	if r.Runtime == scenario.CRIO || r.RuntimeAsked != "" {
		target += " " + cmp.Or(r.RuntimeAsked, r.Runtime)
	}
	return target + r.settings()
}

func (r Result) settings() (text string) {
	for _, name := range slices.Sorted(maps.Keys(r.Vars)) {
		text += " " + name + "=" + r.Vars[name]
	}
	return text
}

// SetRuntime enters a runtime as a scenario or --runtime names it.
func (r *Result) SetRuntime(name string) {
	if r.Runtime, _, _ = strings.Cut(name, "@"); r.Runtime != name {
		r.RuntimeAsked = name
	}
}

// Tested is the release in question, with its folder or image if it has one.
func (r Result) Tested() string {
	return strings.TrimSuffix(r.Kubernetes+" ("+r.Origin+")", " ()") + r.settings()
}

// Label names the run for a person.
func (r Result) Label() string {
	if r.Repeat > 0 {
		return fmt.Sprintf("%s %s #%d", r.Name(), r.Target(), r.Repeat+1)
	}
	return r.Name() + " " + r.Target()
}

// WitnessLine words the witness for a person, or is empty.
func (r Result) WitnessLine() string {
	if len(r.Witness) == 0 {
		return ""
	}
	return "witness: " + strings.Join(r.Witness, "; ")
}

// Contradicts says whether the verdict is an answer, and not the expected one.
func (r Result) Contradicts() bool {
	return r.Verdict.Decided() && r.Expected != "" && r.Verdict != r.Expected
}

// Undecided says whether the run was tried and gave no answer.
func (r Result) Undecided() bool { return r.Verdict == judge.Inconclusive || r.Verdict == judge.Error }

// SetOutcome enters a verdict.
func (r *Result) SetOutcome(o judge.Outcome) {
	r.Verdict, r.Reason, r.Evidence, r.Witness = o.Verdict, o.Reason, []string{}, o.Witness
	r.Timeout, r.IdleFault, r.InDoubt, r.UnmetStep = o.Timeout, o.IdleFault, o.InDoubt, o.UnmetStep
	r.ExitCode, r.Connections = nil, 0
	if exit := o.Exit; exit != nil && exit.TimedOut == 0 && o.Verdict != judge.Error {
		r.ExitCode, r.Connections = new(exit.Code), exit.Connections
	}
	if o.Reason != "" {
		r.Evidence = append(r.Evidence, o.Reason)
	}
	r.Evidence = append(r.Evidence, o.Evidence...)
	for _, note := range o.Notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

// Fail enters an error.
func (r *Result) Fail(reason string) {
	r.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: reason})
}
