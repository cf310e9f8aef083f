package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (r *Runner) asksToSkip(job Job) bool {
	return cmp.Or(r.Clock, job.Scenario.Cluster.Clock, job.DefaultClock) == scenario.SkipClock
}

// whyRealClock is empty unless a job asks to skip, and must not.
func (r *Runner) whyRealClock(job Job) string {
	if !r.asksToSkip(job) {
		return ""
	}
	return cmp.Or(job.lostClock, job.Scenario.NeedsRealClock())
}

// skips says whether the clock of a job's cluster may jump.
func (r *Runner) skips(job Job) bool { return r.asksToSkip(job) && r.whyRealClock(job) == "" }

// skipSpeed is about how many times faster an idle cluster's clock goes when it skips.
const skipSpeed = 8

// likelyLength guesses how long a job waits. A scenario that sets a timeout expects to use a good part of it.
func (r *Runner) likelyLength(job Job) time.Duration {
	s := job.Scenario
	length := max(scenario.LongestFor(s.Signatures()), time.Duration(s.Timeout)/2)
	for _, step := range s.Steps {
		length += max(time.Duration(step.Sleep), time.Duration(step.Timeout)/2)
	}
	slowsTheClock := func(step scenario.Step) bool { return step.Fault != nil && step.Fault.Traffic() != nil }
	if r.skips(job) && !slices.ContainsFunc(s.Steps, slowsTheClock) {
		return length / skipSpeed
	}
	return length
}
