package fault

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/timeline"
)

func TestAFaultExcusesNoMoreThanItTakesDown(t *testing.T) {
	one := fake.New(t).Start(1).Nodes()
	down := Outages{{Node: "worker", Component: "runtime"}, {Sidecar: "nfs"}}
	assert.Check(t,
		down.Cover("worker", "kubelet") && down.Cover("worker", "ready"))
	assert.Check(t, down.coverSource(timeline.Source{Log: "nfs"}, one))
	assert.Check(t,
		!down.Cover("control-plane", "kubelet") && !down.Cover("worker", "node") && !down.CoverSidecar("other"))
	assert.Check(t, !down.coverSource(timeline.Source{Kind: "Pod"}, one))
	assert.Check(t, !down.coverSource(timeline.Source{Node: "worker"}, one))
	assert.Check(t, Outages{{Component: "etcd"}}.coverSource(timeline.Source{Kind: "Pod"}, one))
}
