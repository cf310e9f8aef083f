package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// states tracks which pods or objects are, or ever were, as a line describes them.
type states struct {
	scenario.Observation
	run       *runState
	ref       scenario.Ref
	namespace string
	selector  labels.Selector
	condition *condition

	// matching has a quote for each object that counts; previous has the last state of each.
	matching map[string]string
	previous map[string]json.RawMessage
	// early has the objects that match until the step named by since begins, and so count from then.
	early   map[string]string
	latest  string
	problem error
}

func newStates(run *runState, o scenario.Observation) (*states, error) {
	m := &states{Observation: o, run: run, matching: map[string]string{}, previous: map[string]json.RawMessage{}, early: map[string]string{}}
	var selector string
	if o.Pod != nil {
		m.ref, m.namespace, selector = scenario.Ref{Kind: "pod", Name: o.Pod.Name}, o.Pod.Namespace, o.Pod.Selector
	} else {
		m.ref, m.namespace, selector = scenario.ParseRef(o.Object.Ref), o.Object.Namespace, o.Object.Selector
	}
	var err error
	if m.selector, err = labels.Parse(selector); err == nil && o.Object != nil && o.Object.CEL != "" {
		m.condition, err = newCondition(o.Object.CEL, o.Ever)
	}
	return m, err
}

func (m *states) observe(e *timeline.Entry) {
	if len(m.early) > 0 && m.run.counts(m.Since) {
		maps.Copy(m.matching, m.early)
		clear(m.early)
	}
	object := e.Object
	if object == nil || !m.ref.Matches(object.Kind, object.Name) || !m.run.inScope(m.namespace, object.Namespace) {
		return
	}
	name := strings.ToLower(object.Kind) + "/" + object.Name
	old := m.previous[name]
	if delete(m.early, name); !m.Ever {
		delete(m.matching, name)
	}
	if object.State == nil {
		delete(m.previous, name)
		m.latest = name + " was deleted"
		return
	}
	if m.Ever && m.condition != nil {
		m.previous[name] = object.State
	}
	view := ViewPod(object.State)
	if !m.selector.Matches(labels.Set(view.Metadata.Labels)) {
		return
	}
	matched, description := true, "exists"
	if m.Pod != nil {
		matched, description = view.matches(m.Pod), view.String()
	} else if m.condition != nil {
		var err error
		if matched, description, err = m.condition.evaluate(object.State, old); err != nil {
			m.problem = fmt.Errorf("the expression fails on %s: %w", name, err)
		}
	}
	m.latest = name + " " + description
	if _, known := m.matching[name]; matched && !known && m.run.counts(m.Since) {
		m.matching[name] = m.latest
	} else if matched && !known && (m.condition == nil || !strings.Contains(m.condition.text, "oldSelf")) {
		m.early[name] = m.latest
	}
}

func (m *states) holds() bool { return len(m.matching) >= max(1, m.Count) }

func (m *states) quote() string {
	quotes := slices.Sorted(maps.Values(m.matching))
	text := strings.Join(quotes[:min(3, len(quotes))], "; ")
	if len(quotes) > 3 {
		text += fmt.Sprintf("; and %d more", len(quotes)-3)
	}
	if m.Ever {
		return "at some point, " + text
	}
	return text
}

func (m *states) nearest() string {
	if len(m.matching) > 0 {
		return fmt.Sprintf("only %d of %d: %s", len(m.matching), m.Count, m.quote())
	}
	return cmp.Or(m.latest, "no such "+m.ref.Kind+" was recorded")
}

func (m *states) reads(source timeline.Source) bool { return m.ref.IsKind(source.Kind) }

func (m *states) memory() memory {
	if m.Ever {
		return lossy
	}
	return present
}

func (m *states) err() error { return m.problem }

// PodView is what a selector and a pod line read.
type PodView struct {
	Metadata struct{ Labels map[string]string }
	Status   struct {
		Phase, Reason                            string
		Conditions                               []struct{ Type, Status string }
		InitContainerStatuses, ContainerStatuses []struct {
			State struct{ Waiting struct{ Reason string } }
		}
	}
}

// ViewPod reads a state. Another kind fills in the fields that it has in common with a pod, and a deleted object none.
func ViewPod(state json.RawMessage) (view PodView) {
	_ = json.Unmarshal(state, &view)
	return view
}

// Ready is the pod's Ready condition.
func (v PodView) Ready() bool {
	return slices.Contains(v.Status.Conditions, struct{ Type, Status string }{"Ready", "True"})
}

// Waiting lists the reasons for which its containers wait.
func (v PodView) Waiting() []string {
	var reasons []string
	for _, container := range slices.Concat(v.Status.InitContainerStatuses, v.Status.ContainerStatuses) {
		if reason := container.State.Waiting.Reason; reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (v PodView) matches(want *scenario.PodMatch) bool {
	return is(want.Phase, v.Status.Phase) && (want.Ready == nil || *want.Ready == v.Ready()) &&
		(want.Waiting == "" || slices.Contains(v.Waiting(), want.Waiting))
}

func (v PodView) String() string {
	details := v.Waiting()
	if v.Status.Reason != "" {
		details = append(details, v.Status.Reason)
	}
	if v.Ready() {
		details = append(details, "ready")
	} else if v.Status.Phase == "Running" {
		details = append(details, "not ready")
	}
	return strings.TrimSuffix(fmt.Sprintf("is %s (%s)", v.Status.Phase, strings.Join(details, ", ")), " ()")
}
