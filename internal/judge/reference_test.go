package judge

import (
	"slices"
	"strings"
	"time"
)

// This file is docs/verdicts.md and the observations of docs/reference.md, written as plainly as can be.
// It keeps no state: each question reads the history again from its start. It uses none of the judge's code.

// happening is one thing in a made-up run.
type happening struct {
	second int
	// what is begin or finish (a step), event, pod, cm, lose or regain (a kind), slow, judge or end.
	what string
	// name is that of a step, an object or a kind, or an event's reason.
	name string
	uid  int
	// value is a pod's phase, a ConfigMap's n or a step's exit code. An object with none was deleted.
	value string
	// times is an event's repeats, or how many seconds counted as one since the second from.
	times, from int
	// foreign is set for what is in another run's namespace.
	foreign, broken bool
}

// ask is a line of a signature.
type ask struct {
	// what is event, pod, cm, step or anyOf.
	what, name, value string
	anyOf             []ask
	seconds, count    int
	absent, ever      bool
	since             string
}

// question is a made-up scenario. Its steps are stepNames.
type question struct {
	given, bug, other []ask
	// marked is the step with `trigger: true`, if there is one. A control leaves it out.
	marked  string
	control bool
}

var stepNames = []string{"s0", "s1", "s2"}

func (q question) steps() []string {
	return slices.DeleteFunc(slices.Clone(stepNames), func(name string) bool { return q.control && name == q.marked })
}

func (q question) trigger() string {
	if steps := q.steps(); !slices.Contains(steps, q.marked) {
		return steps[len(steps)-1]
	}
	return q.marked
}

// history is a run up to some moment.
type history []happening

// start is the length of the history at which a step had begun or, if it was left out, whatever came next had.
func (h history) start(step string) int {
	for i, x := range h {
		if step == "" || x.what == "begin" && x.name >= step || x.what == "judge" {
			return i + 1
		}
	}
	return len(h) + 1
}

func (h history) judged() int { return h.start("the step after the last") }

// moments lists the history as it was at each length from the given one.
func (h history) moments(from int) (all []history) {
	for length := from; length <= len(h); length++ {
		all = append(all, h[:length])
	}
	return all
}

func (h history) lost(kind string) (lost bool) {
	for _, x := range h {
		if (x.what == "lose" || x.what == "regain") && x.name == kind {
			lost = x.what == "lose"
		}
	}
	return lost
}

// objects lists those that exist, of those that a line names.
func (h history) objects(a ask) (present []happening) {
	for _, x := range h {
		if x.what == a.what && !x.foreign && (a.name == "*" || a.name == x.name) {
			present = slices.DeleteFunc(present, func(old happening) bool { return old.name == x.name })
			if x.value != "" {
				present = append(present, x)
			}
		}
	}
	return present
}

// matches counts what the recording has for a line: for certain, and at most.
func (h history) matches(a ask) (certain, most int) {
	if a.what == "event" || a.what == "step" {
		for _, x := range h[min(len(h), h.start(a.since)):] {
			switch {
			case a.what == "step" && x.what == "finish" && x.name == a.name && x.value == a.value:
				certain, most = certain+1, most+1
			case a.what != x.what || x.foreign:
			case x.name == a.name:
				certain, most = certain+x.times, most+x.times
			case strings.EqualFold(x.name, a.name):
				most += x.times
			}
		}
		return certain, most
	}
	moments := []history{h}
	if a.ever {
		moments = h.moments(h.start(a.since))
	}
	sure, possible := map[int]bool{}, map[int]bool{}
	for _, then := range moments {
		for _, object := range then.objects(a) {
			if object.value == a.value {
				sure[object.uid] = true
			}
			if object.value == a.value || object.value == notANumber {
				possible[object.uid] = true
			}
		}
	}
	return len(sure), len(possible)
}

// seen says whether a line, without its `for` and `absent`, is certainly true, and whether it may be.
func (h history) seen(a ask) (certainly, possibly bool) {
	if a.what == "anyOf" {
		for _, item := range a.anyOf {
			sure, may := h.seen(item)
			certainly, possibly = certainly || sure, possibly || may
		}
		return certainly, possibly
	}
	certain, most := h.matches(a)
	enough, lost := max(1, a.count), h.lost(a.what)
	switch {
	case a.ever: // a state that came and went in a gap is never seen
		lost = lost || slices.ContainsFunc(h.moments(h.start(a.since)), func(then history) bool { return then.lost(a.what) })
	case lost && a.what != "event": // the present is not known in a gap
		return false, true
	}
	return certain >= enough, most >= enough || lost
}

// isNew is rule 1 for a line that is true: at some moment since the trigger, the recording did not have it.
// A state that is there when a `since` begins is as old as it is.
func (h history) isNew(a ask, trigger string) bool {
	return slices.ContainsFunc(h.moments(h.start(trigger)), func(then history) bool {
		asked := a
		asked.ever = a.ever && len(then) >= then.start(a.since)
		certain, _ := then.matches(asked)
		return certain < max(1, a.count)
	})
}

// moment is a history and the time, up to that of the next happening.
type moment struct {
	history
	now int
	// slow is what is known of the host's speed.
	slow history
}

func (m moment) counted(from int) (total time.Duration) {
	for second := from; second < m.now; second++ {
		worth := time.Second
		for _, x := range m.slow {
			if x.what == "slow" && x.from <= second && second < x.second {
				worth = time.Second / time.Duration(x.times)
			}
		}
		total += worth
	}
	return total
}

// lasted says whether something has been so, without a break, for a line's `for`. It counts from a length of the history.
func (m moment) lasted(a ask, from int, so func(history) bool) bool {
	for length := len(m.history); length >= from && so(m.history[:length]); length-- {
		if m.counted(m.history[length-1].second) >= time.Duration(a.seconds)*time.Second {
			return true
		}
	}
	return false
}

// answer is how a line stands. It may yet hold unless it is refuted, and is stale if it can show nothing new.
type answer struct{ holds, holdsAnew, refuted, stale bool }

func (m moment) answer(a ask, trigger string) answer {
	if a.what == "anyOf" && a.seconds == 0 {
		all := answer{refuted: true, stale: true}
		for _, item := range a.anyOf {
			one := m.answer(item, trigger)
			all = answer{all.holds || one.holds, all.holdsAnew || one.holdsAnew, all.refuted && one.refuted, all.stale && one.stale}
		}
		return all
	}
	certainly := func(h history) bool { sure, _ := h.seen(a); return sure }
	possibly := func(h history) bool { _, may := h.seen(a); return may }
	switch judged := m.moments(m.judged()); {
	case a.absent && slices.ContainsFunc(judged, certainly), !a.absent && !possibly(m.history):
		return answer{refuted: true, stale: true}
	case a.absent:
		holds := !slices.ContainsFunc(judged, possibly) && m.lasted(a, m.judged(), func(history) bool { return true })
		return answer{holds: holds, holdsAnew: holds}
	case a.seconds > 0:
		holds := m.lasted(a, m.judged(), certainly)
		return answer{holds: holds, holdsAnew: holds}
	case certainly(m.history):
		anew := m.isNew(a, trigger)
		return answer{holds: true, holdsAnew: anew, stale: !anew}
	}
	return answer{}
}

// signature says whether every line holds and one is new, and whether that is ruled out.
func (m moment) signature(lines []ask, trigger string) (holds, ruledOut bool) {
	all := answer{holds: true, stale: true}
	for _, a := range lines {
		one := m.answer(a, trigger)
		all = answer{all.holds && one.holds, all.holdsAnew || one.holdsAnew, all.refuted || one.refuted, all.stale && one.stale}
	}
	return all.holds && all.holdsAnew, all.refuted || all.stale
}

func (m moment) premised(q question) bool {
	return !slices.ContainsFunc(q.given, func(a ask) bool { return !m.answer(a, q.trigger()).holds })
}

// expectedVerdict judges a whole history. For an inconclusive one it also says why.
func expectedVerdict(q question, h history) (verdict Verdict, why string) {
	end := h[len(h)-1]
	if end.broken {
		return Error, ""
	}
	var bugHeld, otherHeld bool
	for _, then := range h.moments(h.judged()) {
		// Time only helps a line, so it is enough to look just before each next happening.
		if m := (moment{then, h[min(len(then), len(h)-1)].second, h}); m.premised(q) {
			bug, _ := m.signature(q.bug, q.trigger())
			other, _ := m.signature(q.other, q.trigger())
			bugHeld, otherHeld = bugHeld || bug, otherHeld || other
		}
	}
	last := moment{h, end.second, h}
	bug, notBug := last.signature(q.bug, q.trigger())
	other, notOther := last.signature(q.other, q.trigger())
	switch {
	case bugHeld && otherHeld:
		return Inconclusive, "both"
	case !last.premised(q):
		return Inconclusive, "premise"
	case bug && notOther:
		return Bug, ""
	case other && notBug && q.control:
		return Healthy, ""
	case other && notBug:
		return Fixed, ""
	case bug || other:
		return Inconclusive, "not ruled out"
	}
	return Inconclusive, "neither"
}

// waited says whether a wait that began at that length of the history has held, and if not, whether it may have.
func (m moment) waited(a ask, from int) (held, unknown bool) {
	if a.what == "anyOf" && a.seconds == 0 {
		for _, item := range a.anyOf {
			one, may := m.waited(item, from)
			held, unknown = held || one, unknown || may
		}
		return held, unknown
	}
	so := func(h history) bool { sure, may := h.seen(a); return !a.absent && sure || a.absent && !may }
	unclear := func(h history) bool { sure, may := h.seen(a); return may && !sure }
	unknown = slices.ContainsFunc(m.moments(from), unclear)
	if a.seconds > 0 {
		return m.lasted(a, from, so), unknown
	}
	if a.what == "event" { // a gap that has closed hides none
		unknown = unclear(m.history)
	}
	return slices.ContainsFunc(m.moments(from), so), unknown
}
