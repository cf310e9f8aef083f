package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// WellPod says whether a pod has succeeded, or is ready and not being deleted.
func WellPod(pod *corev1.Pod) bool {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	running := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
	return pod.Status.Phase == corev1.PodSucceeded || running && slices.ContainsFunc(pod.Status.Conditions, isReady)
}

// DescribePod says how a pod stands, as the end of a sentence that starts with its name.
func DescribePod(pod *corev1.Pod) string {
	state := fmt.Sprintf("is %s and not ready", cmp.Or(pod.Status.Phase, corev1.PodPending))
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		return "has succeeded"
	case pod.DeletionTimestamp != nil:
		state = "is being deleted"
	case WellPod(pod):
		state = "is ready"
	case pod.Status.Phase == corev1.PodFailed:
		state = strings.TrimSpace("has failed " + pod.Status.Reason)
	case pod.Spec.NodeName == "":
		return "is not scheduled"
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var details []string
		if c.State.Waiting != nil {
			details = append(details, "is waiting with "+c.State.Waiting.Reason)
		}
		ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if ended != nil && (ended.ExitCode != 0 || c.RestartCount > 0) {
			details = append(details, fmt.Sprintf("last exited with code %d (%s)", ended.ExitCode, ended.Reason))
		}
		if c.RestartCount > 0 {
			details = append(details, fmt.Sprint("has a restart count of ", c.RestartCount))
		}
		if len(details) > 0 {
			state += fmt.Sprintf("; container %s %s", c.Name, strings.Join(details, ", "))
		}
	}
	return state
}
