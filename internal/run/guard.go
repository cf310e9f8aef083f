package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/trial/fault"
)

const (
	patrolEvery = 3 * time.Second
	// recovery is how long the cluster may take to be well again after a fault or a command on a node.
	recovery = 90 * time.Second
	// patience is how long a health endpoint may fail on a loaded host, and calm how long it must then be well.
	patience, calm = 20 * time.Second, 5 * time.Second
)

// guard is rule 4: it watches all that the scenario has not said will be down.
type guard struct {
	cluster  *cluster.Cluster
	sidecars []*sidecar.Sidecar
	faults   *fault.Injector

	mu sync.Mutex
	vitals
	// commands counts the commands on nodes that have begun or ended, and so is odd during one.
	commands int
	// faultChanges is what the injector said at the last check.
	faultChanges int

	// These are read once the watch has stopped.
	nfsHelper bool
	notes     []string
}

type process struct{ node, name string }

// vitals turns a series of health checks into an answer.
type vitals struct {
	pids map[process]int
	// epoch changes with each thing that the scenario does to the cluster.
	epoch     int
	disturbed bool
	// window is the scenario's longest `for`. Time in which the cluster was unwell, and not by the
	// scenario's doing, must not count towards one, so a whole window has to pass after it.
	window           time.Duration
	unwellAt, calmAt time.Time
}

// assess returns a problem that may pass, or one that is fatal.
func (v *vitals) assess(parts []cluster.Part, epoch int, now time.Time) (passing, fatal error) {
	if v.pids == nil {
		v.pids = map[process]int{}
	}
	if epoch != v.epoch {
		v.epoch, v.disturbed, v.unwellAt, v.calmAt = epoch, true, time.Time{}, time.Time{}
	}
	for _, part := range parts {
		key := process{part.Node, part.Name}
		known := v.pids[key]
		switch {
		case known != 0 && part.PID != known && part.PID != 0:
			return nil, fmt.Errorf("the %s on %s restarted", part.Name, part.Node)
		case part.Problem != "" && !v.disturbed && part.Down():
			return nil, errors.New(part.String())
		case part.Problem == "":
			v.pids[key] = part.PID
		}
	}
	problem, limit, quiet := cluster.Health{Parts: parts}.Err(), patience, max(calm, v.window)
	if v.disturbed {
		limit, quiet = recovery, calm
	}
	if problem == nil {
		if v.unwellAt, v.disturbed = (time.Time{}), false; now.Before(v.calmAt) {
			return errors.New("the cluster has only just recovered"), nil
		}
		return nil, nil
	}
	if v.calmAt = now.Add(quiet); v.unwellAt.IsZero() {
		v.unwellAt = now
	}
	if now.Sub(v.unwellAt) > limit {
		return nil, problem
	}
	return problem, nil
}

func (g *guard) state() (down fault.Outages, epoch int, busy bool, err error) {
	down, changes, err := g.faults.State()
	g.mu.Lock()
	defer g.mu.Unlock()
	return down, changes + g.commands, g.commands%2 == 1, err
}

func (g *guard) check(ctx context.Context, since time.Time) (passing, fatal error) {
	down, epoch, busy, err := g.state()
	if err != nil {
		return nil, err
	}
	if epoch != 0 {
		since = time.Now() // an earlier check may be from before the change
	}
	health := g.cluster.CheckSince(ctx, since)
	for _, side := range g.sidecars {
		if !down.CoverSidecar(side.Spec.Name) && fatal == nil {
			fatal = side.Check(ctx, g.faults.Touched().CoverSidecar(side.Spec.Name))
		}
	}
	if _, after, _, _ := g.state(); busy || after != epoch || ctx.Err() != nil {
		return errors.New("the scenario is changing the cluster"), nil
	} else if fatal != nil {
		return nil, fatal
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.nfsHelper = g.nfsHelper || health.NFSHelper
	if changes := epoch - g.commands; changes != g.faultChanges {
		// Only what a fault has touched may be a new process.
		touched := g.faults.Touched()
		maps.DeleteFunc(g.pids, func(p process, _ int) bool { return touched.Cover(p.node, p.name) })
		g.faultChanges = changes
	}
	parts := slices.DeleteFunc(slices.Clone(health.Parts), func(p cluster.Part) bool { return down.Cover(p.Node, p.Name) })
	return g.assess(parts, epoch, time.Now())
}

func broke(problem error) error {
	return fmt.Errorf("the cluster broke: %w; if the bug does that, declare it in `breaks`", problem)
}

// watch returns a context that ends, with the cause, if the cluster breaks.
func (g *guard) watch(ctx context.Context) (watched context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var patrol sync.WaitGroup
	// The first check, often the one that ended the cluster's start, says which processes should last.
	if _, fatal := g.check(ctx, time.Now().Add(-patrolEvery)); fatal != nil {
		cancel(broke(fatal))
	}
	patrol.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(patrolEvery):
			}
			if _, fatal := g.check(ctx, time.Now().Add(-patrolEvery/2)); fatal != nil {
				cancel(broke(fatal))
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		patrol.Wait()
	}
}

// confirm returns once a new check finds the cluster well, or says how it broke.
func (g *guard) confirm(ctx context.Context) error {
	for deadline := time.Now().Add(2*recovery + g.window); ; {
		switch passing, fatal := g.check(ctx, time.Now()); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case fatal != nil:
			return broke(fatal)
		case passing == nil:
			return nil
		case time.Now().After(deadline):
			return broke(fmt.Errorf("it does not stay well: %w", passing))
		}
		select {
		case <-ctx.Done():
		case <-time.After(300 * time.Millisecond):
		}
	}
}

// allow lets a command on a node restart what it likes. It may not have meant to, so the result says what did.
func (g *guard) allow(ctx context.Context) (done func()) {
	step := func() (before map[process]int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.commands++
		before, g.pids = g.pids, nil
		return before
	}
	before := step()
	return func() {
		step()
		g.takeStock(ctx)
		touched := g.faults.Touched()
		g.mu.Lock()
		defer g.mu.Unlock()
		for p, pid := range before {
			if now := g.pids[p]; now != pid && !touched.Cover(p.node, p.name) {
				g.notes = append(g.notes, fmt.Sprintf("the %s on %s restarted or was unwell during a command on a node", p.name, p.node))
			}
		}
	}
}

// takeStock notes the processes as a step has left them. A problem shows again at the next check.
func (g *guard) takeStock(ctx context.Context) { _, _ = g.check(ctx, time.Now()) }
