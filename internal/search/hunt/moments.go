package hunt

import (
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/timeline"
)

// Moment is a time while the user's own command runs, at which a fault can strike.
type Moment struct {
	// Into counts from the end of the last step, which waits for the command's first connection.
	Into time.Duration
	Boundary
}

// maxMoments bounds a plan, in which each moment has every plain fault.
const maxMoments = 6

// moments notes how things stand each second after the last step.
type moments struct {
	from time.Duration
	all  []Moment
}

// observe comes before the entry has changed what now returns.
func (m *moments) observe(e *timeline.Entry, now func() Boundary) {
	if e.Judging != nil {
		m.from = e.At
	}
	for m.from > 0 && time.Duration(len(m.all)+1)*time.Second < e.At-m.from {
		m.all = append(m.all, Moment{time.Duration(len(m.all)+1) * time.Second, now()})
	}
}

// until spreads a few over the time up to end. They are a power of two seconds apart, so that two clean runs
// mostly agree on them.
func (m *moments) until(end time.Duration) []Moment {
	length, apart := end-m.from, time.Second
	for length/apart > maxMoments {
		apart *= 2
	}
	return slices.DeleteFunc(slices.Clone(m.all),
		func(at Moment) bool { return at.Into%apart != 0 || at.Into >= length })
}
