package bisect

import (
	"context"
	"fmt"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// separate says what else than Kubernetes changes at the boundary. If that is the runtime, it runs the older
// release on the newer one's, and takes the answer back if that alone changes the verdict.
func (b *bisection) separate(ctx context.Context, found *Result, answer *result.Bisect) {
	before, after := *answer.Before, *answer.After
	changes := result.OtherChanges(before, after)
	if len(changes) == 0 {
		return
	}
	note := "more than Kubernetes changes between the two: " + strings.Join(changes, ", and ")
	if before.RuntimeVersion != after.RuntimeVersion && after.Runtime == scenario.Containerd {
		switch crossed := b.onContainerd2(ctx, found); {
		case crossed.RuntimeVersion != after.RuntimeVersion || !crossed.Verdict.Decided():
			note += "; the runtime could not be ruled out as the cause"
		case crossed.Verdict == before.Verdict:
			note += fmt.Sprintf("; %s is %s on the newer runtime too", before.Tested(), before.Verdict)
		default:
			*answer = result.Bisect{Scenario: answer.Scenario, Problem: fmt.Sprintf(
				"the change comes with the runtime: %s is %s on containerd %s, and %s on %s; "+
					"to search the releases on one runtime, add --runtime %s",
				before.Tested(), before.Verdict, before.RuntimeVersion, crossed.Verdict, crossed.RuntimeVersion,
				scenario.Containerd2)}
			return
		}
	}
	answer.Notes = append(answer.Notes, note)
}

// onContainerd2 tests the release before the boundary as the search did, and returns the run that settled it.
func (b *bisection) onContainerd2(ctx context.Context, found *Result) (last result.Result) {
	test := func(ctx context.Context, index, repeat int) judge.Verdict {
		job := b.job(index, repeat)
		job.Runtime = scenario.Containerd2
		last = b.runner.Run(ctx, job)
		b.runs = append(b.runs, last)
		return last.Verdict
	}
	again := search{
		Config: Config{Test: test, Repeat: b.Repeat},
		Result: Result{Rate: found.Rate, Verdicts: map[int]judge.Verdict{}},
	}
	again.classify(ctx, found.Before)
	return last
}
