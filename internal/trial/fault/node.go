package fault

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/scenario"
)

// drainScript uses the release's own kubectl, whose flag for emptyDir volumes got its name in 1.20.
const drainScript = `flag=--delete-emptydir-data; kubectl drain --help | grep -q -e $flag || flag=--delete-local-data
kubectl --kubeconfig ` + protocol.AdminKubeconfig + ` drain "$1" --ignore-daemonsets --force $flag`

const uncordonScript = `kubectl --kubeconfig ` + protocol.AdminKubeconfig + ` uncordon "$1"`

func drainNode(in *Injector, node backend.Machine) *effect {
	name := node.Info().Name
	kubectl := func(script string) operation {
		return func(ctx context.Context) error { return shell(in.LiveControlPlane(), script, name)(ctx) }
	}
	look := func(ctx context.Context) (sighting, error) {
		seen := sighting{met: 1, text: "emptied the node and kept it cordoned"}
		if !in.hasAPI() {
			return seen, nil
		}
		var state corev1.Node
		err := in.cluster.API().Get(ctx, "/api/v1/nodes/"+name, &state)
		if err == nil && !state.Spec.Unschedulable {
			seen.lapsed = "the node was uncordoned"
		}
		if apierrors.IsNotFound(err) {
			return seen, nil // a node is often drained to be deleted
		}
		return seen, err
	}
	return in.aimedAtPods(node, &effect{
		machine: node, apply: kubectl(drainScript), undo: kubectl(uncordonScript),
		witness: look, overlap: overlap{holds: "scheduling"},
	})
}

// ownPods lists the pods that are not the cluster's own.
func (in *Injector) ownPods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := in.cluster.API().Get(ctx, "/api/v1/pods", &list)
	ofCluster := func(pod corev1.Pod) bool { return pod.Namespace == metav1.NamespaceSystem }
	return slices.DeleteFunc(list.Items, ofCluster), err
}

// asks says whether the scenario has a line, or a wait, with such a need.
func (in *Injector) asks(such func(scenario.Need) bool) bool {
	return slices.ContainsFunc(in.scenario.Observations(), func(o scenario.Observation) bool { return such(o.Need()) })
}

func aboutNodes(need scenario.Need) bool {
	return need.Source == scenario.NodeJournal || need.Ref.IsKind("Node") || need.Probe.Component != "" ||
		need.Namespace == metav1.NamespaceSystem
}

// aimedAtPods adds to the witness of a fault on a worker. If the scenario asks only about its pods, and all of those
// are elsewhere, then they have not met the fault. A pod that is made under it has, since it cannot run there.
func (in *Injector) aimedAtPods(node backend.Machine, e *effect) *effect {
	name := node.Info().Name
	if in.balancer == nil && node == in.controlPlanes[0] || in.hitsControlPlane(e) || in.asks(aboutNodes) {
		return e
	}
	// elsewhere has the pods from before the fault, for as long as none is known to have met it.
	var elsewhere []corev1.Pod
	isHere := func(pod corev1.Pod) bool { return pod.Spec.NodeName == name || pod.Spec.NodeName == "" }
	apply, look := e.apply, e.witness
	e.apply = func(ctx context.Context) error {
		if in.hasAPI() {
			pods, err := in.ownPods(ctx)
			if err != nil {
				return fmt.Errorf("listing the pods: %w", err)
			}
			if !slices.ContainsFunc(pods, isHere) {
				elsewhere = pods
			}
		}
		return apply(ctx)
	}
	e.witness = func(ctx context.Context) (sighting, error) {
		if len(elsewhere) > 0 && in.hasAPI() {
			pods, err := in.ownPods(ctx)
			if err != nil {
				return sighting{}, err
			}
			if slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
				isNew := !slices.ContainsFunc(elsewhere, func(old corev1.Pod) bool { return old.UID == pod.UID })
				return isHere(pod) || isNew && e.holds != ""
			}) {
				elsewhere = nil
			}
		}
		seen, err := look(ctx)
		if len(elsewhere) > 0 {
			seen.met, seen.text = 0, "met no pod on "+name
			seen.advice = fmt.Sprintf("pod %s, for one, is on %s", elsewhere[0].Name, elsewhere[0].Spec.NodeName)
		}
		return seen, err
	}
	return e
}
