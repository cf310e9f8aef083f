package kind

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// specOf starts on the first minor, and is upgraded to the second if there is one.
func specOf(minors ...int) backend.Spec {
	spec := backend.Spec{Release: release.Release{Version: release.Version{Minor: minors[0]}}}
	if len(minors) > 1 {
		spec.Upgrades = []release.Release{{Version: release.Version{Minor: minors[1]}}}
	}
	return spec
}

func TestARunGetsTheEtcdThatItDependsOnOrIsSkipped(t *testing.T) {
	for _, test := range []struct {
		minors []int
		reads  bool
		want   string
	}{
		{[]int{21}, false, "3.5."}, {[]int{21}, true, "3.4."}, {[]int{33}, true, "3.5."},
		{[]int{34}, false, "3.5."}, {[]int{34}, true, "3.6."}, {[]int{33, 34}, true, "3.5."},
		{[]int{35, 36}, false, "3.6."}, {[]int{36}, false, "3.6."}, {[]int{37}, false, "3.7."},
	} {
		spec := specOf(test.minors...)
		spec.ReadsEtcd = test.reads
		got, err := etcdFor(spec, true)
		assert.Check(t, err == nil && strings.HasPrefix(got, test.want), "%v: %s, %v", test, got, err)
		_, err = etcdFor(spec, false)
		assert.Check(t, cmp.Equal(failure.Is[*failure.Unsupported](err), test.want != "3.5."), test)
	}
}

func TestANodeGetsTheRuntimeThatItsRunNeeds(t *testing.T) {
	for _, test := range []struct {
		minors            []int
		runtime           string
		recent, foreign   bool
		containerd2, runc bool
	}{
		{minors: []int{35}, runtime: scenario.Containerd},
		{minors: []int{36}, runtime: scenario.Containerd, containerd2: true, runc: true},
		{minors: []int{35, 36}, runtime: scenario.Containerd, containerd2: true, runc: true},
		{minors: []int{30}, runtime: scenario.Containerd2, containerd2: true, runc: true},
		{minors: []int{34}, runtime: scenario.Containerd, recent: true, containerd2: true, runc: true},
		{minors: []int{22}, runtime: scenario.Containerd, recent: true},
		{minors: []int{36}, runtime: scenario.Containerd1, recent: true},
		{minors: []int{36}, runtime: scenario.Containerd, recent: true, foreign: true},
		{minors: []int{34}, runtime: scenario.CRIO},
		{minors: []int{34}, runtime: scenario.CRIO, recent: true, runc: true},
	} {
		spec := specOf(test.minors...)
		spec.Nodes, spec.RecentRuntime = []backend.NodeSpec{{Runtime: test.runtime}}, test.recent
		got := Shape{Foreign: test.foreign}.nodeImage(spec, 0)
		assert.Check(t, got.Containerd2 == test.containerd2 && got.RecentRunc == test.runc, "%+v: %+v", test, got)
	}
}

func TestKubeadmIsToldOfTheEtcdThatTheControlPlaneHas(t *testing.T) {
	spec, shape := specOf(37), Shape{Version: release.Version{Minor: 37}, Etcd: "3.7.1"}
	spec.Nodes = make([]backend.NodeSpec, 2)
	assert.Equal(t, shape.nodeImage(spec, 0).Etcd, "3.7.1")
	assert.Equal(t, shape.nodeImage(spec, 1).Etcd, "")
	assert.Check(t, cmp.Contains(fmt.Sprint(shape.kindConfig(true).KubeadmConfigPatches), "imageTag: 3.7.1-0}"))
}

// kind writes v1beta4 from 1.36 on, which has moved the timeouts.
func TestPatchesSuitTheFormatThatKindWrites(t *testing.T) {
	for minor, v1beta3 := range map[int]bool{35: true, 36: false, 37: false} {
		patches := fmt.Sprint(Shape{Version: release.Version{Minor: minor}}.kindConfig(true).KubeadmConfigPatches)
		assert.Check(t, cmp.Equal(strings.Contains(patches, "timeoutForControlPlane"), v1beta3), minor)
		assert.Check(t, cmp.Equal(strings.Contains(patches, "timeouts:"), !v1beta3), minor)
	}
}
