package fake

import "time"

// Ledger counts what a backend has handed out.
type Ledger struct {
	// Up counts the clusters that are starting or in use.
	Up, Parked, Kept, Deleted int
	// Peak is the most that were up or parked at once.
	Peak int
	// Plans counts those that are not closed, and Streams the watches and followed logs that are open.
	Plans, Streams int
}

// Ledger returns the present counts.
func (b *Backend) Ledger() Ledger {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ledger
}

func (b *Backend) count(counter *int, change int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter += change
	b.ledger.Peak = max(b.ledger.Peak, b.ledger.Up+b.ledger.Parked)
}

func (b *Backend) openStream() (closeStream func()) {
	b.count(&b.ledger.Streams, +1)
	return func() { b.count(&b.ledger.Streams, -1) }
}

func (b *Backend) checkLedger() {
	// A stream ends a moment after its reader has.
	for start := time.Now(); b.Ledger().Streams > 0 && time.Since(start) < 10*time.Second; {
		time.Sleep(lag)
	}
	if l := b.Ledger(); l.Up != 0 || l.Plans != 0 || l.Streams != 0 {
		b.t.Errorf("%d clusters, %d plans and %d streams have leaked", l.Up, l.Plans, l.Streams)
	}
}

// stage is where a cluster is in its life.
type stage int

const (
	up stage = iota
	parked
	kept
	deleted
)

// move takes a cluster from one stage to another, and says whether it was at the first.
func (c *Cluster) move(from, to stage) bool {
	b := c.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.stage != from {
		return false
	}
	counters := []*int{up: &b.ledger.Up, parked: &b.ledger.Parked, kept: &b.ledger.Kept, deleted: &b.ledger.Deleted}
	*counters[from]--
	*counters[to]++
	c.stage, c.reused = to, c.reused || from == parked
	return true
}

func (c *Cluster) end(to stage) {
	if !c.move(up, to) {
		c.backend.t.Errorf("the life of cluster %s was ended twice", c.name)
	}
}
