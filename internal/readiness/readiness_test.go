package readiness_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/readiness"
)

func TestAnObjectIsReadyOnlyByEvidence(t *testing.T) {
	const (
		deployment = `apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 1}, `
		available  = `readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]`
		job        = `apiVersion: batch/v1, kind: Job, `
		onDelete   = `apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, `
		ticket     = `apiVersion: example.com/v1, kind: Ticket, metadata: {generation: 2}, `
	)
	for level, objects := range map[readiness.Level][]string{
		readiness.Ready: {
			deployment + `status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, ` + available + `}`,
			job + `status: {conditions: [{type: Complete, status: "True"}]}`,
			onDelete + `status: {readyReplicas: 2}`,
			ticket + `status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`,
			`apiVersion: v1, kind: Pod, status: {phase: Succeeded}`,
			`apiVersion: v1, kind: ServiceAccount`,
			`apiVersion: v1, kind: Namespace, status: {phase: Active}`,
		},
		readiness.NotReady: {
			deployment + `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, ` + available + `}`,
			deployment + `status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, ` + available + `}`,
			job + `status: {startTime: "2026-01-01T00:00:00Z", active: 1}`,
			job + `status: {conditions: [{type: Failed, status: "True"}]}`,
			onDelete + `status: {readyReplicas: 1}`,
			onDelete + `status: {readyReplicas: 2, updatedReplicas: 1, currentRevision: a, updateRevision: b}`,
			`apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 1, updateStrategy: {rollingUpdate: {partition: 1}}},
 status: {replicas: 1, readyReplicas: 1, currentRevision: a, updateRevision: b}`,
			ticket + `status: {conditions: [{type: Ready, status: "False"}]}`,
			ticket + `status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`,
			ticket + `status: {observedGeneration: 1}`,
			`apiVersion: v1, kind: Pod, status: {phase: Failed}`,
			`apiVersion: v1, kind: ReplicationController, spec: {replicas: 1}, status: {replicas: 1}`,
			`apiVersion: v1, kind: PersistentVolume, status: {phase: Released}`,
			`apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`,
			`apiVersion: apiregistration.k8s.io/v1, kind: APIService,
 status: {conditions: [{type: Available, status: "False"}]}`,
		},
		readiness.Silent: {
			ticket + `spec: {}`,
			`apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 1},
 status: {observedGeneration: 1, desiredNumberScheduled: 0}`,
			ticket + `status: {observedGeneration: 2, phase: Failed}`,
			ticket + `status: {conditions: broken}`,
			`apiVersion: networking.k8s.io/v1, kind: Ingress, status: {loadBalancer: {}}`,
		},
	} {
		for _, text := range objects {
			var object unstructured.Unstructured
			assert.NilError(t, yaml.Unmarshal([]byte("{"+text+"}"), &object))
			assert.Check(t, cmp.Equal(readiness.Of(&object).Level, level), text)
		}
	}
}
