package fault

import (
	"context"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// lasting has each fault that stays until it is undone, with each sort of target.
var lasting = []string{
	"stop: kubelet",
	"stop: runtime",
	"stop: scheduler",
	"stop: kube-proxy",
	"stop: kube-proxy, node: worker",
	"stop: sidecar/db",
	"kill: node",
	"pause: node/worker",
	"pause: sidecar/db",
	"kubelet: {config: {maxPods: 5}, flags: [--x]}",
	"write: {path: /data/file, content: new}",
	"write: {path: /new/file, content: new}",
	"remove: /data/file",
	"remove: /data",
	"fill: {path: /data}",
	"drop: {to: sidecar/db}",
	"reject: {to: apiserver}",
	"lose: {to: node/control-plane, percent: 5}",
	"limit: {to: node/worker, rate: 1mbit}, node: control-plane",
	"drop: {from: pod/web, to: pod/db}",
	"limit: {from: 'pod/*', to: apiserver, rate: 1mbit}",
	"delay: {to: sidecar/db, latency: 1s}",
	"dns: {name: db, answer: timeout}",
	"drain: node",
	"clock: {offset: -10m}",
	"stress: {in: pod/web, cpu: 1}",
	"io: {path: /data, error: EIO}",
	"api: {client: scheduler, error: 500}",
	"csi: {call: NodeStageVolume, error: Internal}",
	"csi: {call: CreateVolume, loseReply: true}",
	"shutdown: node/worker",
}

// momentary has each fault that ends by itself, with the machine and the component that get a new process.
var momentary = map[string][2]string{
	"restart: kubelet":    {"worker", "kubelet"},
	"restart: runtime":    {"worker", "runtime"},
	"restart: scheduler":  {"control-plane", "scheduler"},
	"restart: kube-proxy": {"control-plane", "kube-proxy"},
	"kill: kube-proxy":    {"worker", "kube-proxy"},
	"kill: etcd":          {"control-plane", "etcd"},
	"reboot: node":        {"worker", "kubelet"},
}

func TestEveryFaultHasARow(t *testing.T) {
	assert.DeepEqual(t, slices.Sorted(maps.Keys(planners)), slices.Sorted(slices.Values(scenario.FaultActions())))
}

func TestEveryFaultIsTested(t *testing.T) {
	var tested []string
	for _, step := range parse(t, slices.AppendSeq(slices.Clone(lasting), maps.Keys(momentary))...).Steps[1:] {
		verb, _ := step.Fault.Action()
		tested = append(tested, verb)
	}
	for _, verb := range scenario.FaultActions() {
		assert.Check(t, cmp.Contains(tested, verb), "add the fault to lasting or to momentary")
	}
}

func (r *rig) recorded() (entries []timeline.Fault) {
	assert.NilError(r.t, timeline.Scan(r.out.Path(), func(e *timeline.Entry) {
		if e.Fault != nil {
			entries = append(entries, *e.Fault)
		}
	}))
	return entries
}

func TestAFaultLastsForItsTime(t *testing.T) {
	for _, fault := range lasting {
		t.Run(fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake.New(t), parse(t, fault+", for: 10s"))
				assert.NilError(t, r.Inject(t.Context(), r.faults[0]))
				time.Sleep(9 * time.Second)
				assert.Check(t, len(r.differences()) > 0, "it has no effect")
				time.Sleep(2 * time.Second)
				assert.Check(t, cmp.Len(r.differences(), 0))
				assert.Check(t, cmp.Len(r.State().Down, 0))
				assert.NilError(t, r.Close(t.Context(), true))
				text := r.faults[0].String()
				assert.DeepEqual(
					t,
					r.recorded(),
					[]timeline.Fault{{ID: 1, Text: text, Timed: true}, {ID: 1, Text: text, Undone: true}},
				)
			})
		})
	}
}

func TestAMomentaryFaultLeavesANewProcess(t *testing.T) {
	for fault, target := range momentary {
		t.Run(fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake.New(t), parse(t, fault))
				node, component := r.machines[target[0]], target[1]
				before := node.PID(component)
				assert.NilError(t, r.Inject(t.Context(), r.faults[0]))
				assert.Check(t, node.PID(component) != before)
				assert.Check(t, r.State().Touched.Cover(target[0], component))
				assert.Check(t, cmp.Len(r.State().Down, 0))
				assert.Check(t, cmp.Len(r.differences(), 0))
				assert.NilError(t, r.Close(t.Context(), true))
				assert.DeepEqual(
					t,
					r.recorded(),
					[]timeline.Fault{{ID: 1, Text: r.faults[0].String(), Momentary: true}},
				)
			})
		})
	}
}

// The calls of the sweep are those that inject the fault, look at it once, and undo it when its time is up.
func TestCloseUndoesAFaultAfterAnyMishap(t *testing.T) {
	for _, fault := range lasting {
		t.Run(fault, func(t *testing.T) {
			s := parse(t, fault+", for: 1500ms")
			fake.Sweep(
				t,
				[]fake.Mishap{fake.Fail, fake.Cancel},
				func(ctx context.Context, t *testing.T, round fake.Round) {
					r := newRig(t, round.Backend, s)
					err := r.Inject(ctx, r.faults[0])
					assert.Check(t, err != nil || len(r.differences()) > 0, "it has no effect, and no error")
					time.Sleep(time.Minute)
					assert.Check(
						t,
						err != nil || r.State().Err != nil || len(r.differences()) == 0,
						"it silently outlasts its time",
					)
					_ = r.Close(t.Context(), true) // it may miss the rules that were never made
					assert.Check(t, cmp.Len(r.differences(), 0))
				},
			)
		})
	}
}

func TestANetworkFaultIsUndoneWhicheverLineFailed(t *testing.T) {
	for _, fault := range []string{"reject: {to: node/control-plane}", "limit: {to: node/control-plane, rate: 1mbit}"} {
		s := parse(t, fault)
		for line, failed := 1, true; failed; line++ {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake.New(t), s)
				r.linesLeft = line
				failed = r.Inject(t.Context(), r.faults[0]) != nil
				assert.Check(t, failed || line > 5, "%s has more lines than %d", fault, line)
				r.linesLeft = 0
				_ = r.Close(t.Context(), false) // it may miss the rules that were never made
				assert.Check(t, cmp.Len(r.differences(), 0), "%s, line %d", fault, line)
			})
		}
	}
}

func TestAFaultThatCannotBeUndoneStopsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		b.Intercept = fake.FailAt(fake.Call{Name: "db Start", N: 1}, fake.ErrInjected)
		r := newRig(t, b, parse(t, "remove: /data/file", "stop: sidecar/db", "stop: kubelet"))
		r.injectAll()
		assert.Error(t, r.Close(t.Context(), true), `undoing "stop sidecar/db": injected failure`)
		assert.DeepEqual(t, r.differences(), []string{"db has exited with status 137"})
	})
}

func TestAFaultThatCannotWorkIsRefused(t *testing.T) {
	for want, faults := range map[string][]string{
		"is on control-plane itself":                       {"drop: {to: apiserver}, node: control-plane"},
		`would end the fault "drop traffic to sidecar/db"`: {"drop: {to: sidecar/db}", "reboot: node"},
		`would end the fault "fill /data"`:                 {"fill: {path: /data}", "kill: node, for: 1s"},
		"the kubelet is not running":                       {"stop: kubelet", "kill: kubelet"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, fake.New(t), parse(t, faults...))
			refused := r.faults[len(faults)-1]
			r.faults = r.faults[:len(faults)-1]
			r.injectAll()
			assert.Check(t, cmp.ErrorContains(r.Inject(t.Context(), refused), want))
			assert.NilError(t, r.Close(t.Context(), true))
			assert.Check(t, cmp.Len(r.differences(), 0))
		})
	}
}
