// Package health is rule 4 of docs/verdicts.md: it watches all that a scenario has not said will be down.
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial/fault"
)

// Monitor checks one trial's cluster and side containers.
type Monitor struct {
	cluster  backend.Cluster
	clock    *clock.Clock
	sidecars []backend.Sidecar
	faults   *fault.Injector
	interval time.Duration
	pace     pace
	out      *timeline.Writer
	// generated is set if the user may have no scenario file to change.
	generated bool

	mu sync.Mutex
	history
	// startedAt is what each side container said at its first check.
	startedAt map[string]string
	// commands counts the commands on nodes that have begun or ended, and running those that have not ended.
	commands, running int
	// faultChanges is what the injector said at the last check.
	faultChanges int
	nfsHelper    bool
	// recovering is what the timeline was last told.
	recovering bool
	notes      []string
}

// NewMonitor returns a monitor that has checked nothing.
func NewMonitor(
	s *scenario.Scenario, cluster backend.Cluster, sidecars []backend.Sidecar, faults *fault.Injector,
	out *timeline.Writer,
) *Monitor {
	return &Monitor{
		cluster: cluster, sidecars: sidecars, faults: faults, interval: s.Stretch(3 * time.Second),
		startedAt: map[string]string{},
		clock:     cluster.Info().Clock, out: out, pace: pace{out: out, scale: s.TimeScale()},
		generated: s.Generated || s.HasCommand(),
		history: history{limits: limits{
			recovery: s.Stretch(90 * time.Second), slowAnswer: s.Stretch(20 * time.Second),
			stable:     s.Stretch(5 * time.Second),
			longestFor: scenario.LongestFor(s.Signatures()),
		}},
	}
}

// activity returns the faults' state, a number that changes with all that the scenario does to the
// cluster, and whether a command on a node is running.
func (m *Monitor) activity() (faults fault.State, epoch int, busy bool) {
	faults = m.faults.State()
	m.mu.Lock()
	defer m.mu.Unlock()
	return faults, faults.Changes + m.commands, m.running > 0
}

func (m *Monitor) check(ctx context.Context, since time.Time) (passing, fatal error) {
	faults, epoch, busy := m.activity()
	if faults.Err != nil {
		return nil, faults.Err
	}
	defer m.NoteRecovery()
	if epoch != 0 {
		since = time.Now() // an earlier check may be from before the change
	}
	begun := time.Now()
	health := m.cluster.Health(ctx, since)
	m.pace.note(health.Slowdown, time.Since(begun), len(faults.Down) > 0 || busy)
	fatal = m.checkSidecars(ctx, faults)
	if _, after, _ := m.activity(); busy || after != epoch || ctx.Err() != nil {
		return errors.New("the scenario is changing the cluster"), nil
	}
	if fatal != nil {
		return nil, fatal
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if health.NFSHelper && !m.nfsHelper {
		m.nfsHelper = true
		m.out.Add(timeline.Entry{StandIn: &timeline.StandIn{NFSHelper: true}})
	}
	if faults.Changes != m.faultChanges {
		// Only what a fault has touched may be a new process.
		maps.DeleteFunc(m.pids, func(p process, _ int) bool { return faults.Touched.Cover(p.node, p.name) })
		m.faultChanges = faults.Changes
	}
	expected := func(s backend.ComponentStatus) bool { return faults.Down.Cover(s.Node, s.Name) }
	return m.assess(slices.DeleteFunc(slices.Clone(health.Components), expected), epoch, m.clock.Now())
}

// NoteRecovery tells the timeline whether the faults are over, and the cluster has got over them. No timeout counts
// until then.
func (m *Monitor) NoteRecovery() {
	pending := m.faults.State().Pending
	m.mu.Lock()
	defer m.mu.Unlock()
	unchecked := m.recovering && m.epoch != m.faults.State().Changes+m.commands
	if recovering := pending || m.disturbed || unchecked; recovering != m.recovering {
		m.recovering = recovering
		m.out.Add(timeline.Entry{Recovery: &timeline.Recovery{Over: !recovering}})
	}
}

// checkSidecars fails unless each side container is running, and has been ever since it was first ready.
func (m *Monitor) checkSidecars(ctx context.Context, faults fault.State) error {
	ctx, cancel := context.WithTimeout(ctx, 10*m.interval)
	defer cancel()
	for _, side := range m.sidecars {
		name := side.Info().Name
		if faults.Down.CoverSidecar(name) {
			continue
		}
		state, err := side.State(ctx)
		if err != nil {
			return fmt.Errorf("side container %s: %w", name, err)
		}
		if problem := state.Problem(); problem != "" {
			return fmt.Errorf("side container %s %s", name, problem)
		}
		m.mu.Lock()
		first := cmp.Or(m.startedAt[name], state.StartedAt)
		m.startedAt[name] = first
		m.mu.Unlock()
		if first != state.StartedAt && !faults.Touched.CoverSidecar(name) {
			return fmt.Errorf("side container %s restarted", name)
		}
	}
	return nil
}

func (m *Monitor) broken(problem error) error {
	err := fmt.Errorf("the cluster broke: %w", problem)
	if !m.generated {
		err = fmt.Errorf("%w; if the bug does that, declare it in `breaks`", err)
	}
	return &failure.Infrastructure{Err: err}
}

// Watch returns a context that ends, with the cause, if the cluster breaks.
func (m *Monitor) Watch(ctx context.Context) (watched context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var passing, fatal error
	var checked time.Time
	check := func(age time.Duration) {
		if passing, fatal = m.check(ctx, time.Now().Add(-age)); fatal != nil {
			cancel(m.broken(fatal))
		}
		checked = time.Now()
	}
	// The first check, often the one that ended the cluster's start, says which processes should last.
	check(m.interval)
	var watching sync.WaitGroup
	release := m.clock.Hold()
	watching.Go(func() {
		defer release()
		for turn := 1; m.clock.Sleep(ctx, m.interval) == nil; turn++ {
			// While the clock skips, checks would take most of the time. So a cluster that is well gets fewer.
			switch age := time.Since(checked); {
			case age >= m.interval:
				check(m.interval / 2)
			case passing != nil, m.isUnsettled(), turn%turnsForACheck == 0:
				check(0)
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

const turnsForACheck = 20

// isUnsettled says whether the scenario has done something to the cluster that no check has found it well after.
func (m *Monitor) isUnsettled() bool {
	_, epoch, _ := m.activity()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disturbed || m.epoch != epoch
}

// Confirm returns once a new check finds the cluster healthy, or says how it broke.
func (m *Monitor) Confirm(ctx context.Context) error {
	deadline := time.Now().Add(2*m.recovery + m.longestFor)
	for {
		switch passing, fatal := m.check(ctx, time.Now()); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case fatal != nil:
			return m.broken(fatal)
		case passing == nil:
			return nil
		case time.Now().After(deadline):
			return m.broken(fmt.Errorf("it does not stay healthy: %w", passing))
		}
		select {
		case <-ctx.Done():
		case <-time.After(m.interval / 10):
		}
	}
}

// LapseSince returns a problem that the cluster has had since then, and that may have passed, or nil.
func (m *Monitor) LapseSince(then time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lapsedAt.Before(then) {
		return nil
	}
	return m.lapse
}

// AllowRestarts lets a command on a node restart what it likes, until done is called. It may not have
// meant to, so Notes says what did.
func (m *Monitor) AllowRestarts(ctx context.Context) (done func()) {
	count := func(change int) (before map[process]int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.commands++
		m.running += change
		before, m.pids = m.pids, nil
		return before
	}
	before := count(+1)
	return func() {
		count(-1)
		m.Refresh(ctx)
		touched := m.faults.State().Touched
		m.mu.Lock()
		defer m.mu.Unlock()
		for p, pid := range before {
			if m.pids[p] != pid && !touched.Cover(p.node, p.name) {
				m.notes = append(m.notes,
					fmt.Sprintf("the %s on %s restarted or was unhealthy during a command on a node", p.name, p.node))
			}
		}
	}
}

// Refresh notes the processes as a step has left them. A problem shows again at the next check.
func (m *Monitor) Refresh(ctx context.Context) { _, _ = m.check(ctx, time.Now()) }

// Notes says what a command on a node restarted, and whether a mount went through the userspace NFS helper.
func (m *Monitor) Notes() (notes []string, nfsHelper bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Concat(m.notes, m.late.notes), m.nfsHelper
}
