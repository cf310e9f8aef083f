package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// A settle step whose name has one of these endings stands for the same point of the work as the one without it.
const (
	AgainSuffix = "-again"
	LaterSuffix = "-later"
)

// Conduct is what the controllers of a run had done at the end of each settle step that has a name.
type Conduct []*Checkpoint

// Checkpoint is one such moment.
type Checkpoint struct {
	Step string
	// Took is how long the step did, and Unsettled says why it gave up, if it did.
	Took      time.Duration
	Unsettled string
	// Faulted is set once a fault has been injected.
	Faulted bool

	// objects has the application's, with those of one generateName together. recorded names all that exist.
	objects  map[name][]*object
	recorded []name
	// made counts the objects that have had each name, and lost those that were there at a checkpoint and then went.
	made, lost map[name]int
	refs       map[name]scenario.Ref
	// crashes says how each workload that writes to the API has ended by itself.
	crashes map[name]string
	// missed is set if brief objects may have gone unrecorded.
	missed bool
}

// point is the name of the step of a clean run that it stands for.
func (c *Checkpoint) point() string {
	return strings.TrimSuffix(strings.TrimSuffix(c.Step, LaterSuffix), AgainSuffix)
}

// conductReader folds a timeline into a Conduct.
type conductReader struct {
	*reader
	conduct Conduct
	now     Checkpoint
	// settling is the settle step that is being taken, and since its start.
	settling string
	since    time.Duration
	// counted has the UIDs that are in made, and standing those that were there at a checkpoint.
	counted, standing map[string]name
	writers           map[name]bool
}

// ReadConduct folds the recording of a scenario, which must have its secrets still in it.
func ReadConduct(s *scenario.Scenario, recording judge.Recording) (Conduct, error) {
	r := &conductReader{
		reader: newReader(s), counted: map[string]name{}, standing: map[string]name{}, writers: map[name]bool{},
		now: Checkpoint{
			made: map[name]int{}, lost: map[name]int{}, refs: map[name]scenario.Ref{}, crashes: map[name]string{},
		},
	}
	err := recording(r.observe)
	return r.conduct, err
}

func (r *conductReader) observe(e *timeline.Entry) {
	switch {
	case e.Start != nil:
		r.own = e.Start.Namespace
	case e.Step != nil && !e.Step.Ended:
		r.step, r.settling, r.since = e.Step, "", e.At
		if e.Step.Round == 0 && r.probe.Steps[e.Step.Index].Settle > 0 {
			r.settling = e.Step.Name
		}
	case e.Step != nil && r.settling != "" && e.Step.Name == r.settling:
		r.checkpoint(e.At, e.Step.Output)
	case e.End != nil && r.settling != "" && e.End.UnmetStep > 0:
		r.checkpoint(e.At, strings.Join(e.End.Details, "\n"))
	case e.Fault != nil:
		r.now.Faulted = true
	case e.Gap != nil:
		r.now.missed = r.now.missed || e.Gap.Source.Kind != ""
	case e.Request != nil && e.Request.Verb != "watch":
		n, _ := r.nameOf("pod", strings.TrimPrefix(e.Request.Client, "pod/"), e.Request.ClientNamespace)
		r.writers[n] = true
	case e.Object != nil:
		r.observeState(*e.Object, e.At)
	}
}

func (r *conductReader) observeState(state timeline.Object, at time.Duration) {
	// A controller may make namespaces, or write into any. Those of earlier runs are on their way out.
	isOthers := state.Namespace != r.own && strings.HasPrefix(state.Namespace, "run-")
	if !isOthers && !slices.Contains(r.namespaces, state.Namespace) {
		r.namespaces = append(r.namespaces, state.Namespace)
	}
	r.observeObject(state, at)
	n, ours := r.nameOf(state.Kind, state.Name, state.Namespace)
	if stood, found := r.standing[state.UID]; found && state.State == nil && state.Kind != "Pod" {
		r.now.lost[stood]++
	}
	if !ours || state.State == nil {
		return
	}
	if state.Kind == "Pod" && crashOf(podOf(state)) != "" {
		r.now.crashes[n] = crashOf(podOf(state))
	}
	if _, known := r.counted[state.UID]; known {
		return
	}
	if parsed := r.parse(state); r.isApplications(n, parsed) {
		n.object = n.kind() + "/" + cmp.Or(parsed.namePattern(), parsed.GetName()) // with a stand-in for the namespace
		r.counted[state.UID], r.now.refs[n] = n, parsed.ref()
		r.now.made[n]++
	}
}

// isApplications leaves out what Kubernetes makes by itself, but for claims, and what only holds a lock.
func (r *conductReader) isApplications(n name, o *object) bool {
	managers := o.GetManagedFields()
	byKubernetes := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "kube") }
	switch {
	case n.kind() == "lease", o.GetAnnotations()["control-plane.alpha.kubernetes.io/leader"] != "":
		return false
	case slices.ContainsFunc(managers, ofApplication):
		return true
	case r.earlier[n], n.object == "serviceaccount/default":
		return false
	}
	byScenario := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == scenario.FieldManager }
	return n.kind() == "persistentvolumeclaim" || slices.ContainsFunc(managers, byScenario) ||
		!slices.ContainsFunc(managers, byKubernetes)
}

// crashedItself is true of a pod with a container that has failed, and was not killed.
const crashedItself = `self.status.containerStatuses.exists(c, [c.state, c.lastState].exists(s, ` +
	`has(s.terminated) && !(s.terminated.exitCode in [0, 137, 143])))`

func crashOf(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if end != nil && !slices.Contains([]int32{0, 137, 143}, end.ExitCode) && pod.DeletionTimestamp == nil {
			return fmt.Sprintf("its container %s exited with code %d", c.Name, end.ExitCode)
		}
	}
	return ""
}

func (r *conductReader) checkpoint(at time.Duration, unsettled string) {
	c := r.now
	c.Step, c.Took, c.Unsettled = r.settling, at-r.since, unsettled
	c.made, c.lost, c.recorded = maps.Clone(c.made), maps.Clone(c.lost), keysOf(r.states)
	c.objects, c.crashes = map[name][]*object{}, map[name]string{}
	for _, n := range c.recorded {
		state := r.states[n]
		if lasting, found := r.counted[state.UID]; found {
			c.objects[lasting], r.standing[state.UID] = append(c.objects[lasting], r.parse(state)), lasting
		}
	}
	for pod, how := range r.now.crashes {
		if r.writers[pod] {
			c.crashes[r.groups[pod]] = how
		}
	}
	r.conduct, r.settling = append(r.conduct, &c), ""
}
