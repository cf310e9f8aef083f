package judge

import (
	"fmt"
	"math"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
)

// role is what a line's author uses it for. That decides which mistake would be the dangerous one.
type role int

const (
	premise role = iota
	showsBug
	// showsPass is a line of `fixed` or of a control.
	showsPass
	awaited
)

func (r role) inSignature() bool { return r == showsBug || r == showsPass }

// seeksFailure says whether a line in that role lets a run pass by finding nothing.
func (r role) seeksFailure(o scenario.Observation) bool {
	return o.Absent && r == showsPass || !o.Absent && r == showsBug
}

// claim is where a line stands.
type claim struct {
	run  *runState
	role role
	// expectsWaiting is set if another line of its signature asks for a pod that has not started.
	expectsWaiting bool
	// takesTurns is set for an item of an anyOf that has a `for` beside it.
	takesTurns bool
}

// coverage is rule 6 for one matcher: how far its "no" is evidence. The zero value says that it is, at all times.
type coverage struct {
	// blind says why the matcher could not have seen what it looks for.
	blind string
	// from is when the last member of its subject came into view. An absence counts from then.
	from time.Duration
	// stale says why what it sees is out of date. Nothing counts from before current.
	stale   string
	current time.Duration
	// until, if set, is when it last looked. No `for` counts beyond that.
	until time.Duration
	// ended, if set, is when its source ended by itself, and says so. An absence must be over by then.
	ended    time.Duration
	endedWhy string
	// starting is set if all that matches, or may, is only so because it is starting up.
	starting bool
	// leaving is set if all that matches is being deleted.
	leaving bool
	// past is set if something matches that does not count, since it is about a container of the past.
	past bool
	// undated is set while it reads what may be from before the trigger.
	undated bool
	// mixed says how replicas differ, where the line does not say whether one of them is enough.
	mixed string
}

// never is later than any moment of a run.
const never = time.Duration(math.MaxInt64 / 2)

// counted is a number with its noun.
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
