package health

import (
	"errors"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
)

type process struct{ node, name string }

// limits says how long a cluster may be unhealthy.
type limits struct {
	// recovery follows a fault or a command on a node. slowAnswer is for a health endpoint on a loaded host.
	recovery, slowAnswer time.Duration
	// stable is how long the cluster must be healthy after either.
	stable time.Duration
	// longestFor is the scenario's. Time in which the cluster was unhealthy, and not by the
	// scenario's doing, must not count towards a `for`, so the whole of it has to pass again.
	longestFor time.Duration
}

// history turns a series of health checks into an answer.
type history struct {
	limits
	pids map[process]int
	late lateRestarts
	// epoch changes with each thing that the scenario does to the cluster.
	epoch     int
	disturbed bool

	unhealthySince, stableAt time.Time
	// lapse is the last problem that nothing in the scenario explains, and lapsedAt its time.
	lapse    error
	lapsedAt time.Time
}

// assess returns a problem that may pass, or one that is fatal.
func (h *history) assess(statuses []backend.ComponentStatus, epoch int, now time.Time) (passing, fatal error) {
	if h.pids == nil {
		h.pids = map[process]int{}
	}
	if epoch != h.epoch {
		h.epoch, h.disturbed = epoch, true
		h.unhealthySince, h.stableAt = time.Time{}, time.Time{}
	}
	for _, status := range statuses {
		key := process{status.Node, status.Name}
		known := h.pids[key]
		switch {
		case known != 0 && status.PID != known && h.late.excuse(key, now):
			delete(h.pids, key)
			h.disturbed, h.stableAt = true, now.Add(max(h.stable, h.longestFor))
		case known != 0 && status.PID != known && status.PID != 0:
			return nil, fmt.Errorf("the %s on %s restarted", status.Name, status.Node)
		case status.Problem != "" && !h.disturbed && status.Down():
			return nil, errors.New(status.String())
		case status.Problem == "":
			h.pids[key] = status.PID
		}
	}
	problem := backend.Health{Components: statuses}.Err()
	if problem == nil {
		h.unhealthySince, h.disturbed = time.Time{}, false
		if now.Before(h.stableAt) {
			return errors.New("the cluster has only just recovered"), nil
		}
		return nil, nil
	}
	limit, stable := h.slowAnswer, max(h.stable, h.longestFor)
	if h.disturbed {
		limit, stable = h.recovery, h.stable
	} else {
		h.lapse, h.lapsedAt = problem, now
	}
	if until := now.Add(stable); until.After(h.stableAt) {
		h.stableAt = until
	}
	if h.unhealthySince.IsZero() {
		h.unhealthySince = now
	}
	if now.Sub(h.unhealthySince) > limit {
		return nil, problem
	}
	return problem, nil
}
