package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/timeline"
)

// deadlockTime is how long a drain waits for a budget that has all of its pods, and still lets none go. Only an
// operator that reacts to the cordon could change that.
const deadlockTime = 20 * time.Second

type budget = policyv1.PodDisruptionBudget

func covers(b budget, pod corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return err == nil && b.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
}

// deadlocked is false for a budget that an operator has made, since that may well change it.
func deadlocked(b budget) bool {
	s := b.Status
	return s.ObservedGeneration == b.Generation && s.DisruptionsAllowed == 0 && s.CurrentHealthy >= s.ExpectedPods &&
		len(b.OwnerReferences) == 0
}

// giveUp says whether the pods will stay, none having gone for so long, and if so notes why.
func (d *drainer) giveUp(
	ctx context.Context, pods []corev1.Pod, refusals map[types.UID]error, waited time.Duration,
) (bool, error) {
	if waited < min(d.limit, d.Scenario.Stretch(deadlockTime)) {
		return false, nil
	}
	var list policyv1.PodDisruptionBudgetList
	err := d.retry(ctx, "reading the budgets", func(ctx context.Context) error {
		return d.Cluster.API().List(ctx, "poddisruptionbudget", "", &list)
	})
	if err != nil {
		return false, err
	}
	budgets := list.Items
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return waited < d.patienceWith(pod, budgets) }) {
		return false, nil
	}
	all, err := d.pods(ctx, "")
	for _, pod := range pods {
		if err == nil {
			err = d.explain(pod, refusals[pod.UID], budgets, all)
		}
	}
	return true, err
}

func (d *drainer) patienceWith(pod corev1.Pod, budgets []budget) time.Duration {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		return d.limit + min(time.Duration(*grace)*time.Second, longestGrace)
	}
	if slices.ContainsFunc(budgets, func(b budget) bool { return covers(b, pod) && deadlocked(b) }) {
		return 0
	}
	return d.limit
}

// explain notes what keeps a pod on the node. It fails if that is not the application's doing.
func (d *drainer) explain(pod corev1.Pod, refusal error, budgets []budget, all []corev1.Pod) error {
	note := func(object, why string) {
		d.obstacles = append(d.obstacles, timeline.Answer{
			Object: object, Namespace: d.home(pod.Namespace),
			Rejected: fmt.Sprintf("the drain of %s cannot finish, since pod/%s %s", d.node, pod.Name, why),
		})
	}
	budgets = slices.DeleteFunc(slices.Clone(budgets), func(b budget) bool { return !covers(b, pod) })
	_, refused := refusal.(apierrors.APIStatus) //nolint:errorlint // client-go does not wrap it
	switch {
	case pod.DeletionTimestamp != nil && len(pod.Finalizers) > 0:
		note("pod/"+pod.Name, "is held by the finalizer "+pod.Finalizers[0])
		return nil
	case pod.DeletionTimestamp != nil:
		note("pod/"+pod.Name, fmt.Sprintf("has not ended; its grace period is %ds", *pod.DeletionGracePeriodSeconds))
		return nil
	case !refused:
		return fmt.Errorf("evicting pod %s from %s: %w", pod.Name, d.node, cmp.Or(refusal, errors.New("it stays")))
	case len(budgets) == 0:
		note("pod/"+pod.Name, "cannot be evicted: "+refusal.Error())
	}
	for _, b := range budgets {
		why := fmt.Sprintf("cannot be evicted; the budget needs %d healthy pods of %d, and has %d",
			b.Status.DesiredHealthy, b.Status.ExpectedPods, b.Status.CurrentHealthy)
		if len(budgets) > 1 {
			why = "has more than one budget, and so cannot be evicted"
		}
		at := slices.IndexFunc(all, func(other corev1.Pod) bool { return covers(b, other) && !readiness.WellPod(&other) })
		if at >= 0 && isTiedToNode(all[at]) {
			return failure.Unsupportedf("pod %s cannot move, since a volume of the default StorageClass stays on its "+
				"node, and its budget lets no other pod of %s go meanwhile", all[at].Name, d.node)
		} else if at >= 0 {
			why += fmt.Sprintf("; pod/%s %s", all[at].Name, readiness.DescribePod(&all[at]))
		}
		note("poddisruptionbudget/"+b.Name, why)
	}
	return nil
}

func isTiedToNode(pod corev1.Pod) bool {
	hasClaim := func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil }
	return pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Spec.Volumes, hasClaim)
}
