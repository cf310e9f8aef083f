package judge

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// readySettle is how long pods must stay ready. With no readiness probe, a container is ready until it crashes.
const readySettle = 3 * time.Second

// settleOf is how long a line with no `for` must have been true before it holds.
func settleOf(o scenario.Observation) time.Duration {
	kinds := []string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}
	if o.Ready != nil && !o.Ever && slices.ContainsFunc(kinds, o.Need().Ref.IsKind) {
		return readySettle
	}
	return 0
}

// ready is states that, without `count` or `absent`, asks for all of the objects that it picks.
type ready struct {
	*states
	// silent has, by UID, the objects whose status does not say whether they are ready.
	silent map[string]bool
}

func newReady(c claim, o scenario.Observation) (matcher, error) {
	m := &ready{silent: map[string]bool{}}
	var err error
	m.states, err = newStates(c, o, m.test)
	return m, err
}

func (m *ready) test(state, _ json.RawMessage) finding {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(state); err != nil {
		return maybef("cannot be read: %v", err)
	}
	if m.run.masked {
		if status, _ := json.Marshal(object.Object["status"]); bytes.Contains(status, []byte(timeline.Mask)) {
			return maybef("had a secret taken out of its status")
		}
	}
	found := readiness.Of(&object)
	m.silent[string(object.GetUID())] = found.Level == readiness.Silent
	if found.Level == readiness.Ready {
		return finding{yes, found.Text}
	}
	return finding{no, found.Text}
}

// holdout is the first object that keeps all from being ready. With `ever`, it has never been so.
func (m *ready) holdout() (first objectState, found bool) {
	if m.Count > 0 || m.Absent || !m.states.recorded() {
		return first, false
	}
	for name, object := range m.present {
		if m.Ever && m.counting {
			object.truth = m.counted.findings[name+" "+object.uid].truth
		}
		if picked := object.text != ""; picked && object.truth != yes && (!found || object.text < first.text) {
			first, found = object, true
		}
	}
	return first, found
}

func (m *ready) recorded() bool {
	_, held := m.holdout()
	return m.states.recorded() && !held
}

func (m *ready) truth() (truth, string) {
	known, doubt := m.states.truth()
	if object, held := m.holdout(); held && known == yes {
		return object.truth, object.text
	}
	return known, doubt
}

func (m *ready) nearest() string {
	if object, held := m.holdout(); held {
		return object.text
	}
	return m.states.nearest()
}

// covers takes an object whose status says nothing for no evidence, unless another that is needed is known not to be ready.
func (m *ready) covers(now time.Duration) coverage {
	cover := m.states.covers(now)
	var silent string
	for _, name := range slices.Sorted(maps.Keys(m.present)) {
		switch object := m.present[name]; {
		case object.text == "" || object.truth != no:
		case m.silent[object.uid]:
			silent = object.text
		case m.Count == 0 && !m.Absent:
			return cover
		}
	}
	if silent != "" {
		cover.blind = silent + ", so it is not known whether it is ready; ask about its status with `object` and `cel`"
	}
	return cover
}
