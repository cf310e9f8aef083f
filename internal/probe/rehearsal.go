package probe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Rehearsal says how an application is exercised, and what it is taken through.
type Rehearsal struct {
	// Timeout is how long pods may take to become ready, and a Job to end.
	Timeout time.Duration
	// Requests replace what the Services and their readiness probes say.
	Requests []Request
	// UpgradeFrom, if set, is the release that the cluster starts on. Between has the minors on the way.
	UpgradeFrom string
	Between     []string
	// Next, if set, is the application's next release.
	Next *app.Application
}

// version is an application with the objects that it was seen to have with no cluster.
type version struct {
	app.Application
	installed *scenario.Scenario
}

func (p Probe) versionOf(a app.Application) (version, error) {
	d := NewDraft(p.Name, a)
	d.Steps, d.Fixed = Tolerant(a.Steps, InstallStep), []scenario.Observation{Ended(InstallStep)}
	installed, err := d.Load(p.Dir)
	return version{a, installed}, err
}

// namespacesWith lists those that have, or on a cluster may come to have, an object of a kind.
func (v version) namespacesWith(kind string) (namespaces []string) {
	install := v.installed.Steps[0]
	if install.Preview.Failure != "" && !scenario.IsOwnNamespace(install.Helm.Namespace) {
		namespaces = append(namespaces, install.Helm.Namespace)
	} else if install.Preview.Failure != "" {
		namespaces = append(namespaces, "")
	}
	for _, m := range v.installed.Manifests() {
		// An operator may make one for its custom object.
		mayMake := install.Preview.AsksCluster || !m.Ref().BuiltIn()
		if m.Kind == kind || mayMake && !m.Ref().ClusterWide() {
			namespaces = append(namespaces, m.Home)
		}
	}
	return union(namespaces)
}

func (v version) hasTests() bool {
	return slices.ContainsFunc(v.installed.Steps[0].HooksLeftOut, func(hook string) bool {
		_, events, _ := strings.Cut(hook, " ")
		return strings.Contains(events, "test")
	})
}

// script adds the steps of a rehearsal to a draft that has installed the application.
type script struct {
	*Draft
	Rehearsal
	taken map[string]int
}

func (p Probe) rehearse(d *Draft) error {
	s := script{Draft: d, Rehearsal: *p.Rehearsal, taken: map[string]int{}}
	old, err := p.versionOf(p.App)
	next := old
	if err == nil && s.Next != nil {
		next, err = p.versionOf(s.Next.Under("next"))
	}
	if err != nil {
		return err
	}
	s.settle(old)
	if err := s.startTraffic(old, next); err != nil {
		return err
	}
	s.deploy(old)
	switch {
	case s.Next != nil:
		return s.moveAndRollBack(old, next)
	case s.UpgradeFrom != "":
		s.upgrade(old)
	}
	return nil
}

// add lets the probe go on, whatever comes of the step.
func (s script) add(kind string, step scenario.Step) {
	if s.taken[kind]++; s.taken[kind] > 1 {
		kind = fmt.Sprint(kind, "-", s.taken[kind])
	}
	step.Name, step.AllowFailure = kind, true
	if step.Helm != nil {
		step.Timeout = scenario.Duration(s.Timeout + time.Minute) // for its hooks
	}
	s.Steps = append(s.Steps, step)
}

func (s script) settle(v version) { s.Steps = append(s.Steps, settling(v.installed, s.Timeout)...) }

func (s script) startTraffic(old, next version) error {
	for _, request := range s.Requests {
		traffic, err := request.find(old.installed)
		if err != nil {
			return err
		}
		s.add(TrafficStep, scenario.Step{Traffic: &traffic, Timeout: scenario.Duration(s.Timeout)})
	}
	for _, namespace := range union(old.namespacesWith("Service"), next.namespacesWith("Service")) {
		s.add(TrafficStep, scenario.Step{Traffic: &scenario.SendTraffic{Service: "*", Namespace: namespace}})
	}
	return nil
}

// union is sorted, and has each once.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// deploy does what the next weeks would: a real deployment, each CronJob, and the chart's tests.
func (s script) deploy(v version) {
	s.add(DeployStep, Tolerant(v.Steps, DeployStep)[0])
	s.exercise(v)
}

func (s script) exercise(v version) {
	s.settle(v)
	for _, namespace := range v.namespacesWith("CronJob") {
		all := &scenario.RunCronJob{Name: "*", Namespace: namespace}
		s.add(CronJobsStep, scenario.Step{RunCronJob: all, Timeout: scenario.Duration(s.Timeout)})
	}
	if v.hasTests() {
		s.add(TestStep, scenario.Step{Helm: &scenario.Helm{Namespace: v.Steps[0].Helm.Namespace, Test: true}})
	}
}

func (s script) upgrade(v version) {
	s.Cluster.UpgradeFrom = s.UpgradeFrom
	s.Cluster.Nodes = slices.Repeat([]scenario.Node{{Role: "worker"}}, 1+workersFor(v.installed))
	s.Cluster.Nodes[0].Role = "control-plane"
	for _, minor := range append(slices.Clone(s.Between), "") {
		s.add(UpgradeStep, scenario.Step{Upgrade: &scenario.Upgrade{
			Nodes: scenario.AllNodes, Drain: true, To: minor, PodTimeout: scenario.Duration(s.Timeout),
		}})
		s.awaitAnswers()
		s.deploy(v)
	}
}

// awaitAnswers gives the Services time to come back by themselves, before the next step may bring them back.
func (s script) awaitAnswers() {
	for _, step := range s.Steps {
		if step.Traffic != nil {
			answering := scenario.Observation{Traffic: &scenario.TrafficMatch{Step: step.Name, CEL: "answering"}}
			s.Steps = append(s.Steps,
				scenario.Step{Wait: &answering, Timeout: scenario.Duration(s.Timeout), AllowFailure: true})
		}
	}
}
