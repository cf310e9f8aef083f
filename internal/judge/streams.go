package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// delivery is how long a line may take to reach the timeline.
	delivery = 200 * time.Millisecond
	// burst is the time within which lines have come together, and leastQuiet the shortest that is a silence.
	burst, leastQuiet = 100 * time.Millisecond, 2 * time.Second
	// leastWork is the time after a container's start from which its first line may be the end of a round of work.
	leastWork = 900 * time.Millisecond
)

// stream is when lines have come. It tells one that keeps coming from one that came once, or has stopped.
type stream struct {
	first, last time.Duration
	// beat is when the latest burst began, and previous when the one before it ended.
	beat, previous time.Duration
	// beats counts the bursts, and longest is the longest pause between two.
	beats   int
	longest time.Duration
	// usual is the longest pause that was no stall. The last of so many stalls ended at unstalled.
	usual, unstalled time.Duration
	stalls           int
}

func (s *stream) note(at time.Duration) {
	switch pause := at - s.last; {
	case s.beats == 0:
		s.first, s.beat, s.beats = at, at, 1
	case pause >= burst, at-s.beat >= leastWork:
		s.previous, s.beat = s.last, at
		s.beats, s.longest = s.beats+1, max(s.longest, pause)
	}
	s.last = at
}

func (s *stream) steady() bool { return s.beats >= 3 }

// quiet says whether it has been silent for far longer than ever before, and for at least so long.
func (s *stream) quiet(run *runState, now, least time.Duration) bool {
	return run.elapsed(s.last, now) > max(least, run.scenario.Stretch(leastQuiet), 3*s.longest)
}

// printer is the matching lines of one container, the events about one object, or the lines of any other source.
type printer struct {
	stream
	name, container string
	// of is nil unless the object has been recorded.
	of *object
	// counts is set once it has printed one since `since`, and prompted if its first came after a later step acted.
	counts, prompted bool
	// pace is the longest time that it has taken for a line with no step to prompt it.
	pace time.Duration
	// due is set while all that it has printed since `since` was due anyway.
	due bool
	// start is that of the container which printed the last.
	start int
}

// printing is what a line knows of who has printed it, and when.
type printing struct {
	printers []*printer
	all      stream
	// resumed is when the lines last came again after a silence.
	resumed time.Duration
	// flow is the pace at which they kept coming up to the step under test, or is 0.
	flow time.Duration
}

// printerOf is nil for an object that is known not to be picked.
func (m *occurrences) printerOf(e *timeline.Entry) *printer {
	from := printer{stream: stream{last: cmp.Or(m.run.begunAt[m.need.Step], e.At)}}
	if e.Log != nil {
		from.container = e.Log.Container
	}
	if m.subject != nil {
		from.name = objectOf(e)
		from.of = m.subject.named[from.name]
	}
	if at := slices.IndexFunc(m.printers, func(p *printer) bool {
		return p.of == from.of && p.name == from.name && p.container == from.container
	}); at >= 0 {
		return m.printers[at]
	}
	if from.of != nil {
		if !m.subject.has(from.name) && m.subject.selector != nil {
			return nil
		}
		from.prompted, from.last = from.of.born < m.run.actedAt, cmp.Or(from.of.started, from.of.ran[from.container])
	}
	m.printers = append(m.printers, &from)
	return &from
}

func (m *occurrences) notePrinted(e *timeline.Entry, counts bool) {
	p := m.printerOf(e)
	if p == nil || e.Step != nil {
		return
	}
	before := *p
	if e.Log != nil {
		p.start = max(p.start, e.Log.Start)
	}
	if p.counts = p.counts || counts; e.Event != nil {
		p.first = cmp.Or(p.first, e.At)
		return
	}
	if m.all.beats > 0 && m.all.quiet(m.run, e.At, time.Duration(m.For)) {
		m.resumed = e.At
	}
	m.noteStall(&m.all, e.At)
	m.noteStall(&p.stream, e.At)
	m.all.note(e.At)
	p.note(e.At)
	if p.beats == before.beats && before.counts == p.counts {
		return
	}
	pause := e.At - before.last
	answersStep := before.beats == 1 && pause < p.pace/2 && e.At-time.Second < m.run.actedUntil
	onItsBeat := p.pace > 0 && pause <= 2*p.pace+time.Second && !answersStep
	ofNewContainer := p.of != nil && p.of.killed > before.last && e.At-delivery > m.run.actedUntil
	p.due = counts && !before.counts && onItsBeat && !ofNewContainer
	if m.run.actedAt <= before.last && (before.beats > 0 || pause >= leastWork) {
		p.pace = max(p.pace, pause)
	}
}

// noteStall takes a pause for a break in a `for` if it is far longer than usual, and takes up most of that time.
func (m *occurrences) noteStall(s *stream, at time.Duration) {
	pause, least := m.run.elapsed(s.last, at), max(time.Duration(m.For)/2, m.run.scenario.Stretch(leastQuiet))
	switch {
	case s.beats == 0:
	case m.role == showsPass && m.run.judging && s.steady() && pause > max(least, 3*s.usual):
		s.stalls, s.unstalled = s.stalls+1, at
	default:
		s.usual = max(s.usual, pause)
	}
}

// noteFlow is called as the step under test begins.
func (m *occurrences) noteFlow() {
	for _, p := range m.printers {
		if p.beats > 1 && !p.quiet(m.run, m.now, 0) {
			m.flow = max(m.flow, p.pace)
		}
	}
}

// flowOf is flow, or else the pace of a quick stream that had only just begun by then.
func (m *occurrences) flowOf(p *printer) time.Duration {
	began := p.first
	if started := m.run.begunAt[m.need.Step]; m.need.Step != "" && p.first-started < leastWork {
		began = started
	}
	if m.flow == 0 && m.run.tested.began != never && began < m.run.tested.began && p.steady() && p.longest < leastQuiet {
		return p.longest
	}
	return m.flow
}

// keepsComing says whether the line's `for` asks for text that comes again and again.
func (m *occurrences) keepsComing() bool {
	return m.For > 0 && m.Count == 0 && !m.Absent && m.all.beats > 0 && !m.run.hasty && m.role.inSignature()
}

// roll is how the printers stand.
type roll struct {
	// standing has the latest printer of each object whose lines stand. doubt says why the others' do not.
	standing map[string]*printer
	doubt    finding
	// objects has each of those, of which a StatefulSet may have had several with one name.
	objects map[*object]bool
	// past is set if some are of the past.
	past bool
}

func (m *occurrences) roll() roll {
	r := roll{standing: map[string]*printer{}, objects: map[*object]bool{}}
	for _, p := range m.printers {
		if !p.counts || m.subject.byLabels() && !m.subject.known[p.of] && !m.subject.has(p.name) {
			continue
		}
		why := m.pastOf(p)
		r.past = r.past || why.text != ""
		why = cmp.Or(why, m.doubtOf(p))
		r.objects[p.of] = r.objects[p.of] || why.text == ""
		switch {
		case why.text != "" && why.truth >= r.doubt.truth:
			r.doubt = why
		case why.text == "" && (r.standing[p.name] == nil || r.standing[p.name].last <= p.last):
			r.standing[p.name] = p
		}
	}
	return r
}

// objection says why lines that match are not what the line means. With no text, they are.
func (m *occurrences) objection() finding {
	r := m.roll()
	stands, ofPods := len(r.standing), m.Log != nil || m.role == showsPass && m.subject.byLabels()
	switch pods := m.subject.remaining(); {
	case m.needsThePresent() && stands == 0:
		return r.doubt
	case m.Count > 1 && m.Count <= pods && stands < m.Count && ofPods && !m.run.hasty:
		return maybef("%s have come from %d of the %d pods; `count` counts lines, so give each pod a line of its own",
			counted(m.count, "such line"), stands, pods)
	}
	if silent := m.silentPeer(r); silent != nil {
		but := fmt.Sprint("that is not so of ", silent)
		if r.standing[silent.name] != nil {
			but = "that is not so of another pod of that name"
		} else if objectOf(m.first) == silent.name {
			but = "that is an old line, and only other pods have a new one"
		}
		return finding{no, Describe(m.first) + ", but " + but}
	}
	return finding{}
}

// needsThePresent says whether some line must be of the present. `count: 1` says that none need be. A higher count only
// asks for more, so the old lines of a pass add to it, and cannot make it up alone.
func (m *occurrences) needsThePresent() bool {
	return m.Count == 0 || m.Count > 1 && m.role == showsPass && !m.Absent
}

// doubtOf says why the lines of a container of the present may show nothing of the steps.
func (m *occurrences) doubtOf(p *printer) finding {
	const once = "; add `count: 1` if once is enough"
	const goOn = "; use `for` if it must go on, or `count: 1` if it need not"
	run, cause := m.run, m.run.causeOf(m.Observation)
	if !m.needsThePresent() || m.Count > 1 && p.last-delivery > run.tested.ended ||
		p.beats == 0 || run.hasty || !m.role.inSignature() {
		return finding{}
	}
	// One line may have been on its way. A second shows that a whole round has been made since.
	flow := m.flowOf(p)
	wentOn := p.previous > max(run.tested.ended, run.stopwatch.recovered) && !p.quiet(run, m.now, 3*flow)
	switch {
	case m.keepsComing() && p.steady() && p.quiet(run, m.now, time.Duration(m.For)):
		return finding{no, "it kept coming, and has stopped: " + Describe(m.first)}
	case flow > 0 && !wentOn && m.role == showsPass && !m.Absent && cause >= run.tested.began:
		return maybef("that line kept coming until the step under test, and has not gone on after it" + goOn)
	case m.role == showsPass && !m.Absent && m.Since != "" && cause >= run.tested.began && run.faulted &&
		p.first < cause && p.last-delivery <= run.tested.ended && m.Count > 1:
		return maybef("those lines came while the fault was being put in place, and none since" + goOn)
	case m.role == showsPass && !m.Absent && m.Count == 0 && p.last < run.againAt[m.Since]:
		return maybef("that line has not come since the last round of the step %s; say with `count` how often it must",
			m.Since)
	case p.due && m.Count == 0 && (p.of == nil || p.of.killed >= cause || p.of.restartedAt[p.container] < cause):
		return maybef("that line has come once since the step began, and may have been on its way by then" + once)
	}
	return finding{}
}

// pastOf says why a container's lines are of the past. That makes a pass false if it asks for new ones,
// which the container printed by itself, as the one after it would.
func (m *occurrences) pastOf(p *printer) finding {
	afterStep := m.Since != "" && m.role.inSignature() && !m.run.hasty
	if m.Event != nil && afterStep && !m.subject.ofThePresent() {
		return m.pastOfEvents(p)
	}
	if p.of == nil || m.Log == nil || !m.subject.ofThePresent() && !afterStep {
		return finding{}
	}
	if m.subject.ofThePresent() && m.subject.hasLost(p.of) {
		return maybef("that line is from %s, which no longer has those labels; add `count: 1` if it counts", p.of)
	}
	seen := p.last
	if p.steady() && (p.due || p.of.killed == m.run.actedAt && p.last-delivery <= m.run.actedUntil) {
		seen = p.first // it went on until the kill took hold
	}
	fate, since := m.run.fateOf(p.of, seen)
	followed := fate == killed && p.of.reported > since || fate == deleted && m.subject.succeeded(p.of, since)
	cause := m.run.causeOf(m.Observation)
	if fate == present && p.last < cause && p.of.restartedAt[p.container] > cause {
		fate, since = "restarted", cause
	}
	if fate == present && m.role == showsPass && m.subject.ofThePresent() && !p.prompted &&
		p.of.runsAfterCrash(p.container, p.start) {
		return maybef("that line is from a container of %s that has crashed since, and the next has not printed it; "+
			"add `count: 1` if the old line is meant", p.of)
	}
	// What a container prints only on its way out is about that, and so is the log of a pod that is gone for good.
	if fate == present || p.first >= since || fate == deleted && !followed && !p.of.isReplica() {
		return finding{}
	}
	switch asksAnew := m.Since != "" || m.For > 0 && p.steady(); {
	case !m.subject.ofThePresent() && since > cause: // a later step has ended it, after it had had its say
		return finding{}
	case !m.subject.ofThePresent():
		return maybef("that line came only from a container of %s that was %s, and had printed it before; "+
			"count from a later step, or add `count: 1` if the old container counts", p.of, fate)
	case asksAnew && followed && !p.prompted && m.role == showsPass:
		return finding{no, fmt.Sprintf("that line came only from a container of %s that was %s", p.of, fate)}
	}
	return maybef("that line is from a container of %s that was %s, and has not come from one since; "+
		"add `since` if it must, or `count: 1` if the old line is meant", p.of, fate)
}

// pastOfEvents says why events that only go on about a pod which the step is replacing show nothing of the new one.
func (m *occurrences) pastOfEvents(p *printer) finding {
	if p.of == nil || !p.of.isPod() || !p.of.isReplica() || m.need.Selector == "" && m.need.Ref.Name == p.of.name {
		return finding{}
	}
	fate, since := m.run.fateOf(p.of, never)
	if fate != present && p.first < since && since <= m.run.causeOf(m.Observation) {
		return maybef("that event came only about %s, which was %s, and had had it before; "+
			"count from a later step, or add `count: 1` if the old pod counts", p.of, fate)
	}
	return finding{}
}

// coversStream lets a `for` count only as far as the lines have come, from each replica if all must print them.
func (m *occurrences) coversStream(cover *coverage, now time.Duration) {
	r := m.roll()
	cover.past = r.past && len(r.standing) == 0
	if silent := m.silentPeer(r); silent != nil && !r.refutes(silent) {
		cover.mixed = mixedReplicas
	}
	if !m.keepsComing() || !m.recorded() {
		return
	}
	slowest, stalled := m.all, m.all
	for _, p := range r.standing {
		if !m.subject.saidOfEach() || p.of == nil || !p.of.lives() {
			continue
		}
		if p.last < slowest.last {
			slowest = p.stream
		}
		if p.unstalled > stalled.unstalled {
			stalled = p.stream
		}
	}
	cover.current, cover.until = max(cover.current, m.resumed, stalled.unstalled), slowest.last
	if stalled.stalls > 1 && m.run.elapsed(stalled.unstalled, slowest.last) < time.Duration(m.For) {
		cover.stale = fmt.Sprintf("`for` asks for lines that keep coming, and they have paused %d times, for up to %s; "+
			"if they are meant to come in bursts, use `count`", stalled.stalls, stalled.longest.Round(time.Second))
	}
	if slowest.quiet(m.run, now, time.Duration(m.For)) {
		cover.stale = fmt.Sprintf("`for` asks for lines that keep coming, and the last was %s ago; "+
			"add `count: 1` if once is enough", (now - slowest.last).Round(time.Second))
	}
}
