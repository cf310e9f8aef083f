package fault

import (
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/backend"
)

// overlap says how a fault gets on with others on its machine, so that each lasts for just its own time.
type overlap struct {
	// holds is the component, or the whole machine, that it keeps from running.
	holds string
	// freezes is set if it holds by pausing.
	freezes bool
	// starts is the component, or the whole machine, that it starts anew. That ends any hold on it.
	starts string
	// volatile is set if it does not outlive a restart of its machine.
	volatile bool
	// wipes is set if it restarts its machine, now or when its `for` is over.
	wipes bool

	// paths are the files and folders that it changes.
	paths []string
	// replaces is set if nothing shows of what was at its paths, and overwrites if it does that in place.
	replaces, overwrites bool
}

const wholeMachine = backend.ComponentNode

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func (e *effect) hasPath(matches func(string) bool) bool {
	return slices.ContainsFunc(e.paths, matches)
}

// hides says whether undoing an earlier fault has to wait for this one to end, and would change nothing that shows.
func (e *effect) hides(earlier *effect) bool {
	if e.machine != earlier.machine {
		return e.holds == wholeMachine && slices.Contains(earlier.others, e.machine)
	}
	if e.holds == wholeMachine || e.holds != "" && e.holds == earlier.holds {
		return true
	}
	shows := func(path string) bool { return !e.hasPath(func(own string) bool { return within(path, own) }) }
	return e.replaces && len(earlier.paths) > 0 && !earlier.hasPath(shows)
}

// buildsOn says whether this fault has saved, and would put back, something of an earlier one.
func (e *effect) buildsOn(earlier *effect) bool {
	return e.machine == earlier.machine && e.hasPath(func(own string) bool {
		return earlier.hasPath(func(other string) bool { return within(own, other) || within(other, own) })
	})
}

// releases says whether this fault starts again what an earlier one keeps from running.
func (e *effect) releases(earlier *effect) bool {
	if e.machine != earlier.machine || e.starts == "" || earlier.holds == "" {
		return false
	}
	// The manifest of a stopped static pod stays away over a reboot.
	return e.starts == earlier.holds || e.starts == wholeMachine && earlier.volatile
}

// loses says whether this fault would silently end an earlier one that is meant to go on.
func (e *effect) loses(earlier *effect) bool {
	return e.machine == earlier.machine && e.wipes && earlier.volatile && !e.releases(earlier)
}

// leavesUndoTo says whether one of the earlier faults will undo this one along with itself: it holds the same
// thing, or it comes right beneath and is due to put the same file back, so that its own content need not show again.
func (e *effect) leavesUndoTo(earlier []*effect) bool {
	for _, other := range slices.Backward(earlier) {
		if e.holds != "" && e.machine == other.machine && e.holds == other.holds && e.freezes == other.freezes {
			return true
		}
		if e.buildsOn(other) {
			return e.overwrites && other.overwrites && other.expired && slices.Equal(e.paths, other.paths)
		}
	}
	return false
}

// thaws says whether undoing this fault starts a machine that an earlier one is still to keep paused.
func (e *effect) thaws(earlier *effect) bool {
	return e.machine == earlier.machine && e.holds == wholeMachine && !e.freezes && earlier.freezes && !earlier.expired
}
