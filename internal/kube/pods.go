package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/relapse-project/relapse/internal/scenario"
)

// ErrNoMatch says that a selector or a pattern picks no object.
var ErrNoMatch = errors.New("nothing matches")

// PickPod returns one of a subject's pods. Like kubectl, it prefers one that is ready.
func (c *Client) PickPod(ctx context.Context, pods scenario.Subject, namespace string) (*corev1.Pod, error) {
	found, err := c.FindPods(ctx, pods, namespace)
	if err != nil {
		return nil, err
	}
	return slices.MinFunc(found, func(a, b *corev1.Pod) int {
		return cmp.Or(unfitness(a)-unfitness(b), strings.Compare(a.Name, b.Name))
	}), nil
}

// FindPods returns all of a subject's pods, and fails if it has none.
func (c *Client) FindPods(ctx context.Context, pods scenario.Subject, namespace string) ([]*corev1.Pod, error) {
	namespace = cmp.Or(pods.Namespace, namespace)
	selector, err := c.selectorOf(ctx, pods, namespace)
	if err != nil {
		return nil, err
	}
	list, err := c.In(Pods, namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var found []*corev1.Pod
	for _, item := range list.Items {
		if !scenario.MatchName(pods.Ref.Name, item.GetName()) || pods.Disowns(scenario.WorkloadOf(&item)) {
			continue
		}
		pod := new(corev1.Pod)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, pod); err != nil {
			return nil, fmt.Errorf("reading pod %s: %w", item.GetName(), err)
		}
		found = append(found, pod)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w %s", ErrNoMatch, pods)
	}
	return found, nil
}

// Picks says whether a pod is one that FindPods would return, once it exists.
func (c *Client) Picks(ctx context.Context, pods scenario.Subject, namespace string, pod *corev1.Pod) bool {
	namespace = cmp.Or(pods.Namespace, namespace)
	text, err := c.selectorOf(ctx, pods, namespace)
	if err != nil {
		return false
	}
	selector, err := labels.Parse(text)
	return err == nil && selector.Matches(labels.Set(pod.Labels)) && pod.Namespace == namespace &&
		scenario.MatchName(pods.Ref.Name, pod.Name) && !pods.Disowns(scenario.WorkloadOf(pod))
}

// selectorOf is the subject's own, or that of its owner.
func (c *Client) selectorOf(ctx context.Context, pods scenario.Subject, namespace string) (string, error) {
	owner := pods.Owner
	if owner.Kind == "" {
		return pods.Selector, nil
	}
	resource, err := c.Resolve(ctx, owner)
	if err != nil {
		return "", err
	}
	object, err := c.In(resource, namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	state, _ := object.MarshalJSON() // it was JSON a moment ago
	selector, err := scenario.PodSelector(state)
	if err != nil {
		return "", err
	}
	if labels.MatchesNothing(selector) {
		return "", fmt.Errorf("%w %s/%s, which has no selector", ErrNoMatch, owner.Kind, owner.Name)
	}
	return selector.String(), nil
}

func unfitness(pod *corev1.Pod) int {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case pod.Status.Phase != corev1.PodRunning:
		return 3
	case pod.DeletionTimestamp != nil:
		return 2
	case !ready:
		return 1
	}
	return 0
}

// DefaultContainerAnnotation names the main container of a pod.
const DefaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// DefaultContainer is the one that kubectl takes if none is named.
func DefaultContainer(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[DefaultContainerAnnotation], pod.Spec.Containers[0].Name)
}

// ListPods lists those of one namespace.
func (c *Client) ListPods(ctx context.Context, namespace string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.Get(ctx, "/api/v1/namespaces/"+namespace+"/pods", &list)
	return list.Items, err
}

// Log reads a container's log, or that of its previous run. If tail is above 0, it reads only so many last lines.
func (c *Client) Log(ctx context.Context, pod *corev1.Pod, container string, previous bool, tail int) ([]byte, error) {
	request := c.rest.Get().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "log").MaxRetries(0).
		Param("container", container).Param("previous", fmt.Sprint(previous))
	if tail > 0 {
		request = request.Param("tailLines", fmt.Sprint(tail))
	}
	return request.DoRaw(ctx)
}

// Containers returns the statuses of a pod's init containers and containers.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}
