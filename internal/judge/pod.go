package judge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// PodView is what a selector and a pod line read.
type PodView struct {
	APIVersion string `json:"apiVersion"`
	Metadata   struct {
		UID    string            `json:"uid"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Status struct {
		Phase                 string            `json:"phase"`
		Reason                string            `json:"reason"`
		Conditions            []podCondition    `json:"conditions"`
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type podCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type containerStatus struct {
	State struct {
		Waiting struct {
			Reason string `json:"reason"`
		} `json:"waiting"`
	} `json:"state"`
}

// ViewPod reads a state. Another kind fills in the fields that it has in common with a pod, and a deleted object none.
func ViewPod(state json.RawMessage) (view PodView) {
	if timeline.Decode(state, &view) != nil {
		_ = json.Unmarshal(state, &view) // this one goes on past a field of another type
	}
	return view
}

// viewPod is ViewPod, once for all the lines that read the same state.
func (r *runState) viewPod(state json.RawMessage) PodView {
	if !bytes.Equal(state, r.viewedState) {
		r.viewedState, r.viewed = state, ViewPod(state)
	}
	return r.viewed
}

// Ready is the pod's Ready condition.
func (v PodView) Ready() bool {
	return slices.Contains(v.Status.Conditions, podCondition{"Ready", "True"})
}

func (v PodView) readyIsMasked() bool {
	return !v.Ready() && strings.Contains(fmt.Sprint(v.Status.Conditions), timeline.Mask)
}

// Waiting lists the reasons for which its containers wait.
func (v PodView) Waiting() []string {
	var reasons []string
	for _, container := range slices.Concat(v.Status.InitContainerStatuses, v.Status.ContainerStatuses) {
		if reason := container.State.Waiting.Reason; reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (v PodView) like(want *scenario.PodMatch) likeness {
	waiting := sameIf(want.Waiting == "")
	for _, reason := range v.Waiting() {
		waiting = max(waiting, likeWord(want.Waiting, reason))
	}
	return min(waiting, exactly(want.Phase, v.Status.Phase), sameIf(want.Ready == nil || *want.Ready == v.Ready()))
}

func (v PodView) String() string {
	details := v.Waiting()
	if v.Status.Reason != "" {
		details = append(details, v.Status.Reason)
	}
	if v.Ready() {
		details = append(details, "ready")
	} else if v.Status.Phase == "Running" {
		details = append(details, "not ready")
	}
	return strings.TrimSuffix(fmt.Sprintf("is %s (%s)", v.Status.Phase, strings.Join(details, ", ")), " ()")
}
