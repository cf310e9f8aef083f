package health_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial/fault"
	"github.com/relapse-project/relapse/internal/trial/health"
)

// watched is a node and a side container under a monitor, in a scenario that declares the scheduler broken.
type watched struct {
	*health.Monitor
	t          *testing.T
	ctx        context.Context //nolint:containedctx // it is the monitor's answer
	node, side *fake.Machine
	faults     *fault.Injector
	out        *timeline.Writer
}

func watch(t *testing.T, b *fake.Backend) *watched {
	t.Helper()
	s := fake.Scenario(t, `
breaks: [scheduler]
steps: [{exec: {in: node, command: [echo]}, name: a}]
bug: [{step: {name: a, exitCode: 1}}]
fixed: [{step: {name: a, exitCode: 0}}]`)
	cluster := b.Start(1)
	out, err := timeline.Create(filepath.Join(t.TempDir(), "timeline"), timeline.Start{})
	assert.NilError(t, err)
	w := &watched{t: t, node: cluster.Machines[0], side: cluster.NewSidecar("db"), out: out}
	sidecars := []backend.Sidecar{w.side}
	w.faults = fault.NewInjector(t.Context(), s, cluster, sidecars, out)
	w.Monitor = health.NewMonitor(s, cluster, sidecars, w.faults, out)
	ctx, stop := w.Watch(t.Context())
	w.ctx = ctx
	t.Cleanup(func() {
		stop()
		assert.Check(t, out.Close())
	})
	return w
}

func (w *watched) inject(f scenario.Fault) {
	assert.NilError(w.t, w.faults.Inject(w.t.Context(), f))
	w.Refresh(w.ctx)
}

func TestOnlyWhatTheScenarioDidIsExcused(t *testing.T) {
	const brief = scenario.Duration(10 * time.Second)
	for name, c := range map[string]struct {
		happen func(*watched)
		broken string
	}{
		"nothing": {func(*watched) {}, ""},
		"a crash": {
			func(w *watched) { w.node.SetProblem("etcd", protocol.NotRunning) },
			"the etcd on control-plane is not running",
		},
		"a restart":        {func(w *watched) { w.node.Restart("kubelet") }, "the kubelet on control-plane restarted"},
		"a declared crash": {func(w *watched) { w.node.SetProblem("scheduler", protocol.NotRunning) }, ""},
		"a long silence": {
			func(w *watched) { w.node.SetProblem("apiserver", "is slow") }, "the apiserver on control-plane is slow",
		},
		"a short silence": {func(w *watched) {
			w.node.SetProblem("apiserver", "is slow")
			time.Sleep(10 * time.Second)
			w.node.SetProblem("apiserver", "")
		}, ""},
		"a side container that ends": {
			func(w *watched) { assert.Check(w.t, w.side.Stop(w.ctx, 0)) }, "side container db has exited",
		},
		"a side container that comes back": {func(w *watched) {
			assert.Check(w.t, w.side.Stop(w.ctx, 0))
			assert.Check(w.t, w.side.Start(w.ctx))
		}, "side container db restarted"},
		"faults": {func(w *watched) {
			w.inject(scenario.Fault{Stop: "sidecar/db", For: brief})
			w.inject(scenario.Fault{Stop: "kubelet", For: brief})
		}, ""},
		"a restart beside a fault": {func(w *watched) {
			w.inject(scenario.Fault{Stop: "kubelet", For: brief})
			w.node.Restart("etcd")
		}, "the etcd on control-plane restarted"},
		"a restart long after a fault": {func(w *watched) {
			w.inject(scenario.Fault{Stop: "kubelet", For: brief})
			time.Sleep(time.Minute)
			w.node.Restart("kubelet")
		}, "the kubelet on control-plane restarted"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, fake.New(t))
				c.happen(w)
				time.Sleep(2 * time.Minute)
				err := w.Confirm(w.ctx)
				if c.broken == "" {
					assert.NilError(t, err)
					return
				}
				assert.ErrorContains(t, err, c.broken)
				assert.Check(t, w.ctx.Err() != nil && failure.Is[*failure.Infrastructure](err))
			})
		})
	}
}

func TestAFaultThatOutlastsItsTimeBreaksTheCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		b.Intercept = fake.FailAt(fake.Call{Name: "db Start", N: 1}, fake.ErrInjected)
		w := watch(t, b)
		w.inject(scenario.Fault{Stop: "sidecar/db", For: scenario.Duration(time.Second)})
		time.Sleep(2 * time.Second)
		assert.ErrorContains(t, w.Confirm(w.ctx), `undoing "stop sidecar/db for 1s"`)
	})
}

func TestACommandMayRestartAComponentAndThatIsNoted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, fake.New(t))
		done := w.AllowRestarts(w.ctx)
		w.node.SetProblem("kubelet", protocol.NotRunning)
		time.Sleep(10 * time.Second)
		w.node.Restart("kubelet")
		done()
		assert.NilError(t, w.Confirm(w.ctx))
		notes, _ := w.Notes()
		assert.DeepEqual(
			t,
			notes,
			[]string{"the kubelet on control-plane restarted or was unhealthy during a command on a node"},
		)
	})
}

func TestASlowHostIsEnteredInTheTimeline(t *testing.T) {
	for slowdown, want := range map[float64][]float64{3: nil, 12: {3}} {
		synctest.Test(t, func(t *testing.T) {
			b := fake.New(t)
			b.Slowdown = slowdown
			var factors []float64
			assert.NilError(t, timeline.Scan(watch(t, b).out.Path(), func(e *timeline.Entry) {
				if e.Slow != nil {
					factors = append(factors, e.Slow.Factor)
				}
			}))
			assert.Check(t, cmp.DeepEqual(factors, want))
		})
	}
}
