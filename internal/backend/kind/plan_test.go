package kind

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestARebuiltImageOrServicesChangeTheKey(t *testing.T) {
	plain := &Plan{workloads: []string{"workloads/a", "workloads/b"}}
	assert.Equal(t, plain.Key(), (&Plan{workloads: []string{"workloads/b", "workloads/a"}}).Key())
	assert.Check(t, plain.Key() != (&Plan{workloads: []string{"workloads/a", "workloads/c"}}).Key())
	assert.Check(t, plain.Key() != (&Plan{workloads: plain.workloads, dns: "workloads/dns"}).Key())
}
