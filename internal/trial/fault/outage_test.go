package fault

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/timeline"
)

func TestAFaultExcusesNoMoreThanItTakesDown(t *testing.T) {
	down := Outages{{Node: "worker", Component: "runtime"}, {Sidecar: "nfs"}}
	assert.Check(t,
		down.Cover("worker", "kubelet") && down.Cover("worker", "ready") && down.CoverSource(timeline.Source{Log: "nfs"}))
	assert.Check(t,
		!down.Cover("control-plane", "kubelet") && !down.Cover("worker", "node") && !down.CoverSidecar("other"))
	assert.Check(t, !down.CoverSource(timeline.Source{Kind: "Pod"}) && !down.CoverSource(timeline.Source{Node: "worker"}))
	assert.Check(t, Outages{{Component: "etcd"}}.CoverSource(timeline.Source{Kind: "Pod"}))
}
