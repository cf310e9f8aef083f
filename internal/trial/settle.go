package trial

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// clusterLag is how long the cluster may take over its own part: to show that a container was killed, to let a lease
// run out, to empty a namespace, or to have the garbage collector learn of a new kind.
const clusterLag = 40 * time.Second

func (t *Trial) settle(ctx context.Context, quiet, limit time.Duration) (*judge.Unmet, error) {
	s := newSettling(quiet, limit, t.config.Scenario.Stretch(clusterLag))
	settled, err := t.follow(ctx, s, nil)
	if settled || err != nil {
		return nil, err
	}
	return &judge.Unmet{Details: s.reasons(), Unknown: len(s.gaps) > 0}, nil
}

// settling is the observer of a settle step, which is the last that has begun.
type settling struct {
	quiet, limit, clusterLag time.Duration
	// began is the step's start, counted when its limit began to count, and stirred when something last happened.
	began, counted, stirred time.Duration
	// changes counts those of each object since began.
	changes map[string]int
	writes  map[timeline.Request]bool

	// timed has the faults whose `for` has not passed.
	timed      map[int]bool
	recovering bool
	gaps       map[timeline.Source]bool
	// killed is when a pod last was, until a status has shown that.
	killed time.Duration
	// pods has those that came with the steps, and earlier the UIDs of the others.
	pods    map[string]*corev1.Pod
	earlier map[string]bool
	// leaders has the pods that write a lease, and deposed when one has restarted, by its namespace.
	leaders map[string]bool
	deposed map[string]time.Duration
	// owners has those of each object that is not being deleted, and gone the UIDs of what is.
	owners map[string][]metav1.OwnerReference
	gone   map[string]bool
	// emptying has the namespaces that are being deleted, and when each last changed.
	emptying map[string]time.Duration
}

func newSettling(quiet, limit, clusterLag time.Duration) *settling {
	return &settling{
		quiet: quiet, limit: limit, clusterLag: clusterLag, changes: map[string]int{},
		writes: map[timeline.Request]bool{}, timed: map[int]bool{}, gaps: map[timeline.Source]bool{},
		pods: map[string]*corev1.Pod{}, earlier: map[string]bool{}, leaders: map[string]bool{},
		deposed: map[string]time.Duration{}, owners: map[string][]metav1.OwnerReference{}, gone: map[string]bool{},
		emptying: map[string]time.Duration{},
	}
}

func (s *settling) Observe(e *timeline.Entry) {
	if s.excused(e.At) {
		s.counted = e.At
	}
	switch {
	case e.Step != nil && !e.Step.Ended:
		s.began, s.counted, s.stirred = e.At, e.At, e.At
		clear(s.changes)
		clear(s.writes)
	case e.Fault != nil:
		s.observeFault(e.Fault, e.At)
	case e.Effect != nil && e.Effect.Over:
		delete(s.timed, e.Effect.ID)
	case e.Recovery != nil:
		s.recovering = !e.Recovery.Over
	case e.Gap != nil && e.Gap.Source.Kind != "":
		if s.gaps[e.Gap.Source], s.stirred = true, e.At; e.Gap.Closed {
			delete(s.gaps, e.Gap.Source)
		}
	case e.Slow != nil:
		lost := func(since time.Duration) time.Duration {
			return time.Duration(float64(e.At-max(since, e.Slow.From)) * (1 - 1/e.Slow.Factor))
		}
		s.stirred, s.counted = s.stirred+lost(s.stirred), s.counted+lost(s.counted)
	case e.Request != nil:
		s.observeRequest(*e.Request, e.At)
	case e.Object != nil:
		s.observeObject(e.Object, e.At)
	}
}

func (s *settling) observeFault(f *timeline.Fault, at time.Duration) {
	s.stirred = at
	if target, kills := strings.CutPrefix(f.Text, "kill "); kills && scenario.IsPods(target) {
		s.killed = at
	}
	if delete(s.timed, f.ID); f.Timed {
		s.timed[f.ID] = true
	}
}

// observeRequest counts a write once. If it goes on to change something, the object shows that.
func (s *settling) observeRequest(r timeline.Request, at time.Duration) {
	switch {
	case r.ClientNamespace == "", r.Resource == "events", strings.HasSuffix(r.Resource, "reviews"):
	case r.Resource == "leases" && r.Verb != "watch":
		if s.deposed[r.ClientNamespace] > 0 {
			s.stirred = at
		}
		s.leaders[r.ClientNamespace+"/"+r.Client] = true
		delete(s.deposed, r.ClientNamespace)
	case !s.writes[r]:
		s.writes[r], s.stirred = true, at
	}
}

func (s *settling) observeObject(o *timeline.Object, at time.Duration) {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(o.State, &object) // one that is deleted has none
	owner := metav1.GetControllerOf(&object)
	if o.Kind == "Pod" && (s.began == 0 || owner != nil && owner.Kind == "Node") {
		s.earlier[o.UID] = true
	}
	if s.earlier[o.UID] || slices.Contains([]string{"Node", "Lease", "Event"}, o.Kind) ||
		object.Annotations["control-plane.alpha.kubernetes.io/leader"] != "" {
		return
	}
	s.changes[strings.ToLower(o.Kind)+"/"+o.Name]++
	s.stirred, s.gone[o.UID] = at, o.State == nil
	if delete(s.owners, o.UID); len(object.OwnerReferences) > 0 && object.DeletionTimestamp == nil {
		s.owners[o.UID] = object.OwnerReferences
	}
	if delete(s.emptying, o.UID); o.Kind == "Namespace" && object.DeletionTimestamp != nil && s.began > 0 {
		s.emptying[o.UID] = at
	}
	if o.Kind == "Pod" {
		s.observePod(o, at)
	}
}

func (s *settling) observePod(o *timeline.Object, at time.Duration) {
	before, pod := s.pods[o.UID], &corev1.Pod{}
	isOver := json.Unmarshal(o.State, pod) != nil || pod.Status.Phase == corev1.PodSucceeded ||
		pod.Status.Phase == corev1.PodFailed
	restarted := before != nil && restartsOf(pod) > restartsOf(before)
	if restarted || isOver {
		s.killed = 0
	}
	// It is ready long before the lease that it held has run out.
	if restarted && s.leaders[o.Namespace+"/pod/"+o.Name] {
		s.deposed[o.Namespace] = at
	}
	if s.pods[o.UID] = pod; isOver {
		delete(s.pods, o.UID)
	}
}

func restartsOf(pod *corev1.Pod) (count int32) {
	for _, container := range pod.Status.ContainerStatuses {
		count += container.RestartCount
	}
	return count
}

// excused says whether the time is not the application's to answer for.
func (s *settling) excused(now time.Duration) bool {
	recent := func(at time.Duration) bool { return at > 0 && now-at < s.clusterLag }
	lags := slices.AppendSeq(slices.Collect(maps.Values(s.deposed)), maps.Values(s.emptying))
	if len(s.timed) > 0 || s.recovering || recent(s.killed) || slices.ContainsFunc(lags, recent) {
		return true
	}
	exists := func(owner metav1.OwnerReference) bool { return !s.gone[string(owner.UID)] }
	for _, owners := range s.owners {
		if !slices.ContainsFunc(owners, exists) {
			return recent(s.began)
		}
	}
	return false
}

// awaited lists what must happen before quiet can mean that all is done.
func (s *settling) awaited() (lines []string) {
	for _, pod := range s.pods {
		if !readiness.WellPod(pod) || ofJob(pod) {
			lines = append(lines, "pod/"+pod.Name+" "+readiness.DescribePod(pod))
		}
	}
	for source := range s.gaps {
		lines = append(lines, "the recorder has lost "+source.String())
	}
	slices.Sort(lines)
	return lines
}

func ofJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "Job"
}

func (s *settling) Settled(now time.Duration) bool {
	return now-s.stirred >= s.quiet && !s.excused(now) && len(s.awaited()) == 0
}

// Expired lets a quiet time that has begun run to its end.
func (s *settling) Expired(now time.Duration) bool {
	if s.excused(now) {
		s.counted = now
	}
	return now-s.counted >= s.limit && (s.stirred-s.counted >= s.limit || len(s.awaited()) > 0)
}

func (s *settling) reasons() []string {
	if awaited := s.awaited(); len(awaited) > 0 {
		return awaited
	}
	if len(s.changes) == 0 {
		return []string{"a pod keeps making new requests"}
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(s.changes)), func(a, b string) int {
		return cmp.Compare(s.changes[a], s.changes[b])
	})
	return []string{fmt.Sprintf("objects keep changing, and %s most: %d times", busiest, s.changes[busiest])}
}
