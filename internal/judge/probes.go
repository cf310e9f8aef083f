package judge

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// samples tracks whether the latest round of a probe, or any, is as a line describes it.
type samples struct {
	scenario.Observation
	sources
	// test's text always describes the answer.
	test func(*timeline.Entry) reply
	// every is set if each replica must match, and not one or `count` of them.
	every bool
	// partly is set once one has.
	partly bool
	// ofAll is set if it lets the run pass on what all of a Service's pods answer.
	ofAll bool

	// round is the latest whole one, and arriving the one after it.
	round, arriving []reply
	// now is what the latest round comes to, and counted what the line goes by: that, or with `ever` the best so far.
	now, counted       finding
	answered, counting bool
	// heard is set once a round has ended since counting began.
	heard bool
	// missed says why an answer may not have been recorded.
	missed string

	// askedAt is when the last round ended. requests counts those that the line goes by, and asked those to each pod.
	askedAt  time.Duration
	requests int
	asked    map[string]int
	streaks  streaks
}

// reply is how one answer compares with a line.
type reply struct {
	finding
	// sure and unsure count what matches in it, or may: one for a GET, or the series of a metric.
	sure, unsure int
	pod          string
	// failed is set for no answer, or a status of 400 or more.
	starting, failed bool
	// mixed is set if only some of its series match.
	mixed bool
	// matching names the series that match.
	matching []string
}

func newSamples(c claim, o scenario.Observation, test func(*timeline.Entry) reply) *samples {
	// That something works is said of all replicas. That something is wrong, or has happened, is true if one shows it.
	works := o.HTTP != nil && o.HTTP.Error == "" && o.HTTP.Body == "" && o.HTTP.Status < http.StatusBadRequest
	every := !o.Absent && o.Count == 0 && (c.role == showsPass || c.role != showsBug && works)
	every = every && (!o.Ever || c.role == showsPass && works && !c.run.hasty)
	return &samples{
		Observation: o, sources: newSources(c.run, o.Need()), test: test, every: every, asked: map[string]int{},
		ofAll: c.role == showsPass && !o.Ever && (o.Absent || works), streaks: newStreaks(c, o),
	}
}

func (m *samples) observe(e *timeline.Entry) {
	m.sources.observe(e)
	m.counting = m.counting || m.run.counts(m.Since)
	switch {
	case e.Probe != nil && e.Probe.Name == m.probe:
		m.take(e)
	case e.Asked != nil && e.Asked.Probe == m.probe:
		m.tally(e)
	}
	switch {
	case !m.counting:
	case !m.Ever:
		m.counted = m.now
	case len(m.gaps) > 0:
		// Before its first answer, there was nothing to ask.
		if m.askedAt > 0 && !m.vacant() {
			m.missed = cmp.Or(m.missed, m.doubt())
		}
	case m.now.truth > m.counted.truth && (m.now.truth == yes || !m.starting()):
		m.counted = m.now
	}
	if m.Ever && m.counting && e.Listen != nil && e.Listen.Late && m.reads(e.Listen.Source) {
		m.missed = fmt.Sprintf("%s began late, once its variables had values; add `since` with a later step",
			e.Listen.Source)
	}
}

func (m *samples) take(e *timeline.Entry) {
	one := reply{
		finding: maybef("pod/%s could not be asked: %s", e.Probe.Pod, e.Probe.Problem), unsure: max(1, m.Count),
	}
	if e.Probe.Problem == "" {
		one = m.test(e)
	}
	one.pod, one.starting = e.Probe.Pod, e.Probe.Starting
	m.partly = m.partly || m.counting && one.truth == yes
	if m.arriving = append(m.arriving, one); !e.Probe.More {
		m.round, m.arriving, m.answered = m.arriving, nil, true
		m.now = m.sum()
		if m.streaks != nil {
			m.streaks.keepOnly(m.matching(), e.At)
		}
	}
}

// matching names each pod, or each series of a pod, that matches in the latest round.
func (m *samples) matching() (names []string) {
	for _, one := range m.round {
		if m.HTTP != nil && one.truth == yes {
			names = append(names, one.pod)
		}
		for _, series := range one.matching {
			names = append(names, one.pod+series)
		}
	}
	return names
}

func (m *samples) tally(e *timeline.Entry) {
	if m.askedAt = e.At; !m.run.judging && !m.Ever {
		m.requests, m.asked = 0, map[string]int{} // only the last round before judging counts
	}
	m.requests, m.heard = m.requests+e.Asked.Requests, m.counting
	for _, one := range m.round {
		if one.pod != "" {
			m.asked[one.pod]++
		}
	}
}

// sum is what the answers of a round come to.
func (m *samples) sum() finding {
	byTruth := func(a, b reply) int { return int(a.truth - b.truth) }
	shown, sure, unsure := slices.MaxFunc(m.round, byTruth), 0, 0
	for _, one := range m.round {
		sure, unsure = sure+one.sure, unsure+one.unsure
	}
	switch enough := max(1, m.Count); {
	case m.every:
		shown = slices.MinFunc(m.round, byTruth)
	case sure >= enough && enough > 1:
		return finding{yes, fmt.Sprintf("%d match, such as %s", sure, shown.text)}
	case sure >= enough:
	case sure+unsure >= enough:
		return finding{maybe, m.round[slices.IndexFunc(m.round, func(one reply) bool { return one.unsure > 0 })].text}
	case sure > 0:
		return finding{no, fmt.Sprintf("only %d of %d: %s", sure, enough, shown.text)}
	}
	if len(m.round) > 1 && shown.pod != "" && shown.truth != maybe {
		shown.text = fmt.Sprintf("pod/%s: %s", shown.pod, shown.text)
	}
	return shown.finding
}

// starting says whether all that matches, or may, is from replicas that have not answered yet.
func (m *samples) starting() bool {
	if len(m.gaps) > 0 && m.answered {
		return m.askedAt == 0 && !m.run.hasty // the first answers come just before their gap closes
	}
	return !slices.ContainsFunc(m.round, func(one reply) bool { return one.truth != no && !one.starting })
}

func (m *samples) vacant() bool {
	return !slices.ContainsFunc(m.gaps, func(gap timeline.Gap) bool { return !gap.Vacant })
}

func (m *samples) recorded() bool { return m.counted.truth == yes }

func (m *samples) truth() (truth, string) {
	doubt := cmp.Or(m.missed, m.doubt())
	if m.Ever && m.heard && len(m.gaps) > 0 && m.vacant() {
		doubt = m.missed // it was asked for as long as it was there
	}
	if m.ofAll && m.recorded() != m.Absent {
		doubt = cmp.Or(doubt, m.run.unrouted(m.need.Subject))
	}
	switch {
	case m.recorded() && (m.Ever || doubt == ""):
		return yes, ""
	case doubt != "":
		return maybe, doubt
	case !m.answered:
		return maybe, m.probe + " has not been asked yet"
	case m.counted.truth == maybe:
		return maybe, m.counted.text
	}
	return no, ""
}

func (m *samples) covers(time.Duration) coverage {
	cover := coverage{until: m.askedAt, starting: m.starting() && (!m.Ever || !m.answered)}
	cover.current = m.streaks.oldest(m.Count)
	// One replica may be meant to differ in what it counts or says, as a leader does. None is meant to fail.
	differs := m.Metric != nil ||
		m.HTTP.Body != "" && !slices.ContainsFunc(m.round, func(one reply) bool { return one.failed })
	if m.every && m.For == 0 && differs &&
		slices.ContainsFunc(m.round, func(one reply) bool { return one.truth == yes }) {
		cover.mixed = "is true of some replicas and not of others; add a `for` if all must match, " +
			"or ask the pods with `count: 1` if one is enough"
	}
	if slices.ContainsFunc(m.round, func(one reply) bool { return one.mixed }) &&
		!slices.ContainsFunc(m.round, func(one reply) bool { return one.truth == no && !one.mixed }) {
		cover.mixed = "is true of some series and not of others; pick one with `labels`, or say with `count` how many must"
	}
	if m.every && m.Ever && m.partly {
		cover.mixed = mixedReplicas
	}
	return cover
}

func (m *samples) witness() string {
	times := slices.Sorted(maps.Values(m.asked))
	switch {
	case m.need.Probe.Component != "":
		return fmt.Sprintf("asked the %s %s", m.need.Probe.Component, counted(m.requests, "time"))
	case m.askedAt == 0:
		return fmt.Sprint("asked ", m.need.Subject) // no round has been counted
	case len(times) == 0:
		return fmt.Sprintf("asked %s %s", m.need.Subject, counted(m.requests, "time"))
	case len(times) == 1:
		return fmt.Sprintf("asked pod/%s %s", slices.Collect(maps.Keys(m.asked))[0], counted(times[0], "time"))
	case times[0] == times[len(times)-1]:
		return fmt.Sprintf("asked %d pods %s each", len(times), counted(times[0], "time"))
	}
	return fmt.Sprintf("asked %d pods %d to %d times each", len(times), times[0], times[len(times)-1])
}

func (m *samples) quote() string {
	if m.Ever {
		return "at some point, " + m.counted.text
	}
	return m.counted.text
}

func (m *samples) nearest() string { return m.now.text }

func newHTTP(c claim, o scenario.Observation) (matcher, error) {
	text, err := newOccurrences(c, o, nil)
	if err != nil {
		return nil, err
	}
	needsPath := needsItsPath(c, o)
	return newSamples(c, o, func(e *timeline.Entry) reply {
		one := reply{
			finding: weighAnswer(o, e, text), failed: e.Probe.Error != "" || e.Probe.Status >= http.StatusBadRequest,
		}
		if needsPath && one.truth == no && e.Probe.Status == http.StatusNotFound {
			one.finding = maybef("%s\nthe server has no such path, so it could not have failed there; check the path",
				Describe(e))
		}
		if e.Probe.Pinned && c.role == showsPass && !o.Ever && !one.failed && (one.truth == yes) != o.Absent &&
			(o.Absent || o.HTTP.Body == "") {
			one.finding = maybef(
				"the Service's session affinity or traffic policy lets only some of its pods answer; "+
					"ask them all with `pod: service/%s`",
				o.Need().Ref.Name)
		}
		fails := e.Probe.Status >= http.StatusInternalServerError ||
			o.HTTP.Body == "" && e.Probe.Status >= http.StatusBadRequest
		if fails && one.truth == yes && o.HTTP.Status == 0 && c.role == showsPass && !o.Absent {
			one.finding = maybef("%s\nthat is a failure; add the `status` that is meant", Describe(e))
		}
		if restsOnBypass(c, o, e.Probe) {
			one.finding = maybef("networkpolicy/%s keeps clients from this port, but lets a node's request through; "+
				"ask from a pod, with an `exec` step", e.Probe.Bypassed.Policy)
		}
		one.text = cmp.Or(one.text, Describe(e))
		one.count(one.truth)
		return one
	}), nil
}

// needsItsPath says whether a line looks for a failure at a path, where no line expects that path to be missing.
func needsItsPath(c claim, o scenario.Observation) bool {
	looksForFailure := o.HTTP.Status >= http.StatusInternalServerError || o.HTTP.Body != "" && o.HTTP.Status == 0
	if !looksForFailure || o.HTTP.Path == "" || o.Absent == (c.role == showsBug) || c.role == awaited {
		return false
	}
	return !slices.ContainsFunc(c.run.scenario.Observations(), func(other scenario.Observation) bool {
		return other.HTTP != nil && other.HTTP.Status == http.StatusNotFound
	})
}

func (r *reply) count(of truth) {
	switch of {
	case yes:
		r.sure++
	case maybe:
		r.unsure++
	default:
	}
}

func weighAnswer(o scenario.Observation, e *timeline.Entry, text *occurrences) finding {
	want, got := o.HTTP, e.Probe
	switch {
	case got.Error != "" && want.Error == "":
		return weighFailure(o, e)
	case got.Slow && want.Timeout == 0 && strings.Contains(want.Error, "time"):
		return maybef("%s\nthat took over five seconds; say with `timeout` from when on it counts as no answer",
			Describe(e))
	case (got.Error == "") != (want.Error == ""), want.Status != 0 && want.Status != got.Status:
		return finding{}
	}
	found := text.weigh(e, []likeness{same})
	if found.truth == no && got.Truncated {
		return maybef("only the first 64 KiB of the body were recorded; to read the rest, use an `exec` step: %s",
			Describe(e))
	}
	return found
}

// weighFailure is for a request that got no answer. That shows that a server does not work, if the
// port is the right one. It does not show what the server would have said.
func weighFailure(o scenario.Observation, e *timeline.Entry) finding {
	want := o.HTTP
	asksIfItWorks := want.Status == 0 && want.Body == "" || want.Status != 0 && want.Status < http.StatusBadRequest
	switch {
	case e.Probe.UnknownPort && (o.Absent || !o.Ever):
		return maybef("%s\nthat port has never answered, and the pod does not list it under `ports`; check it",
			Describe(e))
	case asksIfItWorks || o.Ever:
		return finding{}
	}
	return maybef("there is no answer to read: %s", Describe(e))
}
