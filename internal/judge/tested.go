package judge

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// This file answers the other question of rule 7: is what was seen from the steps under test, or from the set-up?

// afterSetUp is a `since` that no step can be named.
const afterSetUp = "(after the set-up)"

// tested is the steps under test. A scenario that only sets things up has none, and both indexes are then -1.
type tested struct {
	// first is the index of the step that ends the set-up, and last that of the one whose effects are judged.
	first, last int
	marked      bool
	// began and ended are the times of last, and never until then.
	began, ended time.Duration
}

// testedBy finds the marked trigger or else, of the steps that act after a wait, the first and the last that is
// no check. A fault ends the set-up too, unless it only changes a setting.
func testedBy(s *scenario.Scenario) tested {
	t := tested{first: -1, last: -1, began: never, ended: never}
	var acted, waited bool
	for i, step := range s.Steps {
		acts := slices.ContainsFunc(scenario.WithInner(s.Steps[i:i+1]), scenario.Step.Acts)
		isCheck := step.Exec != nil && slices.ContainsFunc(s.Signatures(), func(o scenario.Observation) bool {
			return o.Step != nil && o.Step.Name == step.Name
		})
		if step.Trigger && !acted {
			return t
		} else if step.Trigger {
			t.first, t.last, t.marked = i, i, true
			break
		}
		if acts && waited && t.first < 0 {
			t.first = i
		}
		if acts && waited && (t.last < 0 || !isCheck) {
			t.last = i
		}
		waitsItself := step.RunCronJob != nil || step.Helm != nil && step.Helm.Wait
		acted, waited = acted || acts, waited || acted && !acts || waitsItself
	}
	disturbs := func(step scenario.Step) bool {
		return step.Fault != nil && step.Fault.Kubelet == nil && step.Fault.Write == nil
	}
	if fault := slices.IndexFunc(s.Steps, disturbs); fault >= 0 {
		t.first = min(t.first, fault)
	}
	return t
}

func (r *runState) observeTested(step *timeline.Step, at time.Duration) {
	t := &r.tested
	if step.Index == t.first && !r.begun[afterSetUp] {
		r.begun[afterSetUp], r.begunAt[afterSetUp] = true, at
	}
	if step.Index == t.last && step.Round == 0 {
		t.began = min(t.began, at)
		if step.Ended || step.Background {
			t.ended = min(t.ended, at)
		}
	}
}

// newSinceSetUp is for a line about the past that has no `since`. It may mean the whole run, or the steps under test.
func newSinceSetUp(build builder, c claim, o scenario.Observation) (matcher, error) {
	if o.Since != "" && o.Ever && o.Count == 0 && !o.Absent && c.role == showsPass && !c.run.hasty {
		return newCarriedOver(build, c, o)
	}
	if o.Since != "" || c.run.tested.first < 0 || !c.mayMeanLater(o) {
		return build(c, o)
	}
	later := o
	later.Since = afterSetUp
	late, err := build(c, later)
	if err != nil || o.Ever && c.run.tested.marked && (o.Absent || c.role == showsBug) {
		return late, err
	}
	whole, err := build(c, o)
	return twoReadings{whole, late, c.run}, err
}

// mayMeanLater says whether a verdict would be wrong if a line were meant of the steps under test alone.
func (c claim) mayMeanLater(o scenario.Observation) bool {
	s := c.run.scenario
	switch {
	case o.Ever:
		return c.role.inSignature()
	case c.role != showsPass || o.Event == nil && o.Log == nil && o.Journal == nil:
		return false
	case o.Absent:
		return len(s.Bug) == 0 // or else rule 1 keeps the noise of a start from being the bug
	}
	// Beside nothing but absences, it is there to show that the cluster was alive.
	sighted := slices.DeleteFunc(slices.Clone(c.run.passLines()), func(o scenario.Observation) bool { return o.Absent })
	return o.Count == 0 && len(sighted) > 1
}

// twoReadings is unknown where a line is true of the whole run, and not of the time after the set-up.
type twoReadings struct {
	matcher
	late matcher
	run  *runState
}

func (m twoReadings) observe(e *timeline.Entry) {
	m.matcher.observe(e)
	m.late.observe(e)
}

func (m twoReadings) truth() (truth, string) {
	known, doubt := m.matcher.truth()
	if late, lateDoubt := m.late.truth(); known == yes && late != yes && !m.run.hasty {
		if m.late.recorded() && lateDoubt != "" {
			return maybe, lateDoubt
		}
		return maybe, fmt.Sprintf("this is true only with what was seen before step %d: %s\n"+
			"say with `since` from which step on it counts; to count the whole run, name the first",
			m.run.tested.first+1, m.quote())
	}
	return known, doubt
}

// carriedOver is an `ever` line of a pass that may match only by the state with which its `since` began.
type carriedOver struct {
	matcher
	now   matcher
	run   *runState
	line  scenario.Observation
	wasSo bool
}

func newCarriedOver(build builder, c claim, o scenario.Observation) (matcher, error) {
	ever, err := build(c, o)
	if err != nil || !o.Need().IsState() || o.Object != nil && strings.Contains(o.Object.CEL, "oldSelf") {
		return ever, err
	}
	now, err := build(c, o.Bare())
	return &carriedOver{matcher: ever, now: now, run: c.run, line: o}, err
}

func (m *carriedOver) observe(e *timeline.Entry) {
	m.matcher.observe(e)
	m.now.observe(e)
	if !m.run.counts(m.line.Since) {
		probe, isProbe := m.now.(*samples)
		m.wasSo = m.now.recorded() && (!isProbe || len(probe.gaps) == 0) // no answer is carried over a gap
	}
}

func (m *carriedOver) truth() (truth, string) {
	if now, _ := m.now.truth(); m.wasSo && now != yes {
		return maybe, fmt.Sprintf("this was so already when the step %s began, and is not now; "+
			"count from a later step, or add `count: 1` if that state counts", m.line.Since)
	}
	return m.matcher.truth()
}

// noteMeanwhile doubts an absence whose state came during the step under test, or after it and before the judging.
// Its author may mean "never" or "no longer".
func (l *line) noteMeanwhile(e *timeline.Entry) {
	run := l.run
	if e.At <= run.tested.began {
		l.wasSo = l.known == yes
		return
	}
	if !l.Absent || l.role != showsPass || run.judging || run.hasty || !passes(l.Observation) ||
		asksExistence(l.Observation) || l.known != yes || l.wasSo || l.doubted != "" {
		return
	}
	awaited := slices.ContainsFunc(run.sightings(run.expected()), func(o scenario.Observation) bool {
		return spelling(o) == spelling(l.Observation)
	})
	if cover := l.matcher.covers(e.At); !cover.starting && !cover.leaving && !awaited {
		l.doubted = fmt.Sprintf("while the steps ran, %s\nadd `ever: true` if that counts; "+
			"if only the time after them does, end them with a `sleep` that has `trigger: true`", l.matcher.quote())
	}
}

var readyCounter = regexp.MustCompile(`(?i)(ready|available)Replicas|number(Ready|Available|Unavailable)`)

// premature says whether a line of `bug` may be true only since something is still starting.
func (l *line) premature(now time.Duration) bool {
	run := l.run
	if l.role != showsBug || l.Ever || run.hasty || run.waited(now) >= run.scenario.Deadline()/2 {
		return false
	}
	starts := func(pod *object) bool { return !pod.Ready() && !pod.crashed() && pod.ended == never }
	firstStart := run.tested.first < 0 && l.Object != nil && readyCounter.MatchString(l.Object.CEL) &&
		(len(run.ownPods()) == 0 || slices.ContainsFunc(run.ownPods(), starts))
	return firstStart || l.known == yes && l.Need().IsState() && l.matcher.covers(now).starting
}

var (
	troubleInCEL   = regexp.MustCompile(`(?i)updated|progress|unavailable|revision|observedGeneration|restartCount\s*>`)
	troubleInEvent = regexp.MustCompile(`(?i)warning|fail|back-?off|unhealthy|exceed|forbid|err|invalid`)
)

// asksAboutTrouble says whether a line that is expected to hold shows that its author knows of pods that do not work.
func asksAboutTrouble(o scenario.Observation) bool {
	switch {
	case o.Absent:
		return o.Ready != nil
	case o.Event != nil:
		return troubleInEvent.MatchString(o.Event.Type + o.Event.Reason + o.Event.Message)
	case o.Pod != nil:
		return !asksIfUp(o) && !asksExistence(o) && o.Pod.Phase != "Succeeded"
	case o.Object != nil:
		return asksForWaiting(o) || troubleInCEL.MatchString(o.Object.CEL)
	}
	return slices.ContainsFunc(o.AnyOf, asksAboutTrouble)
}

// mayPass says whether a line of `bug` rests on a state that a start, a restart or a fault brings for a while.
func (l *line) mayPass(now time.Duration) bool {
	l = l.best(now)
	unready := l.Pod != nil && l.Pod.Ready != nil && !*l.Pod.Ready && l.Pod.Waiting == "" && l.Pod.Phase != "Failed"
	down := unready || l.Pod != nil && l.Pod.Phase == "Pending" ||
		l.HTTP != nil && (l.HTTP.Error != "" || l.HTTP.Status >= http.StatusInternalServerError) ||
		l.Object != nil && (readyCounter.MatchString(l.Object.CEL) || notYetInCEL.MatchString(l.Object.CEL))
	return down && l.For == 0 && !l.Ever
}

var notYetInCEL = regexp.MustCompile(`Pending|Progressing|\.phase\s*!=|"Ready".*(False|!=)|\.ready\s*==\s*false`)

// mayRecover says whether a bug is all in states that may pass, so that the run should see whether they do.
// A pass that must last is broken by them either way, unless the steps have started pods anew.
func (j *Judge) mayRecover(now time.Duration) bool {
	run := j.run
	lasting := func(l *line) bool { return l.status(now).fresh == holding && l.Step == nil && !l.mayPass(now) }
	cause := run.causeOf(scenario.Observation{})
	renewed := func(pod *object) bool { return max(pod.born, pod.killed) >= cause }
	return run.waited(now) < run.scenario.Deadline()/2 && !j.other.refuted() &&
		!slices.ContainsFunc(j.bug.lines, lasting) &&
		slices.ContainsFunc(j.bug.lines, func(l *line) bool { return l.mayPass(now) }) &&
		(j.passFor() == 0 || slices.ContainsFunc(run.ownPods(), renewed))
}
