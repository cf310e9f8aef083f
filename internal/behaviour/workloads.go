package behaviour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/scenario"
)

// outcome is how a workload has fared, from the best to the worst.
type outcome int

const (
	// idle has no pod, and need not have one.
	idle outcome = iota
	completed
	ready
	// unfinished is a Job that has not ended, or an object that is not ready although none of its pods fails.
	unfinished
	// podless should have a pod.
	podless
	failing
)

type fate struct {
	outcome outcome
	// text describes it.
	text string
	// pod is one that fails, if that is why.
	pod *corev1.Pod
}

func worse(a, b fate) fate {
	if b.outcome > a.outcome {
		return b
	}
	return a
}

func (f fate) bad() bool { return f.outcome >= unfinished }

func (s *Behaviour) judgeWorkloads() map[name]fate {
	fates := map[name]fate{}
	for _, n := range namesOf(keysOf(s.pods), keysOf(s.ended), keysOf(s.objects)) {
		if f := s.fateOf(n); f.outcome != idle {
			fates[n] = f
		}
	}
	return fates
}

func describePod(pod *corev1.Pod) string { return "pod/" + pod.Name + " " + readiness.DescribePod(pod) }

func succeeded(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }

func (s *Behaviour) fateOf(n name) fate {
	pods, stored := s.pods[n], s.objects[n]
	if _, ran := s.answers[name{runOf + n.own(), n.namespace}]; ran && n.kind() == "cronjob" {
		return fate{} // that run speaks for it
	}
	if isBatch(n) {
		return batchFate(n, stored, s.allPods(n))
	} else if len(pods) == 0 {
		pods = s.ended[n]
	}
	unwell := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !readiness.WellPod(pod) })
	var own readiness.State
	if stored != nil && (stored.wantsPods() || !stored.ref().BuiltIn()) {
		own = readiness.Of(&stored.Unstructured)
	}
	switch {
	case unwell >= 0:
		return failedIn(pods[unwell])
	case len(pods) == 0 && stored != nil && stored.wantsPods() && !s.ownsPods(n):
		return fate{outcome: podless, text: noPod}
	case own.Level == readiness.NotReady:
		return fate{outcome: unfinished, text: "it " + own.Text}
	case own.Level == readiness.Ready, slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !succeeded(pod) }):
		return fate{outcome: ready, text: "ready"}
	case len(pods) > 0:
		return fate{outcome: completed, text: "completed"}
	}
	return fate{}
}

const noPod = "there is no pod"

func failedIn(pod *corev1.Pod) fate { return fate{failing, describePod(pod), pod} }

// batchFate goes by the Job itself where that was recorded, since a Job may need several pods, or try again.
func batchFate(n name, job *object, pods []*corev1.Pod) fate {
	var end readiness.Condition
	known := job != nil && n.kind() == "job"
	if known {
		end = job.jobEnd()
	}
	failed := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		_, restarts := restartsOf(pod)
		return !succeeded(pod) && (hasEnded(pod) || restarts > 0)
	})
	switch {
	case end.Type == "Complete", !known && slices.ContainsFunc(pods, succeeded):
		return fate{outcome: completed, text: "completed"}
	case failed >= 0:
		return failedIn(pods[failed])
	case end.Type == "Failed":
		return fate{outcome: failing, text: fmt.Sprintf("it has failed (%s: %s)", end.Reason, end.Message)}
	case n.kind() == "cronjob": // its Job may have begun a moment ago
	case len(pods) > 0:
		return fate{outcome: unfinished, text: "it has not ended; " + describePod(pods[len(pods)-1])}
	case known && job.wantsPods():
		return fate{outcome: podless, text: noPod}
	}
	return fate{}
}

func (o *object) wantsPods() bool {
	replicas, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
	nodes, _, _ := unstructured.NestedInt64(o.Object, "status", "desiredNumberScheduled")
	suspended, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend")
	return o.ref().BuiltIn() && (replicas+nodes > 0 || o.GetKind() == "Job" && !suspended)
}

// ownsPods is for a workload whose pods count under names of their own, as those of a StatefulSet do.
func (s *Behaviour) ownsPods(n name) bool {
	for group, pods := range s.pods {
		owner, stored := metav1.GetControllerOf(pods[0]), s.objects[n]
		if owner != nil && stored != nil && group != n && group.namespace == n.namespace &&
			owner.UID == stored.GetUID() {
			return true
		}
	}
	return false
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func restartsOf(pods ...*corev1.Pod) (most, sum int32) {
	for _, pod := range pods {
		for _, container := range containersOf(pod) {
			most, sum = max(most, container.RestartCount), sum+container.RestartCount
		}
	}
	return most, sum
}

func (c *comparison) workloads() {
	for _, n := range namesOf(keysOf(c.from.fates), keysOf(c.to.fates)) {
		from, to := c.from.fates[n], c.to.fates[n]
		// A CronJob's time may come in one run alone, and a missing object is a difference of its own.
		explained := n.kind() == "cronjob" || c.anyRejected || c.madeOnOneSide(n)
		switch {
		case from.outcome == unfinished && to.outcome == failing && n.kind() == "job":
			c.addFate(n, "not completed")
		case from.bad() && to.bad() && isBatch(n):
			c.Broken = append(c.Broken, fmt.Sprintf("%s does not complete: %s", n, to.text))
		case from.bad() && to.bad():
			c.Broken = append(c.Broken, fmt.Sprintf("%s does not become ready: %s", n, to.text))
			if from.pod != nil && to.pod != nil && from.pod.Status.Phase != to.pod.Status.Phase {
				c.hints = append(c.hints, c.fateSign(n))
			}
		case from.outcome == to.outcome, c.to.interim && (to.outcome == unfinished || isBatch(n)):
		case c.ownRelease() && !to.bad() && (to.outcome != idle || c.to.sent[n] == nil && c.from.sent[n] == nil):
		case to.outcome == idle && (explained || c.to.ownsPods(n)), to.outcome == podless && c.anyRejected:
		case from.outcome == idle && !to.bad() && (explained || c.from.ownsPods(n)):
		case from.outcome == completed:
			c.addFate(n, "not completed")
		case to.bad() || to.outcome == idle:
			c.addFate(n, "not ready")
		case to.outcome == completed:
			c.addFate(n, "now completed")
		default:
			c.addFate(n, "now ready")
		}
	}
}

func (c *comparison) addFate(n name, what string) {
	text := func(b *Behaviour) string {
		if stored := b.objects[n]; stored != nil && !stored.ref().BuiltIn() {
			return cmp.Or(b.fates[n].text, "it has no Ready condition")
		}
		return cmp.Or(b.fates[n].text, noPod)
	}
	d := c.add(n, what, "", text(c.from), text(c.to))
	d.failure, d.sign = c.from.fates[n].bad() || c.to.fates[n].bad(), c.fateSign(n)
}

// readyLine asks about a workload itself where that is recorded, and otherwise about its pods.
func (s *Behaviour) readyLine(n name) scenario.Observation {
	match := &scenario.ReadyMatch{Ref: podPattern(n), Namespace: n.namespace}
	switch stored := s.objects[n]; {
	case stored == nil:
	case stored.ref().BuiltIn() && n.kind() != "cronjob":
		match.Ref = n.object
	case len(s.pods[n]) == 0:
		match.Ref = stored.calledBy(n)
	}
	// A Job may be deleted as soon as it has completed.
	return scenario.Observation{Ready: match, Ever: n.kind() == "job"}
}

func inPhase(group name, phase corev1.PodPhase) scenario.Observation {
	pods := strings.TrimPrefix(podPattern(group), "pod/")
	return scenario.Observation{Pod: &scenario.PodMatch{Name: pods, Namespace: group.namespace, Phase: string(phase)}}
}

// fateSign shows a workload's fate on `to`, or is nil.
func (c *comparison) fateSign(n name) *sign {
	from, to, isReady := c.from.fates[n], c.to.fates[n], c.to.readyLine(n)
	switch {
	case to.outcome == idle:
		return nil
	case to.pod != nil && n.kind() != "job": // a Job may try again
		shown := inPhase(n, to.pod.Status.Phase)
		if to.pod.Status.Phase == corev1.PodRunning {
			shown.Pod.Ready = new(false)
		}
		return &sign{shown: shown, opposite: &isReady, passing: true}
	case to.bad():
		return &sign{shown: not(isReady), opposite: &isReady, passing: true}
	case to.outcome == completed && n.kind() != "job":
		return &sign{shown: inPhase(n, corev1.PodSucceeded), good: true}
	case from.outcome == completed:
		return &sign{shown: inPhase(n, corev1.PodRunning), passing: true}
	}
	return &sign{shown: isReady, good: true, passing: n.kind() != "job" && (c.from.wasReady[n] || from.pod == nil)}
}
