package scenario

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestAKindIsKnownInEachSpelling(t *testing.T) {
	for kind, spellings := range map[string]string{
		"Pod": "Pod/web pods po", "PodTemplate": "podtemplates", "NetworkPolicy": "netpol networkpolicies",
		"Ingress": "ingresses", "IngressClass": "ingressclass", "Gateway": "gateways",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			for _, other := range strings.Fields("Pod PodTemplate NetworkPolicy Ingress IngressClass Gateway") {
				assert.Check(t, ParseRef(spelling).IsKind(other) == (other == kind), "%s and %s", spelling, other)
			}
		}
	}
}

func TestAReferenceMeansTheKindThatKubectlWould(t *testing.T) {
	for _, c := range []struct {
		ref, apiVersion, kind string
		want                  bool
	}{
		{"Pod/web", "v1", "Pod", true},
		{"service", "v1", "Service", true},
		{"service", "serving.knative.dev/v1", "Service", false},
		{"service.serving", "serving.knative.dev/v1", "Service", true},
		{"service.serving.knative.dev", "v1", "Service", false},
		{"widgets.a.example.com", "b.example.com/v1", "Widget", false},
		{"deployments.v1.apps", "apps/v1", "Deployment", true},
		{"pod.v1", "v1", "Pod", true},
		{"service.v1.example.com", "v1.example.com/v1", "Service", true},
	} {
		assert.Check(t, cmp.Equal(ParseRef(c.ref).Means(c.apiVersion, c.kind), c.want), c)
	}
}
