package behaviour

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Sighting is one line of text that a run showed: a step's output, a warning event, or a component's log line.
type Sighting struct {
	Text string
	Source
	// Complains is set unless it is the output of a step that ended well.
	Complains bool
}

// Source is where a line was seen.
type Source struct {
	Kind scenario.SourceKind
	// Step is set for a step's output.
	Step string
}

// Matching is the observation of a line from that source.
func (s Source) Matching(pattern string) scenario.Observation {
	switch s.Kind {
	case scenario.Events:
		return scenario.Observation{Event: &scenario.EventMatch{Type: corev1.EventTypeWarning, Message: pattern}}
	case scenario.NodeJournal:
		return scenario.Observation{Journal: &scenario.JournalMatch{Unit: "kubelet", Message: pattern}}
	case scenario.PodLogs:
		return scenario.Observation{Log: &scenario.LogMatch{Pod: "kube-*", Namespace: "kube-system", Message: pattern}}
	default:
		return scenario.Observation{Step: &scenario.StepMatch{Name: s.Step, Output: pattern}}
	}
}

// sightings keeps one of each line that differs in more than its numbers.
type sightings struct {
	all  []Sighting
	seen map[Sighting]bool
}

func (s *sightings) observe(e *timeline.Entry) {
	switch {
	case e.Step != nil && e.Step.Ended && e.Step.Name != "":
		complains := e.Step.ExitCode != 0 || strings.Contains(e.Step.Output, "Warning:")
		s.add(e.Step.Output, Source{scenario.StepEnds, e.Step.Name}, complains)
	case e.Event != nil && e.Event.Type == corev1.EventTypeWarning && e.Event.Kind != "Node":
		s.add(e.Event.Message, Source{Kind: scenario.Events}, true)
	case e.Journal != nil && e.Journal.Unit == "kubelet":
		s.add(e.Journal.Message, Source{Kind: scenario.NodeJournal}, true)
	case e.Log != nil && e.Log.Namespace == "kube-system":
		s.add(e.Log.Message, Source{Kind: scenario.PodLogs}, true)
	}
}

func (s *sightings) add(text string, source Source, complains bool) {
	const most = 20_000
	if s.seen == nil {
		s.seen = map[Sighting]bool{}
	}
	for line := range strings.Lines(strings.ToValidUTF8(text, "?")) {
		key := Sighting{Text: Mask(line), Source: source}
		if !s.seen[key] && len(s.all) < most {
			s.seen[key], s.all = true, append(s.all, Sighting{strings.TrimSpace(line), source, complains})
		}
	}
}
