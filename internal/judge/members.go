package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// members follows which objects a selector, or a workload's selector, picks. An event or a log line
// has only its object's name, and may arrive before that object's labels do, so it waits here until then.
type members struct {
	need    scenario.Need
	sources []sources
	// selector is nil until the workload has been seen.
	selector labels.Selector
	objects  map[string]*member
}

type member struct {
	uid    string
	labels labels.Set
	// known is set once its labels are, and picked once they have matched.
	known, picked bool
	held          hits
}

// hits counts sure matches, and those that may be.
type hits struct {
	count, unsure int
	first         *timeline.Entry
	// unsureWhy is about the first that may be.
	unsureWhy string
}

func (h *hits) add(more hits) {
	h.count, h.unsure = h.count+more.count, h.unsure+more.unsure
	h.first, h.unsureWhy = cmp.Or(h.first, more.first), cmp.Or(h.unsureWhy, more.unsureWhy)
}

// newMembers returns nil for a need that goes by names alone.
func newMembers(run *runState, need scenario.Need) (m *members, err error) {
	for _, labelled := range need.Labels() {
		m = cmp.Or(m, &members{need: need, objects: map[string]*member{}})
		m.sources = append(m.sources, newSources(run, labelled))
	}
	if m != nil && need.Owner.Kind == "" {
		m.selector, err = labels.Parse(need.Selector)
	}
	return m, err
}

func (m *members) named(name string) *member {
	m.objects[name] = cmp.Or(m.objects[name], &member{})
	return m.objects[name]
}

// admit returns the hits that count now. Those of an object that is not known to be picked are held.
func (m *members) admit(e *timeline.Entry, found hits) hits {
	if m == nil {
		return found
	}
	name := ""
	if e.Event != nil {
		name = e.Event.Name
	} else {
		name = e.Log.Pod
	}
	object := m.named(name)
	if object.picked {
		return found
	}
	object.held.add(found)
	return hits{}
}

// has says whether an object is known to be picked. All are, for a need that goes by names alone.
func (m *members) has(name string) bool {
	return m == nil || m.objects[name] != nil && m.objects[name].picked
}

func (m *members) hasPod(pod *object) bool { return pod == nil || m.has(pod.name) }

// observe returns the hits that an entry releases.
func (m *members) observe(e *timeline.Entry) (released hits) {
	if m == nil {
		return released
	}
	for i := range m.sources {
		m.sources[i].observe(e)
	}
	run, object := m.sources[0].run, e.Object
	if object == nil || object.State == nil || !run.inScope(m.need.Namespace, object.Namespace) {
		return released
	}
	switch {
	case m.need.Owner.Name == object.Name && m.need.Owner.Means(object.APIVersion, object.Kind):
		m.selector, _ = scenario.PodSelector(object.State) // one that cannot be read stays unknown
		for _, name := range slices.Sorted(maps.Keys(m.objects)) {
			released.add(m.pick(m.objects[name]))
		}
	case m.need.Ref.Means(object.APIVersion, object.Kind):
		view, one := run.viewPod(object.State), m.named(object.Name)
		if one.uid != "" && one.uid != view.Metadata.UID {
			*one = member{} // another object of that name
		}
		one.uid, one.labels = view.Metadata.UID, view.Metadata.Labels
		one.known = !run.masked || !strings.Contains(one.labels.String(), timeline.Mask)
		released = m.pick(one)
	}
	return released
}

func (m *members) pick(one *member) (released hits) {
	if one.uid != "" && m.selector != nil && m.selector.Matches(one.labels) {
		one.picked, released, one.held = true, one.held, hits{}
	}
	return released
}

// doubt says why a held hit may count after all, or is empty.
func (m *members) doubt() string {
	if m == nil {
		return ""
	}
	if m.selector == nil {
		return fmt.Sprintf("no %s/%s was recorded, so its pods are not known", m.need.Owner.Kind, m.need.Owner.Name)
	}
	var doubt string
	for name, one := range m.objects {
		if one.held.count+one.held.unsure == 0 {
			continue
		}
		if !one.known {
			doubt = max(doubt, fmt.Sprintf("the labels of %s/%s were not recorded", m.need.Ref.Kind, name))
		}
		doubt = cmp.Or(doubt, m.sources[0].doubt())
	}
	return doubt
}
