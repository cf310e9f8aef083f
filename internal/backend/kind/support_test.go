package kind

import (
	"errors"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestClustersThatCannotStartAreUnsupported(t *testing.T) {
	at := func(minor int) release.Release { return release.Release{Version: release.Version{Minor: minor}} }
	single := func(minor int, runtime string) backend.Spec {
		return backend.Spec{Release: at(minor), Nodes: []backend.NodeSpec{{Runtime: runtime}}}
	}
	skewed := func(minor int, runtime string) backend.Spec {
		worker := backend.NodeSpec{Kubelet: new(at(minor - 2)), Runtime: runtime}
		return backend.Spec{Release: at(minor), Nodes: []backend.NodeSpec{{}, worker}}
	}
	nfs, ready := single(34, ""), single(34, scenario.Containerd2)
	nfs.Sidecars = []scenario.Sidecar{{NFS: &scenario.NFS{}}}
	ready.Release.Origin = "kindest/node:v1.34.0"
	pulling := single(34, scenario.CRIO)
	pulling.Sidecars = []scenario.Sidecar{{Registry: &scenario.Registry{}}}
	in := func(family protocol.IPFamily, spec backend.Spec) backend.Spec {
		spec.IPFamily = family
		return spec
	}
	v1, v2, rootless := host{}, host{cgroupV2: true}, host{cgroupV2: true, rootless: true}
	for i, test := range []struct {
		spec backend.Spec
		host host
		want string
	}{
		{single(16, ""), v1, "before 1.17"},
		{single(18, ""), v1, ""},
		{single(18, ""), v2, "cgroup v2"},
		{skewed(20, ""), v2, "cgroup v2"},
		{single(21, ""), rootless, "rootless"},
		{single(22, ""), rootless, ""},
		{nfs, v2, ""},
		{pulling, v2, "only containerd can pull"},
		{backend.Spec{Release: at(22), ControlPlanes: 3}, v2, "three control-plane nodes take Kubernetes 1.23"},
		{backend.Spec{Release: at(23), ControlPlanes: 3}, v2, ""},
		{in(protocol.DualStack, nfs), v2, ""},
		{in(protocol.IPv6Only, nfs), v2, "only over IPv4"},
		{in(protocol.DualStack, single(21, "")), v2, ""},
		{in(protocol.DualStack, skewed(22, "")), v2, "ipFamily: dual takes Kubernetes 1.21"},
		{nfs, rootless, "NFS"},
		{single(22, scenario.CRIO), v2, "cri-o cannot serve"},
		{skewed(24, scenario.CRIO), v2, "cri-o cannot serve"},
		{single(23, scenario.CRIO), v2, ""},
		{single(22, scenario.Containerd2), v2, "containerd@2 cannot serve"},
		{single(23, scenario.Containerd2), v2, ""},
		{single(37, scenario.Containerd1), v2, ""},
		{single(38, scenario.Containerd1), v2, "containerd@1 cannot serve"},
		{single(38, scenario.Containerd), v2, ""},
		{ready, v2, "its own containerd"},
	} {
		err := checkSupported(test.spec, test.host)
		if test.want == "" {
			assert.Check(t, err, "row %d", i)
			continue
		}
		assert.Check(t, cmp.ErrorContains(err, test.want), "row %d", i)
		assert.Check(t, failure.Is[*failure.Unsupported](err), "row %d", i)
	}
}

func TestOnlyAHostThatLacksIPv6IsUnsupported(t *testing.T) {
	for err, unsupported := range map[error]bool{
		&machines.ExitError{Code: 1, Output: "ip6tables-restore: unable to initialize table 'nat'"}: true,
		errors.New("Cannot read IPv6 setup for bridge"):                                             true,
		errors.New("no space left on device"):                                                       false,
	} {
		explained := explainIPv6(err)
		assert.Check(t, cmp.ErrorContains(explained, err.Error()))
		assert.Check(t, cmp.Equal(failure.Is[*failure.Unsupported](explained), unsupported), err)
	}
}
