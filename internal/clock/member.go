package clock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

// File is where a container must have Offsets when it starts, to be on a clock.
const File = protocol.ClockDir + "/" + protocol.ClockFile

// Member is a container on a clock. A nil *Member is one on the host's.
type Member struct {
	clock   *Clock
	name    string
	machine machines.Execer

	// The clock's mutex guards these two. One that is away is stopped or paused, and catches up when it is back.
	skew time.Duration
	away bool

	// turn lets one request at a time use link, which is nil while it is stopped.
	turn sync.Mutex
	link *link
}

// link is a running command that relays to a container's tracer.
type link struct {
	requests *json.Encoder
	answers  *json.Decoder
	hangUp   context.CancelFunc
}

var errAway = errors.New("it is stopped or paused")

// Offsets is the content of File for a container that starts now. The caller has a hold.
func (c *Clock) Offsets() []byte { return encode(protocol.ClockOffsets{Skipped: c.Skipped()}) }

func encode(offsets protocol.ClockOffsets) []byte {
	content, _ := json.Marshal(offsets) // plain data
	return content
}

// Add takes in a container that has started with File. If it is ahead, since an earlier command has used it, the clock
// goes on from there. A failure loses the clock.
func (c *Clock) Add(ctx context.Context, name string, machine machines.Execer) (*Member, error) {
	m := &Member{clock: c, name: name, machine: machine}
	m.connect()
	state, err := m.ask(ctx, protocol.ClockRequest{})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.members) == 0 {
		c.skipped = state.Skipped
	}
	c.members = append(c.members, m)
	_, err = m.bringUpToDate(ctx)
	return m, err
}

// Member returns the one of that name, or nil.
func (c *Clock) Member(name string) *Member {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.members, func(m *Member) bool { return m.name == name }); at >= 0 {
		return c.members[at]
	}
	return nil
}

func (m *Member) connect() {
	m.turn.Lock()
	defer m.turn.Unlock()
	if m.link != nil {
		return
	}
	ctx, cancel := context.WithCancel(m.clock.life)
	input, requests := io.Pipe()
	answers, output := io.Pipe()
	m.link = &link{json.NewEncoder(requests), json.NewDecoder(answers), cancel}
	context.AfterFunc(ctx, func() {
		_ = requests.Close() // a pipe's Close cannot fail
		_ = answers.Close()
	})
	go func() {
		var stderr strings.Builder
		streams := machines.Streams{Stdin: input, Stdout: output, Stderr: &stderr}
		_, err := m.machine.Exec(ctx, streams, protocol.AgentPath, "clock", "relay")
		if said := strings.TrimSpace(strings.TrimPrefix(stderr.String(), "relapse-agent: ")); said != "" {
			err = errors.New(said)
		} else if err == nil {
			err = errors.New("its tracer has ended")
		}
		output.CloseWithError(err)
		input.CloseWithError(err)
	}()
}

// ask loses the clock if it gets no answer, since nobody then knows what time the container has.
func (m *Member) ask(ctx context.Context, request protocol.ClockRequest) (state protocol.ClockState, err error) {
	m.turn.Lock()
	defer m.turn.Unlock()
	if m.link == nil {
		return state, errAway
	}
	limited, cancel := context.WithTimeout(ctx, m.clock.patience)
	defer cancel()
	defer context.AfterFunc(limited, m.link.hangUp)()
	if err = m.link.requests.Encode(request); err == nil {
		err = m.link.answers.Decode(&state)
	}
	switch {
	case err != nil && limited.Err() != nil:
		err = errors.New("its tracer does not answer")
	case err == nil && state.Lost != "":
		err = errors.New(state.Lost)
	case err == nil:
		return state, nil
	}
	lost := &LostError{Reason: fmt.Sprintf("on %s, %v", m.name, err)}
	m.clock.end(lost)
	return state, lost
}

// bringUpToDate needs the clock's mutex.
func (m *Member) bringUpToDate(ctx context.Context) (protocol.ClockState, error) {
	return m.ask(ctx, protocol.ClockRequest{Set: &protocol.ClockOffsets{Skipped: m.clock.skipped, Skew: m.skew}})
}

// Command returns one that runs on the clock.
func (m *Member) Command(command []string) []string {
	if m == nil {
		return command
	}
	return append([]string{protocol.AgentPath, "clock", "run"}, command...)
}

// Offsets is the content of File for the container's next start. The caller has a hold.
func (m *Member) Offsets() []byte {
	m.clock.mu.Lock()
	defer m.clock.mu.Unlock()
	return encode(protocol.ClockOffsets{Skipped: m.clock.skipped, Skew: m.skew})
}

// Leave comes before the container is paused or, with stop, stopped. The caller has a hold.
func (m *Member) Leave(stop bool) {
	if m == nil {
		return
	}
	m.clock.mu.Lock()
	m.away = true
	m.clock.mu.Unlock()
	m.turn.Lock() // a request that is under way gets its answer first
	defer m.turn.Unlock()
	if stop && m.link != nil {
		m.link.hangUp()
		m.link = nil
	}
}

// Return comes once the container runs again, and gives it the time that has been skipped meanwhile.
func (m *Member) Return(ctx context.Context) error {
	if m == nil {
		return nil
	}
	m.connect()
	m.clock.mu.Lock()
	defer m.clock.mu.Unlock()
	m.away = false
	_, err := m.bringUpToDate(ctx)
	return err
}

// AddSkew moves the container's wall clock, and says how many processes have got the new time.
// One that is stopped or paused gets it when it is back.
func (m *Member) AddSkew(ctx context.Context, change time.Duration) (processes int, err error) {
	m.clock.mu.Lock()
	defer m.clock.mu.Unlock()
	m.skew += change
	m.clock.behind = max(m.clock.behind, -m.skew)
	if m.away {
		return 0, nil
	}
	state, err := m.bringUpToDate(ctx)
	return state.Processes, err
}

// Skew is how far the container's wall clock is ahead of the cluster's.
func (m *Member) Skew() time.Duration {
	m.clock.mu.Lock()
	defer m.clock.mu.Unlock()
	return m.skew
}
