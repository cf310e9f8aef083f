package record

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/timeline"
)

func TestWhichPoliciesAProbeGoesPast(t *testing.T) {
	var pod corev1.Pod
	const text = "{metadata: {labels: {app: web}}, spec: {containers: [{ports: [{name: http, containerPort: 80}]}]}}"
	assert.NilError(t, yaml.Unmarshal([]byte(text), &pod))
	closed, limited := &timeline.Bypassed{Closed: true}, &timeline.Bypassed{}
	for spec, want := range map[string]*timeline.Bypassed{
		"":                                      closed,
		"podSelector: {matchLabels: {app: db}}": nil,
		"ingress: [{}]":                         nil,
		"ingress: [{ports: [{port: http}]}]":    nil,
		"ingress: [{ports: [{port: 70, endPort: 90}]}]":                 nil,
		"ingress: [{ports: [{port: 81}]}]":                              closed,
		"ingress: [{ports: [{port: 80, protocol: UDP}]}]":               closed,
		"ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]": limited,
		"ingress: [{from: [{podSelector: {matchLabels: {app: wbe}}}]}]": closed,
		"ingress: [{from: [{namespaceSelector: {}}]}]":                  limited,
	} {
		var policy networkingv1.NetworkPolicy
		assert.NilError(t, yaml.Unmarshal([]byte("{policyTypes: [Ingress], "+spec+"}"), &policy.Spec))
		all := policies{all: []networkingv1.NetworkPolicy{policy}, pods: []corev1.Pod{pod}}
		assert.Check(t, cmp.DeepEqual(all.bypassed(&pod, intstr.FromInt32(80)), want), spec)
	}
}
