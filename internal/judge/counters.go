package judge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// omittedAtZero has the counters that Kubernetes leaves out of a workload's status while they are 0.
var omittedAtZero = map[string]string{
	"apps/v1 Deployment":       "replicas updatedReplicas readyReplicas availableReplicas unavailableReplicas",
	"apps/v1 ReplicaSet":       "fullyLabeledReplicas readyReplicas availableReplicas",
	"apps/v1 StatefulSet":      "readyReplicas currentReplicas updatedReplicas availableReplicas",
	"apps/v1 DaemonSet":        "updatedNumberScheduled numberAvailable numberUnavailable",
	"batch/v1 Job":             "active succeeded failed",
	"v1 ReplicationController": "fullyLabeledReplicas readyReplicas availableReplicas",
}

// addOmittedZero puts in such a counter if an expression has missed it, and says whether it did.
// Until the controller has written the status, a missing counter says nothing.
func addOmittedZero(state any, missed error) bool {
	_, key, _ := strings.Cut(missed.Error(), "no such key: ")
	content, _ := state.(map[string]any)
	status, _ := content["status"].(map[string]any)
	object := unstructured.Unstructured{Object: content}
	counters := strings.Fields(omittedAtZero[object.GetAPIVersion()+" "+object.GetKind()])
	if !slices.Contains(counters, key) || status[key] != nil || status["observedGeneration"] == nil && status["startTime"] == nil {
		return false
	}
	status[key] = int64(0)
	return true
}
