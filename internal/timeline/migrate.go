package timeline

import "fmt"

// Migrate returns a function that takes the entries of a timeline of any version, in order, and passes those of the
// present version to visit. Nothing else knows the earlier ones.
func Migrate(visit func(*Entry)) func(*Entry) {
	next := visit
	return func(e *Entry) {
		if e.Start != nil && e.Start.Version == 1 {
			next = newVersion1(visit).take
		}
		next(e)
	}
}

// version1 makes version 2 of it. Two releases wrote version 1, and the first of them named no API versions.
type version1 struct {
	visit func(*Entry)
	// bareEvents is set if the events are the first release's, which marked no series.
	bareEvents bool
	// unscheduled counts the scheduler's events about each pod.
	unscheduled map[objectName]int
	// apiVersions has that of each object's last state, for its deletion.
	apiVersions map[objectName]string
	// faults has the text of each API fault, whose ID is its place from 1 on. hits counts the requests that name one.
	faults []string
	hits   map[string]int
}

type objectName struct{ kind, namespace, name string }

func newVersion1(visit func(*Entry)) *version1 {
	return &version1{
		visit: visit, unscheduled: map[objectName]int{}, apiVersions: map[objectName]string{}, hits: map[string]int{},
	}
}

func (v *version1) take(e *Entry) {
	var struck string
	switch {
	case e.Start != nil:
		e.Start.Version, e.Start.Hasty = 2, true
	case e.Listen != nil && e.Listen.Source.Kind != "" && e.Listen.Source.APIVersion == "":
		e.Listen.Trimmed = true
		v.bareEvents = true
	case e.Object != nil && e.Object.APIVersion == "":
		v.identify(e.Object)
	case e.Event != nil && e.Event.Reason == "FailedScheduling" && v.bareEvents:
		pod := objectName{e.Event.Kind, e.Event.Namespace, e.Event.Name}
		v.unscheduled[pod] += e.Event.Times
		e.Event.Series = v.unscheduled[pod] > 1
	case e.Fault != nil && e.Fault.AwaitsRequest && !e.Fault.Undone:
		v.faults = append(v.faults, e.Fault.Text)
		e.Fault.ID, struck = len(v.faults), e.Fault.Text
	case e.Request != nil && e.Request.Fault != "":
		struck = e.Request.Fault
		v.hits[struck]++
	}
	at := e.At
	v.visit(e)
	for i, text := range v.faults {
		if text == struck {
			v.visit(&Entry{At: at, Effect: v.effect(i+1, text)})
		}
	}
}

// identify copies what the first release had only in an object's state.
func (v *version1) identify(o *Object) {
	var state struct {
		APIVersion string `json:"apiVersion"`
		Metadata   struct {
			UID string `json:"uid"`
		} `json:"metadata"`
	}
	name := objectName{o.Kind, o.Namespace, o.Name}
	if Decode(o.State, &state) == nil {
		v.apiVersions[name] = state.APIVersion
	}
	o.APIVersion, o.UID = v.apiVersions[name], state.Metadata.UID
}

// effect is the witness of an API fault, which version 1 has only as the requests that name it.
func (v *version1) effect(id int, fault string) *Effect {
	if hits := v.hits[fault]; hits > 0 {
		return &Effect{ID: id, Fault: fault, Met: hits, Text: fmt.Sprintf("hit %d of its client's requests", hits)}
	}
	return &Effect{ID: id, Fault: fault, Text: "matched no request", Advice: "check its client, verb and resource"}
}
