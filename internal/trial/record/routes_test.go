package record

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/scenario"
)

func TestWhatIsAskedOfAPort(t *testing.T) {
	const plain = "clusterIP: 10.96.0.5, ports: [{port: 80, targetPort: web}]"
	get := func(action string) string { return "readinessProbe: {httpGet: {scheme: HTTP, " + action + "}}" }
	ready := get("port: 8080, path: ready")
	for name, c := range map[string]struct {
		service, path string
		probes        []string
		want          string
	}{
		"a readiness probe":      {plain, "", []string{ready, ready}, "http 10.96.0.5:80 GET /ready, 2 pods"},
		"on a port's name":       {plain, "", []string{get("port: web")}, "http 10.96.0.5:80 GET /, 1 pods"},
		"on another port":        {plain, "", []string{get("port: 9000")}, " 10.96.0.5:80 TCP, 1 pods"},
		"that a rollout changes": {plain, "", []string{ready, get("port: 8080, path: /new")}, " 10.96.0.5:80 TCP, 2 pods"},
		"no pod":                 {plain, "", nil, " 10.96.0.5:80 TCP, 0 pods"},
		"a path of the user's":   {plain, "/cart", []string{ready}, "http 10.96.0.5:80 GET /cart, 1 pods"},
		"on a port that says TLS": {"clusterIP: 10.96.0.5, ports: [{port: 443}]", "/", nil,
			"https 10.96.0.5:443 GET /, 0 pods"},
		"headless": {
			"clusterIP: None, ports: [{port: 80, targetPort: web}]", "", []string{"args: []"},
			" web.shop.svc.cluster.local.:8080 TCP, 1 pods",
		},
	} {
		var service corev1.Service
		assert.NilError(t, yaml.Unmarshal(
			[]byte("{metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, "+c.service+"}}"), &service))
		pods := make([]corev1.Pod, 1+len(c.probes)) // the first is none of the Service's
		for i, probe := range c.probes {
			assert.NilError(t, yaml.Unmarshal([]byte("{metadata: {labels: {app: web}}, spec: {containers: "+
				"[{ports: [{name: web, containerPort: 8080}], "+probe+"}]}}"), &pods[i+1]))
		}
		got := routeOf(scenario.SendTraffic{Path: c.path}, service, service.Spec.Ports[0], policies{pods: pods})
		assert.Check(t, cmp.Equal(fmt.Sprintf("%s %s %s, %d pods", got.Scheme, got.Address, got.request(), got.pods), c.want),
			name)
	}
}

func TestWhomAPolicyShutsOut(t *testing.T) {
	var guards policies
	assert.NilError(t, yaml.Unmarshal([]byte(`[{spec: {podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress],
  ingress: [{from: [{podSelector: {matchLabels: {app: reports}}}]}]}}]`), &guards.all))
	for _, name := range []string{"web", "client", "reports"} {
		var pod corev1.Pod
		assert.NilError(t, yaml.Unmarshal(fmt.Appendf(nil, `metadata: {uid: %[1]s, labels: {app: %[1]s},
  ownerReferences: [{kind: StatefulSet, name: %[1]s, controller: true}]}`, name), &pod))
		guards.pods = append(guards.pods, pod)
	}
	assert.DeepEqual(t, guards.shutOut(guards.pods[:1], intstr.FromInt(80)), []string{"statefulset/client"})
}
