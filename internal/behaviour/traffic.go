package behaviour

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// traffic is what came of a run's requests, along its stages.
type traffic struct {
	probe *scenario.Scenario
	own   string
	// services has the ports of each.
	services map[name][]*port
	stages   []stage
	// movedAt is when the first move began, and end when the run ended.
	movedAt, end time.Duration
	// slow has the times in which the host was too slow.
	slow [][2]time.Duration
	// lost says why the requests ended early.
	lost string
}

type stage struct {
	text string
	from time.Duration
}

// port is one port of a Service.
type port struct {
	first timeline.Traffic
	// asked is set if a person has named it.
	asked bool
	// mute has the requests from before it first answered steadily, and heard the rest.
	mute, heard timeline.Tally
	// closedBy is a NetworkPolicy that has come to keep all clients out, during closedIn.
	closedBy, closedIn string
	// shutOut has each workload that a policy has kept from it at some time.
	shutOut []string
}

// stageTexts names what the steps of a probe begin. The waits after a step belong to it.
var stageTexts = map[string]string{
	probe.TrafficStep: "start of the traffic", probe.DeployStep: "repeated deployment",
	probe.CronJobsStep: "run of the CronJobs",
	probe.TestStep:     "chart's tests", probe.NextStep: "move to the next release", probe.RollbackStep: "rollback",
	probe.RestartStep: "restart of the unchanged workloads", probe.LivenessStep: "wait for the liveness probes",
	probe.WatchStep: "last watch",
}

func (t *traffic) observe(e *timeline.Entry) {
	switch t.end = e.At; {
	case e.Start != nil:
		t.own = e.Start.Namespace
	case e.Step != nil && !e.Step.Ended:
		kind := probe.KindOf(e.Step.Name)
		if t.begin(stageTexts[kind], e.At); moves[kind] != "" {
			t.movedAt = cmp.Or(t.movedAt, e.At)
		}
	case e.Slow != nil:
		t.slow = append(t.slow, [2]time.Duration{e.Slow.From, e.At})
	case e.Upgrade != nil:
		t.begin(e.Upgrade.Stage, e.At)
	case e.Traffic != nil && e.Traffic.Lost != "":
		t.lost = e.Traffic.Lost
	case e.Traffic != nil:
		t.take(e.Traffic)
	}
}

func (t *traffic) begin(text string, at time.Duration) {
	if text != "" && (len(t.stages) == 0 || t.stages[len(t.stages)-1].text != text) {
		t.stages = append(t.stages, stage{text, at})
	}
}

// during names the stage that was under way at a moment.
func (t *traffic) during(at time.Duration) (text string) {
	for _, s := range t.stages {
		if s.from <= at {
			text = s.text
		}
	}
	return text
}

// mayBeTheHosts is true of requests that timed out while the host was too slow.
func (t *traffic) mayBeTheHosts(o timeline.Outage) bool {
	return o.TimedOut() && slices.ContainsFunc(t.slow, func(span [2]time.Duration) bool {
		return span[0] < o.Until+timeline.RequestLimit && o.From < span[1]
	})
}

func (t *traffic) take(sent *timeline.Traffic) {
	n := name{"service/" + sent.Name, sent.Namespace}
	if n.namespace == t.own {
		n.namespace = ""
	}
	same := func(p *port) bool { return p.first.Port == sent.Port && p.first.Step == sent.Step }
	at := slices.IndexFunc(t.services[n], same)
	if at < 0 {
		asked := slices.ContainsFunc(t.probe.Steps, func(s scenario.Step) bool {
			return s.Name == sent.Step && s.Traffic != nil && !strings.Contains(s.Traffic.Service, "*")
		})
		at, t.services[n] = len(t.services[n]), append(t.services[n], &port{first: *sent, asked: asked})
	}
	p := t.services[n][at]
	if sent.Mute {
		p.mute.Add(sent, 0)
	} else {
		p.heard.Add(sent, 0)
	}
	p.shutOut = slices.Compact(slices.Sorted(slices.Values(append(p.shutOut, sent.ShutOut...))))
	if closed(*sent) && p.closedBy == "" {
		p.closedBy, p.closedIn = sent.Bypassed.Policy, t.during(sent.Until)
	}
}

func closed(sent timeline.Traffic) bool { return sent.Bypassed != nil && sent.Bypassed.Closed }

func (t *traffic) knows(n name) bool { return len(t.services[n]) > 0 }

// portOf is nil if that port was not requested.
func (t *traffic) portOf(n name, number int) *port {
	if at := slices.IndexFunc(t.services[n], func(p *port) bool { return p.first.Port == number }); at >= 0 {
		return t.services[n][at]
	}
	return nil
}

func (p *port) answered() bool { return p != nil && p.heard.Requests > 0 }

// whyMute is the error of a port that has never answered steadily.
func (p *port) whyMute() string {
	_, longest := timeline.Sum(p.mute.Outages())
	return cmp.Or(longest.Error, "no answer")
}
