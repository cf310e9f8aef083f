package compare

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/trial/workload"
)

// outcome is how a workload has fared, from the best to the worst.
type outcome int

const (
	// idle has no pod, and need not have one.
	idle outcome = iota
	completed
	ready
	// unfinished is a Job that has not ended.
	unfinished
	// podless should have a pod.
	podless
	failing
)

type fate struct {
	outcome outcome
	// text describes it.
	text string
}

func worse(a, b fate) fate {
	if b.outcome > a.outcome {
		return b
	}
	return a
}

func (f fate) bad() bool { return f.outcome >= unfinished }

func (s *side) judgeWorkloads() map[name]fate {
	fates := map[name]fate{}
	for _, n := range namesOf(keysOf(s.pods), keysOf(s.ended), keysOf(s.objects)) {
		if f := s.fateOf(n); f.outcome != idle {
			fates[n] = f
		}
	}
	return fates
}

func describePod(pod *corev1.Pod) string { return "pod/" + pod.Name + " " + workload.Describe(pod) }

func succeeded(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }

func (s *side) fateOf(n name) fate {
	pods, stored := s.pods[n], s.objects[n]
	if isBatch := n.kind() == "job" || n.kind() == "cronjob"; isBatch || len(pods) == 0 {
		if pods = slices.Concat(pods, s.ended[n]); isBatch {
			return batchFate(n, stored, pods)
		}
	}
	unwell := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !kube.Well(pod) })
	switch {
	case unwell >= 0:
		return fate{failing, describePod(pods[unwell])}
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !succeeded(pod) }):
		return fate{ready, "ready"}
	case len(pods) > 0:
		return fate{completed, "completed"}
	case stored != nil && stored.wantsPods() && !s.ownsPods(n):
		return fate{podless, "there is no pod"}
	}
	return fate{}
}

// batchFate goes by the Job itself where that was recorded, since a Job may need several pods, or try again.
func batchFate(n name, job *object, pods []*corev1.Pod) fate {
	var end kube.Condition
	known := job != nil && n.kind() == "job"
	if known {
		end = job.jobEnd()
	}
	failed := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		_, restarts := restartsOf([]*corev1.Pod{pod})
		return !succeeded(pod) && (hasEnded(pod) || restarts > 0)
	})
	switch {
	case end.Type == "Complete", !known && slices.ContainsFunc(pods, succeeded):
		return fate{completed, "completed"}
	case failed >= 0:
		return fate{failing, describePod(pods[failed])}
	case end.Type == "Failed":
		return fate{failing, fmt.Sprintf("it has failed (%s: %s)", end.Reason, end.Message)}
	case n.kind() == "cronjob": // its Job may have begun a moment ago
	case len(pods) > 0:
		return fate{unfinished, "it has not ended; " + describePod(pods[len(pods)-1])}
	case known && job.wantsPods():
		return fate{podless, "there is no pod"}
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
func (s *side) ownsPods(n name) bool {
	for group, pods := range s.pods {
		owner, stored := metav1.GetControllerOf(pods[0]), s.objects[n]
		if owner != nil && stored != nil && group != n && group.namespace == n.namespace && owner.UID == stored.GetUID() {
			return true
		}
	}
	return false
}

func restartsOf(pods []*corev1.Pod) (most, sum int32) {
	for _, pod := range pods {
		for _, container := range kube.Containers(pod) {
			most, sum = max(most, container.RestartCount), sum+container.RestartCount
		}
	}
	return most, sum
}

// notReady is true of a pod that is neither ready nor done.
const notReady = `self.status.phase != "Succeeded" && ` +
	`!(has(self.status.conditions) && self.status.conditions.exists(c, c.type == "Ready" && c.status == "True"))`

func objectLine(ref string, n name, cel string) string {
	return fmt.Sprintf("object: {ref: %q%s, cel: %q}", ref, draft.In(n.namespace), cel)
}

func podLine(group name, cel string) string { return objectLine(podPattern(group), group, cel) }

func (c *comparison) workloads() {
	for _, n := range namesOf(keysOf(c.from.fates), keysOf(c.to.fates)) {
		from, to := c.from.fates[n], c.to.fates[n]
		// A CronJob's time may come in one run alone, and a missing object is a difference of its own.
		explained := n.kind() == "cronjob" || c.anyRejected || c.madeOnOneSide(n)
		switch {
		case from.bad() && to.bad() && (n.kind() == "job" || n.kind() == "cronjob"):
			c.Broken = append(c.Broken, fmt.Sprintf("%s does not complete: %s", n, to.text))
		case from.bad() && to.bad():
			c.Broken = append(c.Broken, fmt.Sprintf("%s does not become ready: %s", n, to.text))
		case from.outcome == to.outcome:
		case to.outcome == idle && (explained || c.to.ownsPods(n)), to.outcome == podless && c.anyRejected:
		case from.outcome == idle && !to.bad() && (explained || c.from.ownsPods(n)):
		case from.outcome == completed:
			c.addFailure(n, "not completed", from, to).observation = c.incomplete(n)
		case to.outcome == failing:
			c.addFailure(n, "not ready", from, to).observation = podLine(n, notReady)
		case to.bad() || to.outcome == idle:
			c.addFailure(n, "not ready", from, to)
		case to.outcome == completed:
			c.addFailure(n, "now completed", from, to)
		default:
			c.addFailure(n, "now ready", from, to)
		}
	}
}

func (c *comparison) addFailure(n name, what string, from, to fate) *Difference {
	text := func(f fate) string {
		if f.outcome == idle {
			return "there is no pod"
		}
		return f.text
	}
	d := c.add(n, what, "", text(from), text(to))
	d.failure = from.bad() || to.bad()
	return d
}

func (c *comparison) incomplete(n name) string {
	if job := c.to.objects[n]; job != nil && n.kind() == "job" {
		return objectLine(n.object, n, `!(has(self.status.conditions) && `+
			`self.status.conditions.exists(c, c.type == "Complete" && c.status == "True"))`)
	}
	if len(c.to.pods[n]) == 0 {
		return ""
	}
	return podLine(n, `self.status.phase != "Succeeded"`)
}

func (c *comparison) replacements() {
	for _, n := range keysOf(c.from.pods) {
		gone := slices.DeleteFunc(slices.Clone(c.from.pods[n]), func(old *corev1.Pod) bool {
			stays := func(now *corev1.Pod) bool { return now.UID == old.UID && now.DeletionTimestamp == nil }
			return old.DeletionTimestamp != nil || hasEnded(old) || slices.ContainsFunc(c.to.pods[n], stays)
		})
		if !c.upgrade || len(gone) == 0 || n.kind() == "job" || n.kind() == "cronjob" {
			continue
		}
		from, to := fmt.Sprintf("pod/%s had the UID %s", gone[0].Name, gone[0].UID), "it was deleted during the upgrade"
		if len(gone) > 1 {
			to = fmt.Sprintf("it and %d more were deleted during the upgrade", len(gone)-1)
		}
		c.add(n, "pod replaced", "", from, to).observation = podLine(n,
			fmt.Sprintf(`has(self.metadata.deletionTimestamp) || self.metadata.creationTimestamp >= "((%s))"`, upgradeTime))
	}
}

func (c *comparison) restarts() {
	for _, n := range keysOf(c.to.pods) {
		most, from := restartsOf(c.from.pods[n])
		// On two clusters, a container that restarts on both does so a different number of times.
		if _, to := restartsOf(c.to.pods[n]); to > from && (from == 0 || c.upgrade && !c.from.fates[n].bad()) {
			d := c.add(n, "container restarted", "", fmt.Sprint("restart count ", from), fmt.Sprint("restart count ", to))
			d.observation = podLine(n, fmt.Sprintf("self.status.containerStatuses.exists(c, c.restartCount > %d)", most))
		}
	}
}
