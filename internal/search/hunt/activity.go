package hunt

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Activity is who acted in a clean run, and when.
type Activity struct {
	// Boundaries has how things stood after each step.
	Boundaries []Boundary
	// Moments has how they stood while the user's own command ran, if it did.
	Moments []Moment
	// Writes counts each sort of write.
	Writes map[Write]int
	// Nodes are those that ran the scenario's pods.
	Nodes []string
	Ready Readiness
	// Phases has what came of each run of steps that act.
	Phases []*Phase
	// Watches has the resources that each of the scenario's pods watches.
	Watches map[Target][]string
	// Written lists the resources, with their groups, that pods write.
	Written []string
	// Leaders has the pods that hold a lease.
	Leaders map[Target]bool
	// Pause is the longest time in which nothing happened, and after which a pod went on writing.
	Pause time.Duration
}

// Readiness lists, for the moment after each step, the namespaces that had pods and all of them ready or ended.
// The run's own is empty. For the last step, the moment is the end of the run.
type Readiness [][]string

// Boundary is the moment after a step.
type Boundary struct {
	// Restartable has the running pods that come back by themselves if they are killed.
	Restartable []Target
	// Fragile is set if a pod is running that would fail for good with its node.
	Fragile bool
}

// Target is a component, or pods as a fault names them. Namespace is empty for the run's own.
type Target struct{ Name, Namespace string }

// Write is a sort of request.
type Write struct {
	Client         Target
	Verb, Resource string
}

// resource leaves out the subresource.
func (w Write) resource() string {
	resource, _, _ := strings.Cut(w.Resource, "/")
	return resource
}

// unplanned are written all the time, or change nothing that a scenario could rest on.
var unplanned = strings.Fields("events leases serviceaccounts/token")

// resourceName is what a resource can be called. A client may ask for any path.
var resourceName = regexp.MustCompile(`^[a-z0-9][a-z0-9./-]*$`)

type observer struct {
	Activity
	own        string
	namespaces []string
	pods       map[string]*corev1.Pod
	// targets has the lasting name of each pod that was ever seen.
	targets  map[string]Target
	requests []request
	steps    []scenario.Step
	// begun is set from the first step on. Pods from before that are the cluster's own, and are in earlier.
	begun   bool
	earlier map[string]bool
	// stirred is when something last happened.
	stirred time.Duration
	// anywhere is set for a command, which makes namespaces of its own.
	anywhere bool
	moments  moments
}

// request is a write or a watch, with the phase that it came in and the pause before it.
type request struct {
	timeline.Request
	phase *Phase
	pause time.Duration
}

// Observe reads the recording of a clean run that has the writes.
func Observe(s *scenario.Scenario, recording judge.Recording) (Activity, error) {
	o := &observer{
		namespaces: s.KeptNamespaces(), pods: map[string]*corev1.Pod{}, targets: map[string]Target{}, steps: s.Steps,
		earlier: map[string]bool{}, anywhere: s.HasCommand(),
	}
	o.Writes, o.Watches, o.Leaders = map[Write]int{}, map[Target][]string{}, map[Target]bool{}
	err := recording(o.observe)
	// A pod may write before the recorder has seen it.
	for _, r := range o.requests {
		o.enter(r)
	}
	o.Nodes = slices.Compact(slices.Sorted(slices.Values(o.Nodes)))
	o.Written = slices.Compact(slices.Sorted(slices.Values(o.Written)))
	return o.Activity, err
}

func (o *observer) enter(r request) {
	client, isPod := o.targets[r.ClientNamespace+"/"+strings.TrimPrefix(r.Client, "pod/")]
	if !scenario.IsPods(r.Client) {
		client = Target{Name: r.Client}
	}
	write := Write{client, r.Verb, r.Resource}
	switch {
	case isPod && r.Resource == "leases" && r.Verb != "watch":
		o.Leaders[client] = true
	case !resourceName.MatchString(r.Resource) || slices.Contains(unplanned, r.Resource) ||
		strings.HasSuffix(r.Resource, "reviews"):
	case r.Verb == "watch":
		if isPod && !slices.Contains(o.Watches[client], r.Resource) {
			o.Watches[client] = append(o.Watches[client], r.Resource)
		}
	case isPod:
		o.Writes[write]++
		o.Written = append(o.Written, strings.TrimSuffix(write.resource()+"."+r.Group, "."))
		if r.phase != nil {
			r.phase.Writes = append(r.phase.Writes, write)
			o.Pause = max(o.Pause, r.pause)
		}
	case r.ClientNamespace == "" && o.ours(r.Namespace):
		o.Writes[write]++
	}
}

func (o *observer) ours(namespace string) bool {
	if o.anywhere && namespace != "" && !scenario.KeepsNamespace(namespace) {
		return true
	}
	return namespace == o.own || slices.Contains(o.namespaces, namespace)
}

func (o *observer) observe(e *timeline.Entry) {
	if o.anywhere {
		o.moments.observe(e, o.boundary)
	}
	o.begun = o.begun || e.Step != nil || e.Judging != nil
	o.observePhase(e)
	switch {
	case e.Start != nil:
		o.own = e.Start.Namespace
	case e.Exit != nil:
		o.Moments = o.moments.until(e.Exit.Ended)
	case e.Object != nil && e.Object.Kind == "Pod" && o.ours(e.Object.Namespace):
		o.observePod(e.Object)
	// A step ends where the next begins, which holds for one in the background too.
	case e.Judging != nil, e.Step != nil && !e.Step.Ended && e.Step.Round == 0 && e.Step.Index > 0:
		o.Boundaries, o.Ready = append(o.Boundaries, o.boundary()), append(o.Ready, o.ready())
	case e.End != nil && len(o.Ready) > 0:
		o.Ready[len(o.Ready)-1] = o.ready()
	}
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (o *observer) ready() []string {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	all, starting := sets.New[string](), sets.New[string]()
	for key, pod := range o.pods {
		all.Insert(o.targets[key].Namespace)
		if !hasEnded(pod) && !slices.ContainsFunc(pod.Status.Conditions, isReady) {
			starting.Insert(o.targets[key].Namespace)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), starting.Has)
}

func (o *observer) observePod(object *timeline.Object) {
	key, pod := object.Namespace+"/"+object.Name, &corev1.Pod{}
	if delete(o.pods, key); json.Unmarshal(object.State, pod) != nil {
		return // it has been deleted
	}
	owner := metav1.GetControllerOf(pod)
	if !o.begun || owner != nil && owner.Kind == "Node" || o.earlier[key] {
		o.earlier[key] = true
		return
	}
	target := Target{Name: "pod/" + pod.Name}
	if deployment, found := scenario.DeploymentOf(pod); found {
		target.Name = deployment
	} else if pod.GenerateName != "" && (owner == nil || owner.Kind != "StatefulSet") {
		target.Name = "pod/" + pod.GenerateName + "*"
	}
	if pod.Namespace != o.own {
		target.Namespace = pod.Namespace
	}
	o.pods[key], o.targets[key] = pod, target
	if pod.Spec.NodeName != "" {
		o.Nodes = append(o.Nodes, pod.Spec.NodeName)
	}
}

func (o *observer) boundary() (b Boundary) {
	for _, key := range slices.Sorted(maps.Keys(o.pods)) {
		switch pod := o.pods[key]; {
		case hasEnded(pod) || pod.DeletionTimestamp != nil:
		case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
			b.Fragile = true
		case pod.Status.Phase == corev1.PodRunning && !slices.Contains(b.Restartable, o.targets[key]):
			b.Restartable = append(b.Restartable, o.targets[key])
		}
	}
	return b
}
