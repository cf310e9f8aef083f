package judge

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// samples tracks whether the latest answer to a probe, or any, is as a line describes it.
type samples struct {
	scenario.Observation
	sources
	// test's text always describes the answer.
	test func(*timeline.Entry) finding

	// now is the latest answer, and counted what the line goes by: that, or with `ever` the best so far.
	now, counted       finding
	answered, counting bool
	// missed says why an answer may not have been recorded.
	missed string
}

func (m *samples) observe(e *timeline.Entry) {
	m.sources.observe(e)
	m.counting = m.counting || m.run.counts(m.Since)
	if e.Probe != nil && e.Probe.Name == m.probe {
		m.now, m.answered = m.test(e), true
	}
	switch {
	case !m.counting:
	case !m.Ever:
		m.counted = m.now
	case len(m.gaps) > 0:
		// Before its first answer, there was nothing to ask.
		if m.answered {
			m.missed = cmp.Or(m.missed, m.doubt())
		}
	case m.now.truth > m.counted.truth:
		m.counted = m.now
	}
	if m.Ever && m.counting && e.Listen != nil && e.Listen.Late && m.reads(e.Listen.Source) {
		m.missed = fmt.Sprintf("%s began late, once its variables had values; add `since` with a later step", e.Listen.Source)
	}
}

func (m *samples) recorded() bool { return m.counted.truth == yes }

func (m *samples) truth() (truth, string) {
	doubt := cmp.Or(m.missed, m.doubt())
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

func (m *samples) quote() string {
	if m.Ever {
		return "at some point, " + m.counted.text
	}
	return m.counted.text
}

func (m *samples) nearest() string { return m.now.text }

func newHTTP(run *runState, o scenario.Observation) (matcher, error) {
	text, err := newOccurrences(run, o, nil)
	if err != nil {
		return nil, err
	}
	test := func(e *timeline.Entry) finding {
		found := weighAnswer(o, e, text)
		found.text = cmp.Or(found.text, Describe(e))
		return found
	}
	return &samples{Observation: o, sources: newSources(run, o.Need()), test: test}, nil
}

func weighAnswer(o scenario.Observation, e *timeline.Entry, text *occurrences) finding {
	want, got := o.HTTP, e.Probe
	switch {
	case got.Error != "" && want.Error == "":
		return weighFailure(o, e)
	case (got.Error == "") != (want.Error == ""), want.Status != 0 && want.Status != got.Status:
		return finding{}
	}
	found := text.weigh(e, []likeness{same})
	if found.truth == no && got.Truncated {
		return maybef("only the start of the body was recorded: %s", Describe(e))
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
		return maybef("%s\nthat port has never answered, and the pod does not list it under `ports`; check it", Describe(e))
	case asksIfItWorks || o.Ever:
		return finding{}
	}
	return maybef("there is no answer to read: %s", Describe(e))
}
