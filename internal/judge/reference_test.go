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

// actingStep changes something. The others only wait, and none makes an object.
const actingStep = "s1"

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

// lostSince says whether a gap has been open ever since that length of the history.
func (h history) lostSince(from int, kind string) bool {
	return !slices.ContainsFunc(h.moments(from), func(then history) bool { return !then.lost(kind) })
}

// unwatched is rule 6: it says whether a line, or an item of it, is about objects of which there has been none.
func (h history) unwatched(a ask) bool {
	none := !slices.ContainsFunc(h.moments(1), func(then history) bool { return len(then.objects(a)) > 0 })
	return (a.what == "pod" || a.what == "cm") && none || slices.ContainsFunc(a.anyOf, h.unwatched)
}

// watchedFor says whether an absence that shows a pass has had its subjects for so long. That a pod does not run needs
// none.
func (m moment) watchedFor(a ask, seconds int) bool {
	if a.what == "cm" || a.what == "pod" && a.value != "Running" {
		first := slices.IndexFunc(m.moments(1), func(then history) bool { return len(then.objects(a)) > 0 })
		return m.counted(m.history[first].second) >= time.Duration(seconds)*time.Second
	}
	return !slices.ContainsFunc(a.anyOf, func(item ask) bool { return !m.watchedFor(item, seconds) })
}

// leftover is how many of the judged moments an absence passes over: those of a state from before the step that acts.
func (h history) leftover(a ask) int {
	acted := slices.IndexFunc(h, func(x happening) bool { return x.what == "begin" && x.name == actingStep })
	unsure := func(then history) bool { sure, _ := then.seen(a); return !sure }
	if acted < 0 || slices.ContainsFunc(h[:h.judged()].moments(acted), unsure) {
		return 0
	}
	return max(0, slices.IndexFunc(h.moments(h.judged()), unsure))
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
		from := min(len(h), h.start(a.since))
		for i, x := range h[from:] {
			switch {
			case a.what == "step" && x.what == "finish" && x.name == a.name && x.value == a.value:
				certain, most = certain+1, most+1
			case a.what != x.what || x.foreign:
			case x.name == a.name && (a.since == "" || !h[:from+i+1].lostSince(from, a.what)):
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
// It may be new, if that ended in a gap that was open when the trigger began.
func (h history) isNew(a ask, trigger string) (certainly, possibly bool) {
	for _, then := range slices.Backward(h.moments(h.start(trigger))) {
		asked := a
		asked.ever = a.ever && len(then) >= then.start(a.since)
		if certain, _ := then.matches(asked); certain < max(1, a.count) {
			return !h[:len(then)+1].lostSince(h.start(trigger), a.what), true
		}
	}
	return false, false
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

// lasted says whether something has been so, without a break, for a line's `for`. It counts from a length of the
// history.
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

func (m moment) answer(a ask, trigger string, inBug bool) answer {
	if a.what == "anyOf" && a.seconds == 0 {
		all := answer{refuted: true, stale: true}
		for _, item := range a.anyOf {
			one := m.answer(item, trigger, inBug)
			all = answer{
				all.holds || one.holds, all.holdsAnew || one.holdsAnew, all.refuted && one.refuted, all.stale && one.stale,
			}
		}
		return all
	}
	certainly := func(h history) bool { sure, _ := h.seen(a); return sure }
	possibly := func(h history) bool { _, may := h.seen(a); return may }
	switch judged := m.moments(m.judged() + m.leftover(a)); {
	case a.absent && slices.ContainsFunc(judged, certainly), !a.absent && !possibly(m.history) && !m.unwatched(a):
		return answer{refuted: true, stale: true}
	case a.absent:
		holds := !slices.ContainsFunc(judged, possibly) && !m.unwatched(a) && (inBug || m.watchedFor(a, a.seconds)) &&
			m.lasted(a, m.judged(), func(h history) bool { return !possibly(h) })
		return answer{holds: holds, holdsAnew: holds}
	case a.seconds > 0:
		holds := m.lasted(a, m.judged(), certainly)
		return answer{holds: holds, holdsAnew: holds}
	case certainly(m.history):
		anew, mayBeNew := m.isNew(a, trigger)
		return answer{holds: true, holdsAnew: anew, stale: !mayBeNew}
	}
	return answer{}
}

// signature says whether every line holds and one is new, and whether that is ruled out.
func (m moment) signature(lines []ask, trigger string, inBug bool) (holds, ruledOut bool) {
	all := answer{holds: true, stale: true}
	for _, a := range lines {
		one := m.answer(a, trigger, inBug)
		all = answer{
			all.holds && one.holds, all.holdsAnew || one.holdsAnew, all.refuted || one.refuted, all.stale && one.stale,
		}
	}
	return all.holds && all.holdsAnew, all.refuted || all.stale
}

func (m moment) premised(q question) bool {
	return !slices.ContainsFunc(q.given, func(a ask) bool { return !m.answer(a, q.trigger(), false).holds })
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
			bug, _ := m.signature(q.bug, q.trigger(), true)
			other, _ := m.signature(q.other, q.trigger(), false)
			bugHeld, otherHeld = bugHeld || bug, otherHeld || other
		}
	}
	last := moment{h, end.second, h}
	bug, notBug := last.signature(q.bug, q.trigger(), true)
	other, notOther := last.signature(q.other, q.trigger(), false)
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
	sure, _ := m.seen(a)
	blind := m.unwatched(a) && !sure
	unknown = slices.ContainsFunc(m.moments(from), unclear) || blind
	if a.seconds > 0 {
		return m.lasted(a, from, so) && !blind, unknown
	}
	if a.what == "event" { // a gap that has closed hides none
		unknown = unclear(m.history)
	}
	return slices.ContainsFunc(m.moments(from), so), unknown
}
