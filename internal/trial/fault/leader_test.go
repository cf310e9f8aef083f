package fault

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/timeline"
)

// threeRig has both Leases renewed every second, by the node in leader.
func threeRig(t *testing.T, faults ...string) (_ *rig, leader *atomic.Value) {
	t.Helper()
	r := newRig(t, fake.New(t), parseFor(t, 3, faults...))
	leader = &atomic.Value{}
	leader.Store("control-plane2")
	renew := func() {
		for _, component := range backend.LeasedComponents {
			if node := leader.Load().(string); node != "" {
				r.server.Put(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
  metadata: {name: kube-%s, namespace: kube-system}, spec: {holderIdentity: %s_id, renewTime: "%s"}}`,
					component, node, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
			}
		}
	}
	renew()
	go func(ctx context.Context) {
		for ticks := time.Tick(time.Second); ; renew() {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	}(t.Context())
	return r, leader
}

func (r *rig) lastEffect() (last timeline.Effect) {
	assert.NilError(r.t, r.Examine(r.t.Context()))
	assert.NilError(r.t, timeline.Scan(r.out.Path(), func(e *timeline.Entry) {
		if e.Effect != nil {
			last = *e.Effect
		}
	}))
	return last
}

func TestAFaultFindsTheLeader(t *testing.T) {
	for fault, want := range map[string]string{
		"kill: scheduler, node: leader":        "ended its process on control-plane2",
		"kill: etcd, node: leader":             "ended its process on control-plane3",
		"kill: scheduler, node: control-plane": "met only a standby on control-plane",
	} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := threeRig(t, fault)
			r.injectAll()
			seen := r.lastEffect()
			assert.Check(t, cmp.Equal(seen.Text, want))
			assert.Check(t, cmp.Equal(seen.Met == 0, seen.Advice != ""), fault)
			assert.NilError(t, r.Close(t.Context(), true))
		})
	}
}

func TestAFaultOnTheLeadersNodeWaitsForASuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, leader := threeRig(t, "kill: node/control-plane2")
		leader.Store("")
		began := time.Now()
		time.AfterFunc(15*time.Second, func() { leader.Store("control-plane") })
		r.injectAll()
		assert.Check(t, time.Since(began) >= 15*time.Second)
		assert.NilError(t, r.Close(t.Context(), true))
	})
}

func TestTheAPIIsExcusedOnlyOnceEtcdHasLostItsQuorum(t *testing.T) {
	three := backend.ControlPlanes(fake.New(t).StartWith(backend.Spec{Nodes: make([]backend.NodeSpec, 3), ControlPlanes: 3}))
	one := Outages{{Node: "control-plane", Component: "etcd"}}.withQuorum(three)
	assert.Check(t, one.Cover("control-plane", "apiserver") && !one.Cover("control-plane2", "apiserver"))
	assert.Check(t, !one.coverSource(timeline.Source{Kind: "Pod"}, three))

	two := append(one, Outage{Node: "control-plane3", Component: backend.ComponentNode}).withQuorum(three)
	assert.Check(t, two.Cover("control-plane2", "scheduler") && !two.Cover("control-plane2", "kubelet"))
	assert.Check(t, two.coverSource(timeline.Source{Kind: "Pod"}, three))
}
