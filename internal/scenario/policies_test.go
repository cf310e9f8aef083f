package scenario_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
)

func TestWhatAScenarioAsksOfItsCluster(t *testing.T) {
	const (
		policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}}"
		pod    = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [
  {name: a, image: "docker.io/library/busybox:1.36"}, {name: b, image: example.com/busybox}]}}`
		text = `
steps:
  - apply: app.yaml
  - kubectl: [run, x, --image=busybox]
  - patch: {object: pod/web, strategic: {spec: {containers: [{name: a, image: "busybox:musl"}]}}}
fixed: [{object: {ref: networkpolicy/deny}, for: 1s}]`
	)
	both := fake.Scenario(t, text, "app.yaml", policy+"\n---\n"+pod)
	want := []string{"busybox", "busybox:musl", "docker.io/library/busybox:1.36"}
	assert.Check(t, cmp.DeepEqual(both.BusyboxImages(), want))
	assert.Check(t, both.NeedsPolicies())
	assert.Check(t, !fake.Scenario(t, text, "app.yaml", policy).NeedsPolicies())
	own := fake.Scenario(t, "cluster: {networkPolicies: false}"+text, "app.yaml", policy+"\n---\n"+pod)
	assert.Check(t, !own.NeedsPolicies())
}
