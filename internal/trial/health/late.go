package health

import (
	"fmt"
	"time"
)

// lateRestarts are those that an upgrade has caused, and that come after its step on a loaded host.
type lateRestarts struct {
	// due has the time until which each process may be replaced once.
	due   map[process]time.Time
	notes []string
}

func (l *lateRestarts) excuse(p process, now time.Time) bool {
	if !now.Before(l.due[p]) {
		return false
	}
	delete(l.due, p)
	l.notes = append(l.notes, fmt.Sprintf("the %s on %s restarted soon after the kubelet's upgrade", p.name, p.node))
	return true
}

// ExpectRestart lets each of a node's components restart once, within the time that a cluster has to recover.
func (m *Monitor) ExpectRestart(node string, components []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.late.due == nil {
		m.late.due = map[process]time.Time{}
	}
	for _, name := range components {
		m.late.due[process{node, name}] = m.clock.Now().Add(m.recovery)
	}
}
