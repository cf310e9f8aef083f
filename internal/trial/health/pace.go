package health

import (
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/timeline"
)

// A `for` is written for an ordinary host, with room to spare. Beyond these, silence may only mean
// that nothing has had its turn yet.
const (
	toleratedSlowdown = 4
	toleratedCheck    = 3 * time.Second
)

// pace enters into the timeline each stretch of time in which the host was too slow.
type pace struct {
	out *timeline.Writer
	// scale is the scenario's, and allows for that much more.
	scale float64

	mu sync.Mutex
	// last is when the previous check ended, by the host's clock.
	last time.Time
}

// note takes a health check. While the scenario has something down, a check is slow for that reason.
func (p *pace) note(slowdown float64, took time.Duration, disturbed bool) {
	factor := slowdown / toleratedSlowdown
	if !disturbed {
		factor = max(factor, float64(took)/float64(toleratedCheck))
	}
	factor /= p.scale
	p.mu.Lock()
	defer p.mu.Unlock()
	if now, _ := p.out.Now(); factor > 1 {
		// Time that was skipped is not part of it: then everything had had its turn.
		p.out.Add(timeline.Entry{Slow: &timeline.Slow{From: max(0, now-time.Since(p.last)), Factor: factor}})
	}
	p.last = time.Now()
}
