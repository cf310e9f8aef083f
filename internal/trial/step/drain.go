package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// movablePods leaves out relapse's own CoreDNS, of which there is only one, and its provisioner.
	movablePods = "k8s-app!=kube-dns,app!=relapse-storage"
	drainPause  = 500 * time.Millisecond
	// longestGrace is how much of a pod's grace period is added to a drain's limit.
	longestGrace = 2 * time.Minute
	// requestLimit is for one request. The API server may be on its way back.
	requestLimit = 10 * time.Second
)

// drainer empties one node with kubectl's own code, as `kubectl drain --force --delete-emptydir-data` does.
type drainer struct {
	*Env
	node string
	// limit is how long it waits for one pod.
	limit time.Duration
	// obstacles has what has kept pods on the node.
	obstacles []timeline.Answer
}

func (d *drainer) helper(ctx context.Context) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: d.Cluster.API().Typed, PodSelector: movablePods, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
	}
}

// retry is for a request that must get through.
func (d *drainer) retry(ctx context.Context, what string, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, d.Scenario.Stretch(time.Minute))
	defer cancel()
	if err := kube.Poll(ctx, drainPause, func() error { return request(ctx) }); err != nil {
		return fmt.Errorf("%s, to drain %s: %w", what, d.node, err)
	}
	return nil
}

// around drains the node, has it upgraded, and waits until the pods are back that it had.
func (d *drainer) around(ctx context.Context, upgrade func() error) error {
	progress.Sayf(ctx, "draining %s", d.node)
	before, err := d.pods(ctx, "")
	if err == nil {
		err = d.cordon(ctx, true)
	}
	if err == nil {
		err = d.evictAsKubectl(ctx)
	}
	if err == nil {
		err = upgrade()
	}
	if err == nil && len(d.obstacles) == 0 {
		err = d.evictTheRest(ctx)
	}
	if err == nil {
		err = d.cordon(ctx, false)
	}
	if err != nil {
		return err
	}
	return d.awaitReplacements(ctx, readyByOwner(before))
}

func (d *drainer) cordon(ctx context.Context, on bool) error {
	return d.retry(ctx, "changing the node", func(ctx context.Context) error {
		node, err := d.Cluster.API().Typed.CoreV1().Nodes().Get(ctx, d.node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return drain.RunCordonOrUncordon(d.helper(ctx), node, on)
	})
}

func (d *drainer) pods(ctx context.Context, fields string) (pods []corev1.Pod, err error) {
	err = d.retry(ctx, "listing the pods", func(ctx context.Context) error {
		options := metav1.ListOptions{LabelSelector: movablePods, FieldSelector: fields}
		list, err := d.Cluster.API().Typed.CoreV1().Pods("").List(ctx, options)
		if err == nil {
			pods = slices.DeleteFunc(list.Items, isStatic)
		}
		return err
	})
	return pods, err
}

func isStatic(pod corev1.Pod) bool { return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" }

func (d *drainer) evictAsKubectl(ctx context.Context) error {
	var pods []corev1.Pod
	err := d.retry(ctx, "choosing the pods", func(ctx context.Context) error {
		list, problems := d.helper(ctx).GetPodsForDeletion(d.node)
		if len(problems) == 0 {
			pods = list.Pods()
		}
		return errors.Join(problems...)
	})
	if err != nil {
		return err
	}
	return d.evict(ctx, pods)
}

// evictTheRest has the pods that a drain leaves, such as a DaemonSet's, start on the new kubelet as on a new node.
func (d *drainer) evictTheRest(ctx context.Context) error {
	pods, err := d.pods(ctx, "spec.nodeName="+d.node)
	if err != nil {
		return err
	}
	return d.evict(ctx, pods)
}

// evict goes on until the pods are gone, or none has gone for too long.
func (d *drainer) evict(ctx context.Context, pods []corev1.Pod) error {
	if len(pods) == 0 {
		return nil
	}
	d.announce(pods)
	refusals, progressed := map[types.UID]error{}, time.Now()
	for {
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil {
				refusals[pod.UID] = d.evictOne(ctx, pod)
			}
		}
		if err := pause(ctx, drainPause); err != nil {
			return err
		}
		left, err := d.pods(ctx, "spec.nodeName="+d.node)
		if err != nil {
			return err
		}
		left = slices.DeleteFunc(left, func(now corev1.Pod) bool {
			return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == now.UID })
		})
		if len(left) < len(pods) {
			progressed = time.Now()
		}
		if pods = left; len(pods) == 0 {
			return nil
		}
		if stuck, err := d.giveUp(ctx, pods, refusals, time.Since(progressed)); stuck || err != nil {
			return err
		}
	}
}

// announce leaves out a pod that something else has deleted already.
func (d *drainer) announce(pods []corev1.Pod) {
	var entry timeline.Upgrade
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			entry.Evicts = append(entry.Evicts, string(pod.UID))
		}
	}
	d.Out.Add(timeline.Entry{Upgrade: &entry})
}

func (d *drainer) evictOne(ctx context.Context, pod corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, d.Scenario.Stretch(requestLimit))
	defer cancel()
	version, err := drain.CheckEvictionSupport(d.Cluster.API().Typed)
	if err != nil {
		return err
	}
	return d.helper(ctx).EvictPod(pod, version)
}

// readyByOwner counts the ready pods of each controller that keeps its pods running.
func readyByOwner(pods []corev1.Pod) map[types.UID]int {
	counts := map[types.UID]int{}
	for _, pod := range pods {
		owner := metav1.GetControllerOf(&pod)
		if owner != nil && owner.Kind != "Job" && pod.Status.Phase == corev1.PodRunning && readiness.WellPod(&pod) {
			counts[owner.UID]++
		}
	}
	return counts
}

// awaitReplacements is what a careful administrator does between two nodes. A pod that does not come back is no
// error of the step's: the signatures, or a comparison, say what that means.
func (d *drainer) awaitReplacements(ctx context.Context, wanted map[types.UID]int) error {
	for deadline := time.Now().Add(d.limit); time.Now().Before(deadline); {
		pods, err := d.pods(ctx, "")
		if err != nil {
			return err
		}
		ready, missing := readyByOwner(pods), maps.Clone(wanted)
		maps.DeleteFunc(missing, func(owner types.UID, count int) bool { return ready[owner] >= count })
		if len(missing) == 0 {
			// kube-proxy has yet to hear of the last one.
			return pause(ctx, d.Scenario.Stretch(drainPause))
		}
		if err := pause(ctx, drainPause); err != nil {
			return err
		}
	}
	progress.Sayf(ctx, "not all pods of %s are ready again after %s; going on", d.node, d.limit)
	return nil
}
