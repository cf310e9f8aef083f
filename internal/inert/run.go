package inert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Run follows a timeline, and then says which lines depend on an object that nothing acted on.
type Run struct {
	scenario  *scenario.Scenario
	vars      scenario.Vars
	namespace string
	// states has the last of each object, and events one of each reason.
	states map[key]json.RawMessage
	events map[key][]timeline.Event
	gone   map[key]bool
	// gaveUp has the steps whose time ran out while they waited for something to be ready.
	gaveUp map[string]bool
	// objects is read from those when it is needed.
	objects []*object
}

// NewRun returns a Run that has seen nothing. vars are the run's variables.
func NewRun(s *scenario.Scenario, vars scenario.Vars) *Run {
	return &Run{
		scenario: s, vars: vars,
		states: map[key]json.RawMessage{}, events: map[key][]timeline.Event{}, gone: map[key]bool{},
		gaveUp: map[string]bool{},
	}
}

var timedOut = regexp.MustCompile(`deadline|timed out|not ready`)

// Observe takes the next entry.
func (r *Run) Observe(e *timeline.Entry) {
	switch {
	case e.Start != nil:
		r.namespace = e.Start.Namespace
	case e.Step != nil && e.Step.ExitCode != 0 && timedOut.MatchString(e.Step.Output):
		r.gaveUp[e.Step.Name] = true
	case e.Object != nil:
		r.objects = nil
		k := key{scenario.GroupOf(e.Object.APIVersion), e.Object.Kind, e.Object.Namespace, e.Object.Name}
		switch {
		case e.Object.State != nil:
			r.states[k] = e.Object.State
			delete(r.gone, k)
		case k.kind == "Pod": // there may be thousands, and any pod may go before it is placed
			delete(r.states, k)
			delete(r.events, k)
		default:
			r.gone[k] = true
		}
	case e.Event != nil:
		r.objects = nil
		k := key{scenario.GroupOf(e.Event.APIVersion), e.Event.Kind, e.Event.Namespace, e.Event.Name}
		if !slices.ContainsFunc(r.events[k],
			func(known timeline.Event) bool { return known.Reason == e.Event.Reason }) {
			r.events[k] = append(r.events[k], *e.Event)
		}
	}
}

// all lists the objects by name. Events alone tell enough of a claim, and of an autoscaler that lacks its metrics.
func (r *Run) all() []*object {
	if r.objects != nil {
		return r.objects
	}
	states := maps.Clone(r.states)
	for k, events := range r.events {
		if states[k] == nil && (k.kind == "PersistentVolumeClaim" || events[0].Reason == "FailedGetResourceMetric") {
			states[k] = nil
		}
	}
	for k, state := range states {
		o := newObject(k, state)
		o.events, o.gone = r.events[k], r.gone[k]
		r.objects = append(r.objects, o)
	}
	slices.SortFunc(r.objects, func(a, b *object) int {
		return cmp.Compare(a.String()+a.namespace, b.String()+b.namespace)
	})
	return r.objects
}

// Doubt says why it shows nothing that a line holds, or that it does not. It is empty if that is evidence.
func (r *Run) Doubt(line scenario.Observation, holds bool) string {
	var supply *supply
	questions := r.questionsOf(line, holds)
	for _, o := range r.all() {
		if !slices.ContainsFunc(kinds, func(k kind) bool { return k.picks(o.ref, o.kind) && k.idle(o) }) {
			continue
		}
		if supply == nil {
			supply = scenarioSupply(r.scenario)
		}
		k, inert := lacking(o, supply)
		if inert && slices.ContainsFunc(questions, func(q question) bool { return r.depends(q, o, k) }) {
			return fmt.Sprintf("line %d depends on %s, for which relapse saw no %s; "+
				"add one to the scenario, or ask about something else", line.Line, o, k.lacks)
		}
	}
	return ""
}

func (r *Run) depends(q question, o *object, k kind) bool {
	switch {
	case k.affects != nil && !o.gone && k.affects(r, o, q):
		return true
	case q.Source == scenario.Objects:
		return k.fills != nil && q.picks(o) && q.reads(k.fills)
	case q.Source != scenario.Events:
		return false
	case q.Ref.Kind == "":
		return slices.ContainsFunc(o.events, q.matchesWarning)
	}
	// An event that has come is evidence, unless it is a complaint about the lack. A Service has others besides.
	came := q.holds != q.line.Absent && !slices.ContainsFunc(o.events, q.matchesWarning)
	return q.picks(o) && !came && o.kind != "Pod" && (o.kind != "Service" || strings.Contains(q.text, "LoadBalancer"))
}
