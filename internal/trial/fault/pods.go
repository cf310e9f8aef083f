package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// placedPod is a pod with its node.
type placedPod struct {
	*corev1.Pod
	node backend.Machine
}

func (p placedPod) hasEnded() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// running lists the IDs of the pod's running containers, or of the named one.
func (p placedPod) running(container string) (ids []string) {
	for _, status := range kube.Containers(p.Pod) {
		if status.State.Running != nil && (container == "" || status.Name == container) {
			ids = append(ids, containerID(status.ContainerID))
		}
	}
	return ids
}

// addressesOf has one for each family of the cluster, or none yet.
func addressesOf(pod *corev1.Pod) []string {
	addresses := strings.Fields(pod.Status.PodIP)
	for _, ip := range pod.Status.PodIPs {
		addresses = append(addresses, ip.IP)
	}
	return slices.Compact(addresses)
}

func containerID(withRuntime string) string {
	_, id, _ := strings.Cut(withRuntime, "://")
	return id
}

func isWorkload(target string) bool {
	return scenario.IsPods(target) && !strings.HasPrefix(target, "pod/") && !strings.HasPrefix(target, "service/")
}

// placed returns the pods of a target that have a node. Those of a workload are the ones that it owns,
// since its selector may pick another's too.
func (in *Injector) placed(ctx context.Context, f scenario.Fault, target string) (placed []placedPod, err error) {
	subject := f.Pods(target)
	if isWorkload(target) {
		subject = f.Pods("pod/*")
	}
	pods, err := in.cluster.API().FindPods(ctx, subject, in.Namespace)
	if err != nil && !errors.Is(err, kube.ErrNoMatch) {
		return nil, err
	}
	for _, pod := range pods {
		node, err := backend.FindNode(in.cluster, pod.Spec.NodeName)
		if err == nil && pod.Spec.NodeName != "" && (!isWorkload(target) || scenario.WorkloadOf(pod) == target) {
			placed = append(placed, placedPod{pod, node})
		}
	}
	return placed, nil
}

// podsOf returns the pods of a target that have started and not ended, and fails if there is none. A pod may have
// printed what a step waits for before its status shows that it runs.
func (in *Injector) podsOf(ctx context.Context, f scenario.Fault, target string) (pods []placedPod, err error) {
	waiting, cancel := context.WithTimeout(ctx, in.scenario.Stretch(statusLag))
	defer cancel()
	isShown := func(pod placedPod) bool { return pod.Status.PodIP != "" || pod.hasEnded() }
	_ = wait.PollUntilContextCancel(waiting, pollPause, true, func(context.Context) (bool, error) { // err says more
		pods, err = in.placed(ctx, f, target)
		return len(pods) == 0 || slices.ContainsFunc(pods, isShown), nil
	})
	pods = slices.DeleteFunc(pods, func(pod placedPod) bool { return pod.Status.PodIP == "" || pod.hasEnded() })
	if err == nil && len(pods) == 0 {
		err = fmt.Errorf("%s has no running pod; check its name, or wait for one before the fault", target)
	}
	return pods, err
}

// statusLag is how long a pod's status may take to show a container that has started.
const statusLag = 15 * time.Second

func killPods(_ context.Context, in *Injector, r request) (*effect, error) {
	killed := map[string]bool{}
	kill := func(ctx context.Context) error {
		waiting, cancel := context.WithTimeout(ctx, in.scenario.Stretch(statusLag))
		defer cancel()
		return kube.Poll(waiting, pollPause, func() error {
			pods, problems := in.podsOf(ctx, r.Fault, r.Kill)
			for _, pod := range pods {
				if killed[pod.Name] {
					continue
				}
				_, err := askAgent(ctx, pod.node, append([]string{"kill"}, pod.running("")...)...)
				if problems = errors.Join(problems, err); err == nil {
					killed[pod.Name] = true
				}
			}
			return problems
		})
	}
	return &effect{apply: kill, witness: func(context.Context) (sighting, error) {
		return counted("ended the processes of", len(killed), "pod", "pods"), nil
	}}, nil
}
