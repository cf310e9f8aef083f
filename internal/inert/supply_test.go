package inert

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
)

func TestTheAddonServesNoClassOfAnotherDriver(t *testing.T) {
	for driver, lacks := range map[string]bool{"gpu.example.com": false, "gpu.example.org": true} {
		s := fake.Scenario(t, "steps: [{apply: claim.yaml}]\nfixed: [{object: {ref: resourceclaim/a}}]\n", "claim.yaml", `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: own},
  spec: {selectors: [{cel: {expression: 'device.driver == "`+driver+`"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: a},
  spec: {devices: {requests: [{name: a, exactly: {deviceClassName: own}}]}}}`)
		assert.Check(t, cmp.Equal(lacksDeviceClass(s.Manifests()), lacks), driver)
	}
}
