// Package fault injects faults into a run's own containers, sees each take effect, and undoes it.
package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

const undoLimit = 3 * time.Minute

// effect is a planned fault.
type effect struct {
	// down lists what it takes out of service.
	down []Outage
	// apply injects it, and fails unless it took effect.
	apply func(context.Context) error
	// undo is nil for a fault that ends by itself.
	undo func(context.Context) error
	// settle waits for what was down to serve again.
	settle func(context.Context) error

	text   string
	undone sync.Once
}

// Injector injects the faults of one run.
type Injector struct {
	Cluster  *cluster.Cluster
	Sidecars []*sidecar.Sidecar
	Out      *timeline.Writer
	// Breaks is what the scenario declares that its bug breaks, which is not waited for.
	Breaks []string

	mu      sync.Mutex
	serial  int
	active  []*effect
	touched Outages
	changes int
	timers  []*time.Timer
	failure error
}

// Inject returns once the fault has taken effect. One with a `for` is undone later, under life.
func (in *Injector) Inject(ctx, life context.Context, f scenario.Fault) error {
	e, err := in.plan(f)
	if err != nil {
		return err
	}
	e.text = f.String()
	in.update(func() { in.active = append(in.active, e) })
	if err := e.apply(ctx); err != nil {
		e.undo = nil // a cluster in an unknown state is thrown away
		return err
	}
	in.Out.Add(timeline.Entry{Fault: &timeline.Fault{Text: e.text, Momentary: e.undo == nil}})
	if e.undo == nil {
		return in.undo(ctx, e, true)
	}
	if f.For > 0 {
		timer := time.AfterFunc(time.Duration(f.For), func() {
			if err := in.undo(life, e, true); life.Err() == nil {
				in.update(func() { in.failure = errors.Join(in.failure, err) })
			}
		})
		in.update(func() { in.timers = append(in.timers, timer) })
	}
	return nil
}

func (in *Injector) plan(f scenario.Fault) (*effect, error) {
	verb, target := f.Action()
	kind, name, _ := strings.Cut(target, "/")
	onContainer := f.Traffic() == nil && f.Write == nil && f.Fill == nil && f.Remove == ""
	if onContainer && kind == "sidecar" {
		side, err := sidecar.Find(in.Sidecars, name)
		if err != nil {
			return nil, err
		}
		return sidecarEffect(verb, side), nil
	}
	if onContainer && kind == cluster.PartNode && name != "" {
		f.Node = name
	}
	node, err := in.Cluster.Node(f.Node)
	if err != nil {
		return nil, err
	}
	in.serial++
	switch {
	case f.Traffic() != nil:
		return in.trafficEffect(verb, node, *f.Traffic())
	case f.Kubelet != nil:
		return in.kubeletEffect(node, *f.Kubelet), nil
	case f.Write != nil:
		return writeEffect(in.keep(node, target), f.Write.Content), nil
	case f.Remove != "":
		return removeEffect(in.keep(node, target)), nil
	case f.Fill != nil:
		return fillEffect(node, *f.Fill), nil
	case kind == cluster.PartNode:
		return in.nodeEffect(verb, node), nil
	}
	return in.componentEffect(verb, node, target), nil
}

func (in *Injector) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	for _, e := range in.active {
		in.touched = append(in.touched, e.down...)
	}
	in.changes++
}

func (in *Injector) undo(ctx context.Context, e *effect, settle bool) (err error) {
	e.undone.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, undoLimit)
		defer cancel()
		if e.undo != nil {
			if err = e.undo(ctx); err != nil {
				err = fmt.Errorf("undoing %q: %w", e.text, err)
				return
			}
			in.Out.Add(timeline.Entry{Fault: &timeline.Fault{Text: e.text, Undone: true}})
		}
		if settle && e.settle != nil {
			if err = e.settle(ctx); err != nil {
				err = fmt.Errorf("recovering from %q: %w", e.text, err)
			}
		}
		in.update(func() { in.active = slices.DeleteFunc(in.active, func(other *effect) bool { return other == e }) })
	})
	return err
}

// UndoAll undoes what is still in effect, latest first. With settle it waits for the cluster to recover.
func (in *Injector) UndoAll(ctx context.Context, settle bool) (err error) {
	in.mu.Lock()
	active := slices.Clone(in.active)
	for _, timer := range in.timers {
		timer.Stop()
	}
	in.mu.Unlock()
	for _, e := range slices.Backward(active) {
		err = errors.Join(err, in.undo(ctx, e, settle && e.undo != nil))
	}
	return err
}

// State returns what is expected to be down, a number that grows whenever a fault begins or ends,
// and the failure to undo one whose time was up.
func (in *Injector) State() (down Outages, changes int, failure error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	down = in.declared()
	for _, e := range in.active {
		down = append(down, e.down...)
	}
	return down, in.changes, in.failure
}

// Touched returns all that any fault so far has had down.
func (in *Injector) Touched() Outages {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.touched)
}

func (in *Injector) declared() (down Outages) {
	for _, part := range in.Breaks {
		down = append(down, Outage{Part: part})
	}
	return down
}
