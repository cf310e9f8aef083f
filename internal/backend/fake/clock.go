package fake

import (
	"context"
	"encoding/json"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/clock"
)

// UseClock gives the cluster a clock of its own, and nodes that are always idle.
func (c *Cluster) UseClock() {
	c.clock = clock.New(context.Background(), time.Minute)
	c.backend.t.Cleanup(c.clock.Close)
	for _, m := range c.Machines {
		// A trial learns that the clock is lost.
		_, _ = c.clock.Add(context.Background(), m.info.Name, tracer{c.backend})
	}
}

// tracer answers for a node's processes.
type tracer struct{ backend *Backend }

func (t tracer) Exec(_ context.Context, streams machines.Streams, _ ...string) (int, error) {
	state := protocol.ClockState{Room: time.Hour, Processes: 1}
	for requests := json.NewDecoder(streams.Stdin); ; {
		var request protocol.ClockRequest
		if requests.Decode(&request) != nil {
			return 0, nil
		}
		if request.Set != nil {
			state.ClockOffsets = *request.Set
		}
		if limit := t.backend.LoseClockAfter; limit > 0 && state.Skipped > limit {
			state.Lost = "a program could not be given the clock"
		}
		_ = json.NewEncoder(streams.Stdout).Encode(state) // then the next request fails too
	}
}
