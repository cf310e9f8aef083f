package kind

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
)

func TestOldReleasesAreUnsupported(t *testing.T) {
	at := func(minor int) release.Release { return release.Release{Version: release.Version{Minor: minor}} }
	single := func(minor int) backend.Spec { return backend.Spec{Release: at(minor), Nodes: []backend.NodeSpec{{}}} }
	skewed := backend.Spec{Release: at(20), Nodes: []backend.NodeSpec{{}, {Kubelet: new(at(18))}}}
	assert.Check(t, checkSupported(single(18), false))
	assert.Check(t, cmp.ErrorContains(checkSupported(single(18), true), "cgroup v2"))
	assert.Check(t, cmp.ErrorContains(checkSupported(skewed, true), "cgroup v2"))
	assert.Check(t, failure.Is[*failure.Unsupported](checkSupported(single(16), false)))
}

func TestARebuiltImageOrServicesChangeTheKey(t *testing.T) {
	plain := &Plan{workloads: []string{"workloads/a", "workloads/b"}}
	assert.Equal(t, plain.Key(), (&Plan{workloads: []string{"workloads/b", "workloads/a"}}).Key())
	assert.Check(t, plain.Key() != (&Plan{workloads: []string{"workloads/a", "workloads/c"}}).Key())
	assert.Check(t, plain.Key() != (&Plan{workloads: plain.workloads, dns: "workloads/dns"}).Key())
}
