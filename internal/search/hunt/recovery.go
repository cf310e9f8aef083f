package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/search/shrink"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Once a fault has ended, the cluster gets fullRecovery before a step checks it, since a step looks only once.
// A signature has its timeout, and so in a first run gets only firstRecovery. Pods that were ready at that
// point of the clean run then get podRecovery to be so again.
const (
	firstRecovery = 3 * time.Second
	fullRecovery  = 20 * time.Second
	podRecovery   = time.Minute
)

// rebootRecovery comes before a settle step. After a reboot, pods are ready some seconds before they reach the API
// server, and that quiet would pass for having settled.
const rebootRecovery = 15 * time.Second

// patience is how long a controller gets to put right what differs from the clean runs. It is above a lease's time,
// the kubelet's first back-offs, and the common requeue after 30 seconds.
const patience = scenario.Duration(45 * time.Second)

const podStarting = `self.status.phase in ["Pending", "Running"] && ` +
	`!(has(self.status.conditions) && self.status.conditions.exists(c, c.type == "Ready" && c.status == "True"))`

// slot is a step of a variant: the scenario's with that number, or else a fault or a step that the hunt adds.
type slot struct {
	written int
	fault   *Injection
	added   scenario.Step
}

func sleep(length time.Duration) slot {
	return slot{added: scenario.Step{Sleep: scenario.Duration(length)}}
}

// checks says whether a verdict can rest on what a step finds.
func checks(s *scenario.Scenario, step scenario.Step) bool {
	if step.Repeat != nil &&
		slices.ContainsFunc(step.Repeat.Steps, func(inner scenario.Step) bool { return checks(s, inner) }) {
		return true
	}
	reads := func(o scenario.Observation) bool { return o.Step != nil && o.Step.Name == step.Name }
	return step.Settle == 0 && (step.SaveAs != "" || step.HostCommand != "" ||
		slices.ContainsFunc(s.Observations(), reads))
}

// layout puts the faults among the steps, and time to recover before each step that checks and at the end.
// Other steps follow a fault at once, so that they meet it.
func (v variant) layout(s *scenario.Scenario) (slots []slot) {
	last := len(s.Steps)
	if v.wait > 0 {
		last = v.wait - 1
	}
	// disturbed is set if a fault may have struck since the last pause, and down is how long that lasts. An API fault
	// is armed, and may strike during any later step.
	var disturbed, armed bool
	var down time.Duration
	pause := func(after int, length time.Duration) {
		add := func(step scenario.Step) {
			step.Name = fmt.Sprint(shrink.RecoveryStep, len(slots)+1)
			slots = append(slots, slot{added: step})
		}
		add(scenario.Step{Sleep: scenario.Duration(length + down)})
		for _, namespace := range v.ready.after(after) {
			starting := &scenario.ObjectMatch{Ref: "pod", Namespace: namespace, CEL: podStarting}
			none := scenario.Observation{Object: starting, Absent: true, For: scenario.Duration(time.Second)}
			add(scenario.Step{Wait: &none, Timeout: scenario.Duration(podRecovery), AllowFailure: true})
		}
		disturbed, down = false, 0
	}
	inTurn := slices.SortedStableFunc(slices.Values(v.faults), func(a, b Injection) int {
		return cmp.Compare(a.Into, b.Into)
	})
	for after := range last + 1 {
		var slept time.Duration
		for _, injection := range inTurn {
			if injection.After != after {
				continue
			}
			if injection.Into > slept {
				slots = append(slots, sleep(injection.Into-slept))
				slept = injection.Into
			}
			if !v.control {
				slots = append(slots, slot{fault: &injection})
			}
			if injection.Cause == OldView {
				slots = append(slots, settleAs(s.Steps[after-1], behaviour.AgainSuffix))
			}
			disturbed, armed = true, armed || injection.kind() == "api"
			if strings.HasSuffix(injection.Fault, "for: "+outage.String()) {
				down = time.Duration(outage)
			}
		}
		if after == last {
			break
		}
		hurries := func(i Injection) bool { return i.After <= after && after < i.Hurries }
		if s.Steps[after].Settle > 0 && slices.ContainsFunc(v.faults, hurries) {
			slots = append(slots, sleep(time.Second))
			continue
		}
		checking := checks(s, s.Steps[after])
		reboots := func(i Injection) bool { return i.After == after && i.kind() == "reboot" }
		if checking && disturbed && after > 0 {
			pause(after, fullRecovery)
		} else if s.Steps[after].Settle > 0 && slices.ContainsFunc(v.faults, reboots) {
			pause(after, rebootRecovery)
		}
		slots, disturbed = append(slots, slot{written: after + 1}), disturbed || armed && !checking
	}
	switch {
	case v.shows != nil:
		return v.endAtDeviation(s, slots)
	case s.HasCommand() && last > s.CommandAt(): // the command does its own waiting
	case v.confirming:
		pause(last, fullRecovery)
	case last == 0 || s.Steps[last-1].Settle == 0:
		pause(last, firstRecovery)
	}
	return slots
}

// settleAs is another settle step for the same point of the work.
func settleAs(step scenario.Step, suffix string) slot {
	again := scenario.Step{Settle: step.Settle, Timeout: step.Timeout, Name: step.Name + suffix, AllowFailure: true}
	return slot{added: again}
}

// endAtDeviation drops what follows its checkpoint, and looks again once the controller has had time.
func (v variant) endAtDeviation(s *scenario.Scenario, slots []slot) []slot {
	for i, at := range slots {
		step := at.added
		if at.written > 0 {
			step = s.Steps[at.written-1]
		}
		if step.Name != v.shows.Step {
			continue
		}
		slots = append(slots[:i], settleAs(step, ""))
		if v.shows.Final {
			return slots
		}
		return append(slots, sleep(time.Duration(patience)), settleAs(step, behaviour.LaterSuffix))
	}
	return slots
}

func (r Readiness) after(steps int) []string {
	if steps < 1 || steps > len(r) {
		return nil
	}
	return r[steps-1]
}

// writtenStep turns the number of a step of the variant into that of the scenario's, or 0.
func (v variant) writtenStep(s *scenario.Scenario, number int) int {
	if slots := v.layout(s); number > 0 && number <= len(slots) {
		return slots[number-1].written
	}
	return 0
}

// struckCheck says whether an API fault struck during a step that checks, or just before it. No pause can
// prevent that, and what the step then found is no lasting damage.
func struckCheck(s *scenario.Scenario, recording judge.Recording) (struck bool, err error) {
	strike, checking := -fullRecovery, false
	err = recording(func(e *timeline.Entry) {
		switch {
		case e.Request != nil && e.Request.Fault != "":
			strike = e.At
		case e.Step != nil && e.Step.Round == 0 && e.Step.Index < len(s.Steps):
			checking = !e.Step.Ended && !e.Step.Background && checks(s, s.Steps[e.Step.Index])
		}
		struck = struck || checking && e.At-strike < firstRecovery
	})
	return struck, err
}
