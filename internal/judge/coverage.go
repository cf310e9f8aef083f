package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Coverage is what a recording can answer.
type Coverage struct {
	// Masked is set if secrets were taken out of it.
	Masked bool

	namespace string
	listens   []timeline.Listen
	// steps has the name of each, and texts what it did.
	steps, texts []string
	vars         scenario.Vars
	// from and to bound the time that was judged.
	from, to time.Duration
	judged   bool
}

// Observe takes the next entry.
func (c *Coverage) Observe(e *timeline.Entry) {
	switch {
	case e.Start != nil:
		c.namespace = e.Start.Namespace
	case e.Listen != nil:
		c.listens = append(c.listens, *e.Listen)
	case e.Step != nil && !e.Step.Ended:
		c.steps, c.texts = append(c.steps, e.Step.Name), append(c.texts, e.Step.Text)
	case e.Judging != nil:
		c.from, c.vars, c.judged = e.At, e.Judging.Vars, true
	case e.End != nil:
		c.to, c.Masked = e.At, e.End.Masked
	}
}

// Lacks lists what a scenario's signatures ask about that was not recorded. A verdict without it would be a guess.
func (c *Coverage) Lacks(s *scenario.Scenario) []string {
	if !c.judged {
		return nil // the run's own end says why
	}
	var lacks []string
	if len(s.Steps) != len(c.steps) {
		lacks = append(lacks, fmt.Sprintf("the scenario takes %d steps, and the recording has %d", len(s.Steps), len(c.steps)))
	}
	for _, o := range s.Signatures() {
		if _, skipped := s.Skipped[o.Since]; skipped {
			o.Since = ""
		}
		if _, skipped := s.Skipped[o.StepName()]; skipped {
			continue
		}
		if what := c.lack(scenario.Filled(o, c.vars)); what != "" {
			lacks = append(lacks, fmt.Sprintf("line %d asks about %s, which the recording does not hold", o.Line, what))
		}
	}
	return lacks
}

// ChangedSteps names each step that reads otherwise than the one that was taken. It is no lack, since redaction changes a text too.
func (c *Coverage) ChangedSteps(s *scenario.Scenario) (changes []string) {
	for i, step := range s.Steps[:min(len(s.Steps), len(c.texts))] {
		if now := scenario.Filled(step, c.vars).String(); c.judged && now != c.texts[i] {
			changes = append(changes, fmt.Sprintf("step %d is now %q, but the verdict is of a run that did %q", i+1, now, c.texts[i]))
		}
	}
	return changes
}

// TooShort says if the recording ends before one of a scenario's `for`s could.
func (c *Coverage) TooShort(s *scenario.Scenario) string {
	if longest := scenario.LongestFor(s.Signatures()); c.judged && longest > c.to-c.from {
		return fmt.Sprintf("the recording ends %s after the last step, so it does not hold a `for` of %s", (c.to - c.from).Round(100*time.Millisecond), longest)
	}
	return ""
}

func (c *Coverage) lack(o scenario.Observation) string {
	heard := func(matches func(timeline.Listen) bool) bool { return slices.ContainsFunc(c.listens, matches) }
	kind := func(ref, namespace string) string {
		parsed := scenario.ParseRef(ref)
		if heard(func(l timeline.Listen) bool {
			return parsed.IsKind(l.Source.Kind) && (len(l.Namespaces) == 0 || slices.Contains(l.Namespaces, cmp.Or(namespace, c.namespace)))
		}) {
			return ""
		}
		return strings.TrimSuffix(fmt.Sprintf("the kind %s in %s", parsed.Kind, namespace), " in ")
	}
	switch {
	case o.Since != "" && !slices.Contains(c.steps, o.Since):
		return "the step " + o.Since
	case o.Step != nil && !slices.Contains(c.steps, o.Step.Name):
		return "the step " + o.Step.Name
	case o.Event != nil && scenario.ParseRef(o.Event.Object).ClusterWide():
		return kind("event", "default")
	case o.Event != nil:
		return kind("event", o.Event.Namespace)
	case o.Pod != nil:
		return kind("pod", o.Pod.Namespace)
	case o.Object != nil:
		return kind(o.Object.Ref, o.Object.Namespace)
	case o.Journal != nil && !heard(func(l timeline.Listen) bool {
		return l.Source.Journal == o.Journal.Sidecar && (o.Journal.Sidecar != "" || l.Journal && is(o.Journal.Node, l.Source.Node))
	}):
		return "a journal"
	case o.Log != nil && !heard(func(l timeline.Listen) bool {
		ofPods := l.Source.Node != "" && slices.Contains(l.Namespaces, cmp.Or(o.Log.Namespace, c.namespace))
		return l.Source.Log == o.Log.Sidecar && (o.Log.Sidecar != "" || ofPods)
	}):
		return "a container's log"
	}
	return ""
}
