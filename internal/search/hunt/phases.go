package hunt

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Phase is some steps that act one after another, and all that happens until the next such.
type Phase struct {
	// From counts the steps before them, and To those up to their last.
	From, To int
	// Writes has those of the scenario's pods, in their order.
	Writes []Write
	// Changes has each state that an object took.
	Changes []Change
}

// Change is a new state of an object.
type Change struct {
	Kind, UID string
	// Leaving is set while a finalizer keeps it, and Gone once it is deleted.
	Leaving, Gone bool
}

func (c Change) isOf(resource string) bool { return scenario.ParseRef(resource).IsKind(c.Kind) }

func (o *observer) observePhase(e *timeline.Entry) {
	var phase *Phase
	if len(o.Phases) > 0 {
		phase = o.Phases[len(o.Phases)-1]
	}
	switch {
	case e.Step != nil && !e.Step.Ended && e.Step.Round == 0 && e.Step.Index < len(o.steps):
		at := e.Step.Index
		o.stirred = e.At
		switch {
		case !slices.ContainsFunc(scenario.WithInner(o.steps[at:at+1]), scenario.Step.Acts):
		case phase != nil && phase.To == at:
			phase.To++
		default:
			o.Phases = append(o.Phases, &Phase{From: at, To: at + 1})
		}
	case e.Request != nil:
		r := request{Request: *e.Request, phase: phase}
		isNew := !slices.ContainsFunc(o.requests, func(old request) bool {
			return old.Request == r.Request && old.phase == phase
		})
		if isNew && r.ClientNamespace != "" {
			r.pause, o.stirred = e.At-o.stirred, e.At
		}
		o.requests = append(o.requests, r)
	case e.Object != nil && phase != nil && e.Object.Kind != "Node":
		if e.Object.Kind == "Pod" {
			o.stirred = e.At // a settle step waits for pods by itself
		}
		var object metav1.PartialObjectMetadata
		_ = json.Unmarshal(e.Object.State, &object) // one that is deleted has none
		phase.Changes = append(phase.Changes, Change{
			Kind: e.Object.Kind, UID: e.Object.UID, Leaving: object.DeletionTimestamp != nil,
			Gone: e.Object.State == nil,
		})
	}
}

func (p *Phase) count(write Write) int {
	return len(slices.DeleteFunc(slices.Clone(p.Writes), func(other Write) bool { return other != write }))
}

// states counts the states that objects of a resource took, and those of the one that took most.
func (p *Phase) states(resource string) (all, most int) {
	each := map[string]int{}
	for _, change := range p.Changes {
		if change.isOf(resource) && !change.Gone {
			each[change.UID]++
			all, most = all+1, max(most, each[change.UID])
		}
	}
	return all, most
}

// toucher is the index of the last of its steps that acts on a resource, or -1.
func (p *Phase) toucher(s *scenario.Scenario, resource string) int {
	means := func(kind string) bool {
		return strings.EqualFold(kind, resource) || scenario.ParseRef(resource).IsKind(kind)
	}
	inManifest := func(m scenario.Manifest) bool { return means(m.Kind) }
	inSubject := func(subject scenario.Subject) bool { return means(subject.Ref.Kind) }
	for at := p.To - 1; at >= p.From; at-- {
		step := s.Steps[at]
		if slices.ContainsFunc(step.Manifests, inManifest) || slices.ContainsFunc(step.Subjects(), inSubject) {
			return at
		}
	}
	return -1
}

// settledAt counts the steps up to the settle step that follows it, or is 0 if other steps act first.
func (p *Phase) settledAt(s *scenario.Scenario) int {
	for at := p.To; at < len(s.Steps) && !s.Steps[at].Acts(); at++ {
		if s.Steps[at].Settle > 0 {
			return at + 1
		}
	}
	return 0
}
