package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// occurrences counts things that happen: events, journal and log lines, and the ends of steps.
type occurrences struct {
	scenario.Observation
	run     *runState
	pattern *regexp.Regexp
	// words of the pattern rank the lines that it does not match.
	words []string

	count        int
	first, close *timeline.Entry
	closeness    int
}

var word = regexp.MustCompile(`[A-Za-z]{4,}`)

func newOccurrences(run *runState, o scenario.Observation) (*occurrences, error) {
	text := o.Message()
	if o.Step != nil {
		text = o.Step.Output
	}
	pattern, err := scenario.CompilePattern(text)
	return &occurrences{Observation: o, run: run, pattern: pattern, words: word.FindAllString(text, 8)}, err
}

func is(want, got string) bool { return want == "" || want == got }

// candidate returns the text of an entry of the right sort, and how each other field compares.
func (m *occurrences) candidate(e *timeline.Entry) (text string, checks []bool) {
	switch {
	case m.Event != nil && e.Event != nil && m.run.inScope(m.Event.Namespace, e.Event.Namespace):
		about := scenario.ParseRef(m.Event.Object).Matches(e.Event.Kind, e.Event.Name)
		return e.Event.Message, []bool{about, is(m.Event.Type, e.Event.Type), is(m.Event.Reason, e.Event.Reason)}
	case m.Journal != nil && e.Journal != nil && m.Journal.Sidecar == e.Journal.Sidecar:
		return e.Journal.Message, []bool{is(m.Journal.Node, e.Journal.Node), is(strings.TrimSuffix(m.Journal.Unit, ".service"), e.Journal.Unit)}
	case m.Log != nil && e.Log != nil && m.Log.Sidecar == e.Log.Sidecar && m.run.inScope(m.Log.Namespace, e.Log.Namespace):
		return e.Log.Message, []bool{scenario.MatchName(m.Log.Pod, e.Log.Pod), is(m.Log.Container, e.Log.Container)}
	case m.Step != nil && e.Step != nil && e.Step.Ended && m.Step.Name == e.Step.Name:
		return e.Step.Output, []bool{m.Step.ExitCode == nil || *m.Step.ExitCode == e.Step.ExitCode}
	}
	return "", nil
}

func (m *occurrences) observe(e *timeline.Entry) {
	text, checks := m.candidate(e)
	if checks == nil || !m.run.counts(m.Since) {
		return
	}
	passed := 0
	for _, ok := range checks {
		if ok {
			passed++
		}
	}
	if passed == len(checks) && m.pattern.MatchString(text) {
		if m.first, m.count = cmp.Or(m.first, e), m.count+1; e.Event != nil {
			m.count += e.Event.Times - 1
		}
		return
	}
	closeness := 10 * passed
	for _, w := range m.words {
		if strings.Contains(text, w) {
			closeness++
		}
	}
	if closeness >= m.closeness {
		m.close, m.closeness = e, closeness
	}
}

func (m *occurrences) holds() bool { return m.count >= max(1, m.Count) }

func (m *occurrences) quote() string {
	if m.Count > 1 {
		return fmt.Sprintf("%d times, %s", m.count, Describe(m.first))
	}
	return Describe(m.first)
}

func (m *occurrences) nearest() string {
	switch {
	case m.count > 0:
		return fmt.Sprintf("only %d of %d: %s", m.count, m.Count, Describe(m.first))
	case m.close != nil:
		return Describe(m.close)
	}
	return "nothing of the sort was recorded"
}

func (m *occurrences) reads(source timeline.Source) bool {
	switch {
	case m.Event != nil:
		return source.Kind == "Event"
	case m.Journal != nil && m.Journal.Sidecar != "":
		return source.Journal == m.Journal.Sidecar
	case m.Journal != nil:
		return source.Node != "" && is(m.Journal.Node, source.Node)
	case m.Log != nil && m.Log.Sidecar != "":
		return source.Log == m.Log.Sidecar
	}
	return m.Log != nil && source.Node != ""
}

func (*occurrences) memory() memory { return backfilled }
func (*occurrences) err() error     { return nil }

// Describe quotes an event, a line or the end of a step.
func Describe(e *timeline.Entry) string {
	switch {
	case e == nil:
		return ""
	case e.Event != nil:
		return fmt.Sprintf("event %s/%s %s %s (%s): %s", strings.ToLower(e.Event.Kind), e.Event.Name, e.Event.Type, e.Event.Reason,
			e.Event.Source, strings.TrimSpace(e.Event.Message))
	case e.Journal != nil:
		return fmt.Sprintf("journal of %s on %s: %s", e.Journal.Unit, e.Journal.Node+e.Journal.Sidecar, e.Journal.Message)
	case e.Log != nil && e.Log.Sidecar != "":
		return fmt.Sprintf("log of sidecar/%s: %s", e.Log.Sidecar, e.Log.Message)
	case e.Log != nil:
		return fmt.Sprintf("log of pod/%s: %s", e.Log.Pod, e.Log.Message)
	}
	return fmt.Sprintf("step %s exited %d: %s", e.Step.Name, e.Step.ExitCode, strings.TrimSpace(e.Step.Output))
}
