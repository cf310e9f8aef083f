package judge

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// This file says whether one state is as a `pod` or an `object` line describes it.

func newPods(c claim, o scenario.Observation) (matcher, error) {
	run, strict := c.run, c.run.spelledTwice(o)
	neverCrashes := o.Absent && (o.Pod.Waiting == "CrashLoopBackOff" || o.Pod.Phase == "Failed")
	return newStates(c, o, func(state, _ json.RawMessage) finding {
		view, passes := run.viewPod(state), c.role == showsPass && asksIfUp(o) && !o.Absent && !o.Ever && !run.hasty
		switch like := view.like(o.Pod); {
		case run.masked && o.Pod.Ready != nil && view.readyIsMasked():
			return maybef("%s, but a secret was taken out of its conditions", view)
		case like == same && passes && o.Pod.Ready == nil && view.crashed():
			return finding{no, view.String() + ", but a container has crashed"}
		case like == same && view.Status.Phase == "Succeeded" && asksForUnready(o) && !run.hasty:
			return finding{no, view.String()}
		case like == same && c.role == showsBug && !o.Absent && asksForUnready(o) && !run.hasty &&
			view.Metadata.DeletionTimestamp != "" && view.isReplica():
			return maybef("%s, but is being deleted; if that is the bug, ask with `cel` for its deletionTimestamp", view)
		case like == same && asksExistence(o):
			return c.exists(o, view, view.String())
		case like == same:
			return finding{yes, view.String()}
		case neverCrashes && view.crashed() && view.restarts() > 0:
			return maybef("%s, and has crashed again, though the kubelet does not call it that", view)
		case like == near && !strict:
			return maybef("%s, which nearly matches; check that %q is a reason for waiting", view, o.Pod.Waiting)
		case run.masked && strings.Contains(view.String(), timeline.Mask):
			return maybef("%s, where a secret was taken out", view)
		}
		return finding{no, view.String()}
	})
}

// asksForUnready says whether a line looks for a pod that is in trouble, as one that has done its work is not.
func asksForUnready(o scenario.Observation) bool {
	pod := o.Pod
	return pod.Ready != nil && !*pod.Ready && pod.Phase == "" && fitsSeveral(pod.Name)
}

func newObjects(c claim, o scenario.Observation) (matcher, error) {
	if o.Object.CEL == "" {
		return newStates(c, o, func(state, _ json.RawMessage) finding {
			return c.exists(o, c.run.viewPod(state), "exists")
		})
	}
	condition, err := newCondition(o.Object.CEL, o.Ever, c.run.masked)
	if err == nil && c.role == showsPass && !o.Absent && !c.run.hasty {
		err = condition.needItems()
	}
	if err != nil {
		return nil, err
	}
	countsRestarts := c.role == showsPass && !o.Ever && strings.Contains(o.Object.CEL, "restartCount")
	m, err := newStates(c, o, func(state, old json.RawMessage) finding {
		found := condition.evaluate(state, old)
		passes := (found.truth == yes) != o.Absent
		if countsRestarts && passes && !c.run.hasty && c.run.viewPod(state).awaitsFirstRestart() {
			return maybef("has crashed, and its restart count does not show that yet")
		}
		return found
	})
	m.transition, m.condition = strings.Contains(o.Object.CEL, "oldSelf"), condition
	return m, err
}

// exists does not let an object pass that is being deleted, unless a step has asked for just that.
func (c claim) exists(o scenario.Observation, view PodView, text string) finding {
	deletes := func(step scenario.Step) bool {
		return step.Delete != nil && o.Need().Ref.KindName() == scenario.ParseRef(step.Delete.Object).KindName()
	}
	if view.Metadata.DeletionTimestamp == "" || c.role != showsPass || o.Absent || o.Ever || o.Count > 0 ||
		c.run.hasty || slices.ContainsFunc(c.run.scenario.AllSteps(), deletes) {
		return finding{yes, text}
	}
	return maybef("%s, but is being deleted; if that will do, ask with `cel` for its deletionTimestamp", text)
}
