package judge

import (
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
)

// stream is when lines have come. It tells one that keeps coming from one that came once, or has stopped.
type stream struct {
	first, last time.Duration
	// beats counts the bursts, and longest is the longest pause between two.
	beats   int
	longest time.Duration
}

func (s *stream) note(at time.Duration) {
	switch pause := at - s.last; {
	case s.beats == 0:
		s.first, s.beats = at, 1
	case pause >= burst:
		s.beats, s.longest = s.beats+1, max(s.longest, pause)
	}
	s.last = at
}

func (s *stream) steady() bool { return s.beats >= 3 }

// quiet says whether it has been silent for far longer than ever before, and for at least so long.
func (s *stream) quiet(run *runState, now, least time.Duration) bool {
	return run.elapsed(s.last, now) > max(least, run.scenario.Stretch(leastQuiet), 3*s.longest)
}

// printer is the matching lines of one container, or those of a source that is no pod.
type printer struct {
	stream
	pod       *object
	container string
	// counts is set once it has printed one since `since`, and prompted if its first came after a later step acted.
	counts, prompted bool
}

// printing is what a line about text knows of who has printed it, and when.
type printing struct {
	printers []*printer
	all      stream
	// resumed is when the lines last came again after a silence.
	resumed time.Duration
	// flowed is set if they kept coming up to the step under test.
	flowed bool
}

func (m *occurrences) notePrinted(e *timeline.Entry, counts bool) {
	var from printer
	if e.Log != nil && e.Log.Sidecar == "" {
		from.pod, from.container = m.run.world.lastOf[podKey(e.Log.Namespace, e.Log.Pod)], e.Log.Container
		if m.members != nil && from.pod != nil && !m.subject.known[from.pod] && m.subject.selector != nil {
			return
		}
	}
	same := func(p *printer) bool { return p.pod == from.pod && p.container == from.container }
	at := slices.IndexFunc(m.printers, same)
	if at < 0 {
		from.prompted = from.pod != nil && from.pod.born < m.run.actedAt
		at, m.printers = len(m.printers), append(m.printers, &from)
	}
	if m.all.beats > 0 && m.all.quiet(m.run, e.At, time.Duration(m.For)) {
		m.resumed = e.At
	}
	m.all.note(e.At)
	m.printers[at].note(e.At)
	m.printers[at].counts = m.printers[at].counts || counts
}

func (m *occurrences) steady() bool { return slices.ContainsFunc(m.printers, (*printer).steady) }

// keepsComing says whether the line's `for` asks for text that comes again and again.
func (m *occurrences) keepsComing() bool {
	return m.For > 0 && m.Count == 0 && !m.Absent && m.all.beats > 0 && !m.run.hasty &&
		(m.role == showsPass || m.role == showsBug)
}

// objection says why lines that match are not what the line means. With no text, they are.
func (m *occurrences) objection() finding {
	const once = "; add `count: 1` if once is enough"
	past, stands := m.ofThePast()
	flowed := m.flowed && m.role == showsPass && !m.Absent && m.Count == 0 && !m.run.hasty &&
		m.run.causeOf(m.Observation) >= m.run.tested.began
	switch pods := m.subject.remaining(); {
	case m.Count == 0 && stands == 0 && past.text != "":
		return past
	case m.Count > 1 && m.Count <= pods && stands < m.Count && m.Log != nil && !m.run.hasty:
		return maybef("%s have come from %d of the %d pods; `count` counts lines, so give each pod a line of its own",
			counted(m.count, "such line"), stands, pods)
	case m.keepsComing() && m.steady() && m.all.quiet(m.run, m.now, time.Duration(m.For)):
		return finding{no, "it kept coming, and has stopped: " + Describe(m.first)}
	case flowed && (m.all.quiet(m.run, m.now, 0) || m.Since == "" && m.all.last <= m.run.tested.ended+delivery):
		return maybef("that line kept coming until the step under test, and has not gone on after it" + once)
	}
	return finding{}
}

// ofThePast applies rule 7 to a log. It counts the pods whose lines stand, and says why the others' do not.
func (m *occurrences) ofThePast() (past finding, stands int) {
	var last []*object
	for _, p := range m.printers {
		if !p.counts || !m.members.hasPod(p.pod) {
			continue
		}
		if why := m.pastOf(p); why.text != "" && why.truth >= past.truth {
			past = why
		} else if why.text == "" && !slices.Contains(last, p.pod) {
			last = append(last, p.pod)
		}
	}
	return past, len(last)
}

// pastOf says why a container's lines are of the past. That makes the line false if it asks for new ones,
// which the container printed by itself, as the one after it would.
func (m *occurrences) pastOf(p *printer) finding {
	if p.pod == nil || !m.subject.ofThePresent() {
		return finding{}
	}
	fate, since := m.run.fateOf(p.pod, p.last)
	followed := fate == killed && p.pod.reported > since || fate == deleted && m.subject.succeeded(p.pod, since)
	cause := m.run.causeOf(m.Observation)
	if fate == present && p.last < cause && p.pod.restartedAt[p.container] > cause {
		fate, since = "restarted", cause
	}
	// What a container prints only on its way out is about that, and so is the log of a pod that is gone for good.
	if fate == present || p.first >= since || fate == deleted && !followed && !p.pod.isReplica() {
		return finding{}
	}
	past := maybef("that line is from a container of %s that was %s, and has not come from one since; "+
		"add `since` if it must, or `count: 1` if the old line is meant", p.pod, fate)
	asksAnew := m.Since != "" || m.For > 0 && p.steady()
	if asksAnew && followed && !p.prompted && m.role == showsPass {
		past = finding{no, fmt.Sprintf("that line came only from a container of %s that was %s", p.pod, fate)}
	}
	return past
}

// coversStream lets a `for` count only as far as the lines have come.
func (m *occurrences) coversStream(cover *coverage, now time.Duration) {
	if past, stands := m.ofThePast(); past.text != "" && stands == 0 {
		cover.past = true
	}
	if !m.keepsComing() || !m.recorded() {
		return
	}
	cover.current, cover.until = max(cover.current, m.resumed), m.all.last
	if m.all.quiet(m.run, now, time.Duration(m.For)) {
		cover.stale = fmt.Sprintf("`for` asks for lines that keep coming, and the last was %s ago; "+
			"add `count: 1` if once is enough", (now - m.all.last).Round(time.Second))
	}
}
