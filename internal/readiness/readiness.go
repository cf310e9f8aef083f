// Package readiness says whether an object of any kind is ready, from its state alone.
//
// The answer is that of kstatus, except where kstatus calls an object current without evidence that it works.
package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Level is what an object's status says.
type Level int

// The levels. An object is Silent if its status says neither.
const (
	Silent Level = iota
	NotReady
	Ready
)

// State is how an object stands.
type State struct {
	Level Level
	// Text ends a sentence that starts with the object's name.
	Text string
}

func notReady(why string) State {
	return State{NotReady, strings.TrimSuffix("is not ready ("+why+")", " ()")}
}

var ready = State{Ready, "is ready"}

// stricter has, by kind and group, what else must be so of an object that kstatus calls current.
var stricter = map[string]func(*unstructured.Unstructured) State{
	"Pod":                               podNotFailed,
	"Job.batch":                         jobCompleted,
	"StatefulSet.apps":                  revisionRuns,
	"DaemonSet.apps":                    hasNodes,
	"ReplicationController":             replicasReady,
	"Namespace":                         inPhase("Active"),
	"PersistentVolume":                  inPhase("Available", "Bound"),
	"APIService.apiregistration.k8s.io": conditionTrue("Available"),
}

// Of judges an object as the API server has stored it.
func Of(object *unstructured.Unstructured) State {
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return State{Silent, fmt.Sprintf("has a status that cannot be read (%v)", err)}
	case result.Status != status.CurrentStatus:
		return notReady(result.Message)
	}
	kind := object.GroupVersionKind().GroupKind()
	if check, found := stricter[kind.String()]; found {
		return check(object)
	}
	_, hasStatus := object.Object["status"]
	builtIn := scenario.Ref{Kind: strings.ToLower(kind.Kind), Group: kind.Group}.BuiltIn()
	if status.GetLegacyConditionsFn(object) != nil || builtIn && !hasStatus {
		return ready
	}
	return conditionTrue("Ready")(object)
}

func podNotFailed(pod *unstructured.Unstructured) State {
	switch status.GetStringField(pod.Object, ".status.phase", "") {
	case "Failed":
		return State{NotReady, "has failed"}
	case "Succeeded":
		return State{Ready, "has succeeded"}
	}
	return ready
}

// jobCompleted is there because kstatus is content with a Job that has started.
func jobCompleted(job *unstructured.Unstructured) State {
	if Conditions(job)["Complete"].Status != "True" {
		return State{NotReady, "has not completed"}
	}
	return State{Ready, "has completed"}
}

// replicasReady covers what kstatus does not count: a ReplicationController, and a StatefulSet with OnDelete.
func replicasReady(workload *unstructured.Unstructured) State {
	wanted := status.GetIntField(workload.Object, ".spec.replicas", 1)
	if up := status.GetIntField(workload.Object, ".status.readyReplicas", 0); up < wanted {
		return notReady(fmt.Sprintf("Ready: %d/%d", up, wanted))
	}
	return ready
}

// revisionRuns needs the latest revision in each pod above a partition, and in at least one.
// kstatus takes a StatefulSet for rolled out as soon as its strategy has nothing left to do.
func revisionRuns(set *unstructured.Unstructured) State {
	number := func(path string) int { return status.GetIntField(set.Object, path, 0) }
	revision := func(name string) string { return status.GetStringField(set.Object, ".status."+name+"Revision", "") }
	replicas, updated := number(".spec.replicas"), number(".status.updatedReplicas")
	wanted := max(min(1, replicas), replicas-number(".spec.updateStrategy.rollingUpdate.partition"))
	if revision("current") != revision("update") && updated < wanted {
		return notReady(fmt.Sprintf("Updated: %d/%d", updated, wanted))
	}
	return replicasReady(set)
}

func hasNodes(set *unstructured.Unstructured) State {
	if status.GetIntField(set.Object, ".status.desiredNumberScheduled", 0) == 0 {
		return State{Silent, "has no node to run on"}
	}
	return ready
}

func inPhase(phases ...string) func(*unstructured.Unstructured) State {
	return func(object *unstructured.Unstructured) State {
		if phase := status.GetStringField(object.Object, ".status.phase", ""); !slices.Contains(phases, phase) {
			return notReady(phase)
		}
		return ready
	}
}

func conditionTrue(name string) func(*unstructured.Unstructured) State {
	return func(object *unstructured.Unstructured) State {
		condition, found := Conditions(object)[name]
		switch {
		case !found:
			return State{Silent, "has no " + name + " condition"}
		case condition.Status != "True":
			return notReady(condition.Message)
		case condition.ObservedGeneration != 0 && condition.ObservedGeneration < object.GetGeneration():
			return notReady(fmt.Sprintf("its %s condition is about generation %d, and it is at %d",
				name, condition.ObservedGeneration, object.GetGeneration()))
		}
		return ready
	}
}

// Condition is an item of status.conditions.
type Condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

// Conditions reads those of any kind, by their types.
func Conditions(object *unstructured.Unstructured) map[string]Condition {
	byType := map[string]Condition{}
	items, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(key string) string { return status.GetStringField(fields, key, "") }
		generation, _, _ := unstructured.NestedInt64(fields, "observedGeneration")
		byType[text("type")] = Condition{text("type"), text("status"), text("reason"), text("message"), generation}
	}
	return byType
}
