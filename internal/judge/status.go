package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// silence is a fault under which a node reports nothing of its pods. It lasts until ended.
type silence struct {
	node, fault string
	ended       time.Duration
}

// silencedNode is the node whose kubelet a fault keeps from seeing or reporting its pods, or is empty.
func silencedNode(f *scenario.Fault, cluster scenario.Cluster) string {
	nodes := cluster.NodeNames()
	usual := cmp.Or(f.Node, nodes[min(1, len(nodes)-1)])
	switch target := cmp.Or(f.Stop, f.Pause); {
	case target == "kubelet", target == "runtime", target == "node":
		return usual
	case strings.HasPrefix(target, "node/"):
		return strings.TrimPrefix(target, "node/")
	}
	return ""
}

func (r *runState) observeSilence(fault *timeline.Fault, at time.Duration) {
	for i, s := range r.silences {
		if fault.Undone && s.fault == fault.Text {
			r.silences[i].ended = min(s.ended, at)
		}
	}
	if written := r.step.Fault; written != nil && !fault.Undone {
		if node := silencedNode(written, r.scenario.Cluster); node != "" {
			r.silences = append(r.silences, silence{node, fault.Text, never})
		}
	}
}

// asksHowPodsFare says whether a line takes the present status of pods for a pass.
func (m *states) asksHowPodsFare() bool {
	ofPods := m.Ready != nil && settleOf(m.Observation) > 0 || m.Pod != nil && !asksExistence(m.Observation) ||
		m.Object != nil && m.need.Ref.IsKind("Pod") && strings.Contains(m.Object.CEL, "containerStatuses")
	return ofPods && m.subject.role == showsPass && !m.Ever && !m.run.hasty
}

// podsConcerned lists the pods that a line picks, or those of the workloads that it picks.
func (m *states) podsConcerned() []*object {
	return slices.DeleteFunc(m.run.ownPods(), func(pod *object) bool {
		return !m.subject.known[pod] && !slices.ContainsFunc(m.subject.members, func(owner *object) bool {
			return !owner.isPod() && owner.namespace == pod.namespace && owner.makes(pod)
		})
	})
}

// coversStatus lets a line count only while kubelets report, and "is up" only since the last restart. A container may
// be started again with no status that shows it down.
func (m *states) coversStatus(cover *coverage, now time.Duration) {
	if !m.asksHowPodsFare() {
		return
	}
	for _, pod := range m.podsConcerned() {
		if !m.Absent && m.Count == 0 && (m.Ready != nil || m.subject.passesByPodsUp(m.Observation)) {
			cover.current = max(cover.current, pod.restarted)
		}
		if m.Object != nil && !m.Absent && !m.subject.expectsWaiting {
			if cover.current = max(cover.current, pod.created); m.subject.beingCreated(pod, now) {
				cover.stale = fmt.Sprintf("%s is still being created", pod)
			}
		}
		for _, s := range m.run.silences {
			switch {
			case s.node != pod.Spec.NodeName || pod.ended != never:
			case s.ended == never:
				cover.stale = fmt.Sprintf("the status of %s is not kept up during the fault %q; "+
					"ask the pod itself with `http` or `exec`, or end the fault with `for`", pod, s.fault)
			default:
				cover.current = max(cover.current, s.ended)
			}
		}
	}
}

// makes says whether a pod has the labels of a workload's template.
func (o *object) makes(pod *object) bool {
	template := o.Spec.Template.Metadata.Labels
	for key, value := range template {
		if pod.Metadata.Labels[key] != value {
			return false
		}
	}
	return len(template) > 0
}

// rollingOut says whether a workload that has made one of the pods is still replacing them.
func (r *runState) rollingOut(pods []*object) bool {
	for _, o := range r.world.present {
		status := o.Status
		replacing := status.ObservedGeneration < o.Metadata.Generation || status.UpdatedReplicas < status.Replicas
		if (o.kind == "Deployment" || o.kind == "StatefulSet") && replacing && slices.ContainsFunc(pods, o.makes) {
			return true
		}
	}
	return false
}

func killsPods(step scenario.Step) bool { return step.Fault != nil && scenario.IsPods(step.Fault.Kill) }

// killUnreported says whether no status has yet shown a pod that the last such fault has killed.
func (r *runState) killUnreported() bool {
	return r.killedAt > 0 && !slices.ContainsFunc(r.world.all, func(o *object) bool {
		ended := min(o.left, o.ended)
		return o.isPod() && (o.restarted > r.killedAt || o.crashed() || ended > r.killedAt && ended != never)
	})
}
