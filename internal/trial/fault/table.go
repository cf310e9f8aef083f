package fault

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// planners has a row for each fault of the scenario format. A planner changes nothing: it returns what to do,
// and how to see that it was done.
var planners map[string]planner

type planner = func(context.Context, *Injector, request) (*effect, error)

// An API fault injects another to crash its client, which Go does not allow in an initialiser.
func init() {
	planners = map[string]planner{
		"stop":    byTarget{component: stopComponent, sidecar: stopSidecar}.plan,
		"restart": byTarget{component: restartComponent}.plan,
		"kill":    byTarget{component: killComponent, node: killNode, pods: killPods}.plan,
		"pause":   byTarget{node: pauseNode, sidecar: pauseSidecar}.plan,
		"reboot":  byTarget{node: rebootNode}.plan,
		"kubelet": changeKubelet,
		"write":   writeFile,
		"remove":  removeFile,
		"fill":    fillFolder,
		"drop":    trafficFault(dropPackets),
		"reject":  trafficFault(rejectPackets),
		"lose":    trafficFault(losePackets),
		"limit":   trafficFault(limitPackets),
		"delay":   trafficFault(delayPackets),
		"dns":     spoilDNS,
		"drain":   byTarget{node: drainNode}.plan,
		"stress":  stressPods,
		"io":      spoilIO,
		"api":     disturbAPI,
		"clock":   skewClock,
		"csi":     disturbCSI,

		"shutdown": byTarget{node: shutDownNode}.plan,
	}
}

// request is a fault to plan.
type request struct {
	scenario.Fault
	// node is where it acts.
	node backend.Machine
	// serial tells its files and rules from those of other faults.
	serial int
}

type operation func(context.Context) error

// effect is a planned fault.
type effect struct {
	// machine is what it changes. It cannot be undone either while one of the others is down.
	machine backend.Machine
	others  []backend.Machine
	// apply injects it, and fails unless it took effect.
	apply operation
	// undo is nil for a fault that ends by itself. It must be safe after an apply that failed half way.
	undo operation
	// witness says what has met it, and whether it still holds.
	witness witness
	// follow, if set, keeps it aimed at pods that come later, until its context ends.
	follow func(context.Context)
	// reload, if set, makes a program read the files that apply or undo has changed.
	reload operation
	// settle, if set, waits for what was down to serve again.
	settle operation
	// failOver, if set, waits for the other control-plane nodes to take over, while the fault lasts.
	failOver operation
	// then, if set, is injected once this has taken effect.
	then *scenario.Fault

	// realTime says why the cluster's clock must not jump while it lasts.
	realTime string
	// down is out of service while the fault lasts, and restarts only while it begins or ends.
	down, restarts Outages
	// doubts may be out of service, or not.
	doubts Outages
	// mark is the bit that it gives the packets that it has held.
	mark uint32
	overlap

	id   int
	text string
	// seen is what was last recorded of it, and lookedAt is when the last look began.
	seen     sighting
	lookedAt time.Duration
	unwatch  context.CancelFunc
	// timed is set if it has a `for`.
	timed bool
	// expired is set once its time is up. A later fault may still keep it from being undone.
	expired bool
	// over is set while one does.
	over bool
}

func (in *Injector) plan(ctx context.Context, f scenario.Fault) (*effect, error) {
	verb, _ := f.Action()
	planFor, known := planners[verb]
	if !known {
		return nil, fmt.Errorf("relapse has no code for the fault %q", verb)
	}
	node, err := in.nodeOf(ctx, f)
	if err != nil {
		return nil, err
	}
	in.serial++
	e, err := planFor(ctx, in, request{Fault: f, node: node, serial: in.serial})
	if err != nil {
		return nil, err
	}
	if e.witness == nil {
		return nil, fmt.Errorf("relapse has no witness for the fault %q", verb)
	}
	e.id, e.text, e.timed = in.serial, f.String(), f.For > 0 && e.undo != nil
	in.addFailover(e)
	if e.undo != nil && f.For == 0 {
		e.wipes = false // its machine starts again only once the trial is over
	}
	return e, nil
}

// byTarget plans a fault that does one thing to a component, and another to a node or a side container.
type byTarget struct {
	component func(*Injector, component) *effect
	node      func(*Injector, backend.Machine) *effect
	sidecar   func(*Injector, backend.Sidecar) *effect
	pods      func(context.Context, *Injector, request) (*effect, error)
}

func (b byTarget) plan(ctx context.Context, in *Injector, r request) (*effect, error) {
	_, target := r.Action()
	switch kind, name, _ := strings.Cut(target, "/"); {
	case scenario.IsPods(target) && b.pods != nil:
		return b.pods(ctx, in, r)
	case kind == "sidecar" && b.sidecar != nil:
		side, err := backend.FindSidecar(in.sidecars, name)
		if err != nil {
			return nil, err
		}
		return b.sidecar(in, side), nil
	case kind == "node" && b.node != nil:
		node, err := backend.FindNode(in.cluster, cmp.Or(name, r.Node))
		if err != nil {
			return nil, err
		}
		return b.node(in, node), nil
	case target == scenario.KubeProxy && r.Node == "" && b.component != nil:
		return in.onEveryProxy(r.node, b.component)
	case target == scenario.KubeProxy && b.component != nil:
		return in.aimedAtSenders(r.node, b.component(in, in.component(r.node, target))), nil
	case slices.Contains(scenario.Components, target) && b.component != nil:
		c := in.component(r.node, target)
		return in.aimedAtLeader(r, c, in.aimedAtPods(c.node, b.component(in, c))), nil
	}
	return nil, fmt.Errorf("the fault cannot take %q", target)
}

// runScript returns what a script prints. It gets args as $1 and so on.
func runScript(ctx context.Context, m backend.Machine, script string, args ...string) (string, error) {
	return machines.Output(ctx, m, append([]string{"sh", "-ec", script, "sh"}, args...)...)
}

// shell is runScript as an operation.
func shell(m backend.Machine, script string, args ...string) operation {
	return func(ctx context.Context) error {
		_, err := runScript(ctx, m, script, args...)
		return err
	}
}

// inOrder returns an operation that stops at the first of its parts to fail. It skips a part that is nil.
func inOrder(parts ...operation) operation {
	return func(ctx context.Context) error {
		for _, part := range parts {
			if part == nil {
				continue
			}
			if err := part(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
