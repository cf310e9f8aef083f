package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
)

// asksIfUp says whether a line asks for a pod that is ready, or running.
func asksIfUp(o scenario.Observation) bool {
	pod := o.Pod
	return pod != nil &&
		(pod.Ready != nil && *pod.Ready || pod.Ready == nil && pod.Phase == "Running" && pod.Waiting == "")
}

// asksHowPodsFare says whether a line is about the present status of pods.
func asksHowPodsFare(o scenario.Observation) bool {
	return !o.Ever && (settleOf(o) > 0 || o.Pod != nil && !asksExistence(o) ||
		o.Object != nil && o.Need().Ref.IsKind("Pod") && strings.Contains(o.Object.CEL, "status"))
}

// asksHowAWorkloadFares says whether a line is about a status that the controller manager keeps up.
func asksHowAWorkloadFares(o scenario.Observation) bool {
	kinds := []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}
	return !o.Ever && slices.ContainsFunc(kinds, o.Need().Ref.IsKind) &&
		(o.Ready != nil || o.Object != nil && strings.Contains(o.Object.CEL, "status"))
}

// poll is what the pods of the present say to a line that some pods match.
type poll struct {
	// past counts the matches that are of the past, and why says so of the last.
	past int
	why  string
	// matching are the pods whose matches count, and dissenters those that do not match and should.
	matching, dissenters []*object
}

// poll applies rule 7 to a line about the state of pods.
func (m *states) poll() (p poll) {
	if m.counted.sure == 0 || !m.subject.ofThePresent() || !m.need.Ref.IsKind("Pod") || m.Ready != nil {
		return p
	}
	up, passes := asksIfUp(m.Observation), m.subject.role == showsPass
	wellDone := up || m.Pod != nil && m.Pod.Phase == "Succeeded"
	ofAll := passes && m.Count == 0 && (wellDone || m.Object != nil && m.Object.CEL != "")
	for _, pod := range m.subject.members {
		state := m.present["pod/"+pod.name]
		if state.text == "" || m.run.world.present[pod.objectKey] != pod {
			continue
		}
		fate, _ := m.run.fateOf(pod, pod.reported)
		past := up && (fate == deleted || fate == outdated && !passes) || fate == killed && m.howPodsFare
		// A pod that has ended has had its say, unless it is a failure that nothing has made up for.
		spent := pod.ended != never && (pod.Status.Phase != "Failed" || m.subject.succeeded(pod, pod.ended))
		switch {
		case state.truth == yes && past:
			p.past, p.why = p.past+1, fmt.Sprintf("%s, but has been %s", state.text, fate)
		case state.truth == yes:
			p.matching = append(p.matching, pod)
		case state.truth != yes && ofAll && fate != deleted && !spent:
			p.dissenters = append(p.dissenters, pod)
		}
	}
	return p
}

// refutes says whether a pod has failed that is meant to be like those that match. One that a fault has
// singled out may be meant to stay down.
func (m *states) refutes(p poll) bool {
	return slices.ContainsFunc(p.dissenters, func(pod *object) bool {
		isTwin := func(other *object) bool {
			grouped := m.need.Selector != "" || len(pod.Metadata.OwnerReferences) > 0
			return grouped && other.twinOf(pod.PodView) && other.killed == pod.killed
		}
		failed := pod.crashed() || pod.restarts() > 0 || pod.Status.Phase == "Failed"
		return failed && slices.ContainsFunc(p.matching, isTwin)
	})
}

// coversPods says how far the status of pods is evidence for a pass.
func (m *states) coversPods(cover *coverage, now time.Duration) {
	p := m.poll()
	cover.past = p.past > 0
	switch gone := m.discounted; {
	case len(p.dissenters) > 0 && len(p.matching) > 0 && !m.refutes(p):
		cover.mixed = "is true of some pods and not of others; say with `count` how many must match"
	case gone != nil && gone.left != never && !m.subject.succeeded(gone, gone.leftIn):
		cover.mixed = "was true only of a pod that was being deleted; to ask about such a pod, use `object` with `cel`"
	}
	if m.subject.role != showsPass || m.run.hasty {
		return
	}
	if asksHowAWorkloadFares(m.Observation) {
		m.coversSilence(cover, "", m.need.Subject)
	}
	if !m.howPodsFare {
		return
	}
	for _, pod := range m.run.ownPods() {
		if m.subject.known[pod] || m.subject.known[m.run.world.workloadOf(pod)] {
			m.coversPod(cover, pod, now)
		}
	}
}

// coversPod lets a status count only while the kubelet keeps it up, and "is up" only since the last restart. A
// container may be started again with no status that shows it down.
func (m *states) coversPod(cover *coverage, pod *object, now time.Duration) {
	if !m.Absent && m.Count == 0 && (m.Ready != nil || asksIfUp(m.Observation)) {
		cover.current = max(cover.current, pod.restarted)
	}
	if m.Object != nil && !m.Absent && !m.subject.expectsWaiting {
		cover.current = max(cover.current, pod.created)
		if m.subject.beingCreated(pod, now) {
			cover.stale = fmt.Sprintf("%s is still being created", pod)
		}
	}
	if fate, _ := m.run.fateOf(pod, pod.reported); fate == killed && !m.Absent && m.Count == 0 {
		cover.stale = fmt.Sprintf("%s has been killed, and its status does not show that yet", pod)
		cover.blind = cmp.Or(cover.blind, cover.stale)
	}
	if pod.Spec.NodeName != "" && pod.ended == never {
		m.coversSilence(cover, pod.Spec.NodeName, pod)
	}
}

func (m *states) coversSilence(cover *coverage, node string, subject fmt.Stringer) {
	for _, s := range m.run.silences {
		switch {
		case s.node != node:
		case s.ended == never:
			cover.stale = fmt.Sprintf("the status of %s is not kept up during the fault %q; "+
				"ask the pod itself with `http` or `exec`, or end the fault with `for`", subject, s.fault)
		default:
			cover.current = max(cover.current, s.ended)
		}
	}
}
