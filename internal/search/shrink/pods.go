package shrink

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/result"
)

func podOf(seen *sighting) (pod corev1.Pod) {
	_ = json.Unmarshal(seen.State, &pod) // the API server has validated it
	return pod
}

// stateOf words how a pod fares, with its last complaint. It is the same at each stage of a crash loop.
func stateOf(seen *sighting, made result.Result) (state string, well bool) {
	pod := podOf(seen)
	state, well = troubleOf(pod)
	for _, w := range made.Workloads {
		if w.Object == "pod/"+pod.Name && len(w.Log) > 0 {
			state += ", and logs " + mask(containerPrefix.ReplaceAllString(w.Log[len(w.Log)-1], ""))
		}
	}
	return state, well
}

func troubleOf(pod corev1.Pod) (state string, well bool) {
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for _, c := range containers {
		ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if ended != nil && (ended.ExitCode != 0 || c.RestartCount > 0) && (!c.Ready || c.RestartCount > 1) {
			return fmt.Sprintf("has a container %s that exits with %d", c.Name, ended.ExitCode), false
		}
	}
	for _, c := range containers {
		if w := c.State.Waiting; w != nil && w.Reason != "PodInitializing" {
			if strings.Contains(w.Reason, "ImagePull") {
				return "cannot pull an image", false
			}
			return fmt.Sprintf("waits with %s %s", w.Reason, mask(w.Message)), false
		}
	}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			return "is not scheduled: " + c.Reason, false
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			return "is ready", true
		}
	}
	return fmt.Sprintf("is %s and not ready", pod.Status.Phase), pod.Status.Phase == corev1.PodSucceeded
}

var (
	containerPrefix = regexp.MustCompile(`^\[[a-z0-9-]+\] `)
	digits          = regexp.MustCompile(`\d+`)
)

// mask takes out what differs between two runs, such as times, addresses and generated names.
func mask(text string) string { return digits.ReplaceAllString(behaviour.Mask(text), "") }
