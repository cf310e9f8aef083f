// Package probe builds the scenarios that install, exercise and watch an application. They are typed values, which
// scenario.Encode writes.
package probe

import (
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/scenario"
)

// The names of a probe's steps. One that it takes again has a number after its name, as in deploy-2.
const (
	InstallStep  = "install"
	TrafficStep  = "traffic"
	DeployStep   = "deploy"
	CronJobsStep = "cronjobs"
	TestStep     = "test"
	UpgradeStep  = "upgrade"
	NextStep     = "next"
	RestartStep  = "restart"
	LivenessStep = "liveness"
	RollbackStep = "rollback"
	WatchStep    = "watch"
)

// KindOf is the name of a probe's step without its number.
func KindOf(step string) string {
	kind, _, _ := strings.Cut(step, "-")
	return kind
}

// Probe installs an application and watches it.
type Probe struct {
	App app.Application
	// Name is that of the scenario, and Dir names its files in messages.
	Name, Dir string
	// Watch is how long the application is watched at the end.
	Watch time.Duration
	// Rehearsal, if set, exercises it first.
	Rehearsal *Rehearsal
	// Logs records what the components and the pods write, and Breaks lets components crash.
	Logs   bool
	Breaks []string
}

// Ended is a line that holds once the named step has ended.
func Ended(step string) scenario.Observation {
	return scenario.Observation{Step: &scenario.StepMatch{Name: step}}
}

// Succeeded is a line that holds once the named step has ended well.
func Succeeded(step string) scenario.Observation {
	return scenario.Observation{Step: &scenario.StepMatch{Name: step, ExitCode: new(0)}}
}

// Scenario is the probe. Its verdict is fixed if it was watched to its end on a healthy cluster, whatever was seen.
func (p Probe) Scenario() (*scenario.Scenario, error) {
	d, err := p.Draft()
	if err != nil {
		return nil, err
	}
	return d.generate(p.Dir)
}

// Draft is the probe, to be given other signatures.
func (p Probe) Draft() (*Draft, error) {
	d := NewDraft(p.Name, p.App)
	d.Summary = "Installs the application and watches it"
	d.Breaks, d.Fixed = p.Breaks, []scenario.Observation{p.watched()}
	d.Steps = Tolerant(p.App.Steps, InstallStep)
	if p.Rehearsal != nil {
		if err := p.rehearse(d); err != nil {
			return nil, err
		}
	}
	d.Steps = append(d.Steps, scenario.Step{Sleep: scenario.Duration(p.Watch), Name: WatchStep})
	return d, nil
}

// watched names the logs too, since only what a signature names is recorded.
func (p Probe) watched() scenario.Observation {
	if !p.Logs {
		return Ended(WatchStep)
	}
	const never = "only here to be recorde[d]"
	return scenario.Observation{AnyOf: []scenario.Observation{
		Ended(WatchStep),
		{Journal: &scenario.JournalMatch{Unit: "kubelet", Message: never}},
		{Journal: &scenario.JournalMatch{Unit: "containerd", Message: never}},
		{Journal: &scenario.JournalMatch{Unit: scenario.KubeProxy, Message: never}},
		{Log: &scenario.LogMatch{Pod: "kube-*", Namespace: "kube-system", Message: never}},
		{Log: &scenario.LogMatch{Pod: "*", Message: never}, Count: 1}, // or it would wait for each replica
	}}
}

// Tolerant names the step that hands over an application's objects, and lets it go on after a rejection.
func Tolerant(steps []scenario.Step, name string) []scenario.Step {
	steps, delivery := slices.Clone(steps), scenario.Delivery{KeepGoing: true}
	for i := range steps {
		switch step := &steps[i]; {
		case step.Apply != nil:
			step.Apply, step.Name, step.AllowFailure = new(*step.Apply), name, true
			step.Apply.Delivery = delivery
		case step.Helm != nil:
			step.Helm, step.Name, step.AllowFailure = new(*step.Helm), name, true
			step.Helm.Delivery = delivery
		}
	}
	return steps
}
