package judge

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// world is every object that a recording has shown so far, those that are gone included.
type world struct {
	all []*object
	// present has those that exist.
	present map[objectKey]*object
	// latest is the one that the last object entry was about. It may be nil.
	latest *object
	// creating has the pods that Kubernetes is still busy with, and has reported no problem about.
	creating map[*object]bool
	// reported has the pods of which an event says that they are stuck.
	reported map[objectKey]bool
}

type objectKey struct{ group, kind, namespace, name string }

func podKey(namespace, name string) objectKey { return objectKey{"", "Pod", namespace, name} }

// object is one object, in the last state that was recorded.
type object struct {
	objectKey
	apiVersion string
	PodView
	// created is when a pod was last being created. left is when its deletion began, and ended when it
	// finished or went. Both are never until then.
	born, created, left, ended time.Duration
	// leftIn is when the step began after which it was deleted, and changedIn the same for the last change of its spec.
	leftIn, changedIn time.Duration
	// formerTemplates are those that a workload has had, oldest first.
	formerTemplates []formerTemplate
	// restarted is when a container of a pod was last seen to have been started again. restartedAt has that of each.
	restarted   time.Duration
	restartedAt map[string]time.Duration
	// killed is when a fault or a new image last set out to end its containers, and reported when a status last showed
	// an end.
	killed, reported time.Duration
	// turned is when a pod came, or last became ready or ceased to be, and firstReady when it first was.
	turned, firstReady time.Duration
	// selector is that of a Service.
	selector labels.Selector
	// ran has when each container of a pod was first known to have run, and started is when an event last said so.
	ran     map[string]time.Duration
	started time.Duration
	// hooked is set for a pod with a postStart hook.
	hooked bool
}

func (o *object) String() string { return strings.ToLower(o.kind) + "/" + o.name }

func (o *object) isPod() bool { return o.kind == "Pod" && o.group == "" }

// lives says whether it has neither ended nor begun to.
func (o *object) lives() bool { return min(o.left, o.ended) == never }

// shuttingDown says whether it is being deleted, and has not ended yet.
func (o *object) shuttingDown() bool { return o.left != never && o.ended == never }

func (o *object) selects(pod *object) bool {
	return o.selector != nil && o.selector.Matches(labels.Set(pod.Metadata.Labels))
}

func (o *object) shape() scenario.Shape {
	return scenario.Shape{
		Ref: scenario.Ref{Kind: strings.ToLower(o.kind), Group: o.group, Name: o.name}, Namespace: o.namespace,
		Labels: o.Metadata.Labels, Template: o.Spec.Template.Metadata.Labels,
	}
}

func newWorld() world {
	return world{present: map[objectKey]*object{}, creating: map[*object]bool{}, reported: map[objectKey]bool{}}
}

func (r *runState) observeWorld(e *timeline.Entry) {
	w := &r.world
	switch {
	case e.Object != nil:
		w.latest = w.take(e.Object, r.viewPod(e.Object.State), e.At, r.actedAt)
	case e.Event != nil && e.Event.Kind == "Pod":
		event := e.Event
		key := podKey(event.Namespace, event.Name)
		if pod := w.present[key]; pod != nil && event.Reason == "Started" {
			pod.started = e.At
		} else if event.Type == "Warning" && event.Reason != "FailedScheduling" && !event.FromLoad() {
			w.reported[key] = true
		}
		w.restage(w.present[key], e.At)
	case e.Log != nil:
		if pod := w.present[podKey(e.Log.Namespace, e.Log.Pod)]; pod != nil && pod.noteRan(e.Log.Container, e.At) {
			w.restage(pod, e.At)
			if e.At-pod.started < leastWork { // its first words say better than an event when its program began
				pod.started = e.At
			}
		}
	}
}

// settings are the kinds that have no generation, and change only when somebody writes them.
var settings = []string{"ConfigMap", "Secret", "Service"}

func (w *world) take(state *timeline.Object, view PodView, at, actedAt time.Duration) *object {
	key := objectKey{scenario.GroupOf(state.APIVersion), state.Kind, state.Namespace, state.Name}
	known := w.present[key]
	if known != nil && (state.State == nil || known.Metadata.UID != view.Metadata.UID) {
		if known.ended == never {
			known.leave(at, actedAt)
		}
		known.ended = min(known.ended, at)
		delete(w.present, key)
		delete(w.reported, key)
		w.restage(known, at)
		known = nil
	}
	if state.State == nil {
		return nil
	}
	if known == nil {
		known = &object{objectKey: key, apiVersion: state.APIVersion, born: at, left: never, ended: never}
		known.restartedAt, known.ran = map[string]time.Duration{}, map[string]time.Duration{}
		w.all, w.present[key] = append(w.all, known), known
	} else if view.Metadata.Generation > known.Metadata.Generation || slices.Contains(settings, known.kind) {
		known.changedIn = actedAt
		if !bytes.Equal(view.Spec.Template.Spec, known.Spec.Template.Spec) {
			known.formerTemplates = append(known.formerTemplates, formerTemplate{known.Spec.Template.Spec, actedAt})
		}
	}
	if known.losesAContainerTo(view) {
		known.killed = at
	}
	if known.born == at || known.Ready() != view.Ready() {
		known.turned = at
	}
	if known.firstReady == 0 && view.Ready() {
		known.firstReady = at
	}
	known.noteEnds(view, at)
	known.PodView = view
	if view.Metadata.DeletionTimestamp != "" {
		known.leave(at, actedAt)
	}
	if known.kind == "Service" {
		known.selector, _ = scenario.PodSelector(state.State) // one that cannot be read picks nothing
	}
	if known.isPod() {
		known.hooked = bytes.Contains(state.State, []byte(`"postStart"`))
		if view.finished() {
			known.ended = min(known.ended, at)
		}
		for _, container := range view.containers() {
			if container.hasRun() {
				known.noteRan(container.Name, at)
			}
		}
		w.restage(known, at)
	}
	return known
}

func (o *object) leave(at, actedAt time.Duration) {
	if o.left == never {
		o.left, o.leftIn = at, actedAt
	}
}

// noteEnds notes the containers that a new status shows to have ended.
func (o *object) noteEnds(next PodView, at time.Duration) {
	for _, container := range next.containers() {
		same := func(old containerStatus) bool {
			return old.Name == container.Name && old.RestartCount >= container.RestartCount
		}
		if container.RestartCount > 0 && !slices.ContainsFunc(o.containers(), same) {
			o.restarted, o.restartedAt[container.Name] = at, at
		}
	}
	if o.restarted == at || next.finished() || next.crashed() || o.Ready() && !next.Ready() {
		o.reported = at
	}
}

// lastStart is when the last of a pod's containers that has run first did. Init containers come before that.
func (o *object) lastStart() (at time.Duration) {
	for _, container := range o.Spec.Containers {
		at = max(at, o.ran[container.Name])
	}
	return at
}

// noteRan says whether that is news.
func (o *object) noteRan(container string, at time.Duration) bool {
	if _, known := o.ran[container]; known {
		return false
	}
	o.ran[container] = at
	return true
}

// restage notes whether a pod is still being created.
func (w *world) restage(pod *object, at time.Duration) {
	if pod == nil || !pod.isPod() {
		return
	}
	if w.creating[pod] {
		pod.created = at
	}
	stuck := pod.unschedulable() != "" || slices.ContainsFunc(pod.Waiting(), func(reason string) bool {
		return reason != "ContainerCreating" && reason != "PodInitializing"
	})
	// A busy kubelet may report a container many seconds after its start. A postStart hook keeps it from that too.
	runs := slices.ContainsFunc(pod.containers(), containerStatus.hasRun) ||
		pod.hooked && (pod.started > 0 || len(pod.ran) > 0)
	if pod.Status.Phase == "Pending" && !runs && !stuck && !w.reported[pod.objectKey] && pod.lives() {
		w.creating[pod] = true
	} else {
		delete(w.creating, pod)
	}
}

// ownPods lists the pods that exist in the run's namespaces.
func (r *runState) ownPods() (pods []*object) {
	for _, o := range r.world.all {
		if o.isPod() && r.world.present[o.objectKey] == o && r.owns(o) {
			pods = append(pods, o)
		}
	}
	return pods
}

func (r *runState) owns(o *object) bool { return !scenario.KeepsNamespace(o.namespace) }

// podsOf lists the pods of a Service or a workload that have neither ended nor begun to.
func (r *runState) podsOf(owner *object) []*object {
	return slices.DeleteFunc(r.ownPods(), func(pod *object) bool {
		return !pod.lives() || pod.namespace != owner.namespace ||
			!owner.selects(pod) && r.world.workloadOf(pod) != owner
	})
}

// podsFor lists those that an exec step names or selects.
func (r *runState) podsFor(exec scenario.Exec) []*object {
	subject, inPod := exec.Pod()
	if !inPod {
		return nil
	}
	picks, err := labels.Parse(r.vars.Expand(subject.Selector))
	return slices.DeleteFunc(r.ownPods(), func(pod *object) bool {
		picked := subject.Owner.Kind != "" && pod.belongsTo(subject.Owner) ||
			err == nil && !picks.Empty() && picks.Matches(labels.Set(pod.Metadata.Labels))
		named := subject.Owner.Kind == "" && r.vars.Expand(subject.Ref.Name) == pod.name
		meant := named || picked && pod.lives()
		return !meant || !r.inScope(subject.Namespace, pod.namespace)
	})
}

// countPods counts those that an exec step picks, unless they are a Deployment's and look alike.
func (r *runState) countPods(exec scenario.Exec) int {
	pods := r.podsFor(exec)
	differs := func(pod *object) bool {
		return !pod.twinOf(pods[0].PodView) || pod.Ready() != pods[0].Ready() || pod.restarts() != pods[0].restarts()
	}
	if subject, _ := exec.Pod(); subject.Owner.IsKind("Deployment") && !slices.ContainsFunc(pods, differs) {
		return 0
	}
	return len(pods)
}
