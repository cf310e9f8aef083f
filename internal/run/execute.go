package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
)

// Interrupted is the reason of a run that was cut short.
const Interrupted = "interrupted"

// execute takes a job to its result. unwell says that the cluster was at fault.
func (r *Runner) execute(ctx context.Context, job Job, b *berth) (result Result, unwell bool) {
	start := time.Now()
	ctx, phases := progress.WithPhases(progress.WithLabel(ctx, job.Label()))
	result = job.blank()
	defer func() {
		if ctx.Err() != nil && !result.Verdict.Decided() {
			result.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: Interrupted})
		}
	}()
	lease := r.Engine.Cache.NewLease()
	defer lease.Close()
	p, err := r.prepare(ctx, job, lease)
	if errors.As(err, new(skip)) || errors.Is(err, release.ErrUnknown) {
		result.SetOutcome(judge.Outcome{Verdict: judge.Skipped, Reason: err.Error()})
		return result, false
	} else if err != nil {
		result.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: err.Error()})
		return result, false
	}
	if saved, ok := r.savedVerdict(p); ok {
		return saved, false
	}
	result.Notes, result.Shared = p.notes, b.shared
	out, err := newOutput(r, result, job.Scenario)
	if err != nil {
		result.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: err.Error()})
		return result, false
	}
	unwell = r.attempts(ctx, p, b, out.scratch, &result)
	result.Seconds, result.Phases = math.Round(time.Since(start).Seconds()*100)/100, phases.Seconds()
	if err := errors.Join(out.save(&result), r.saveVerdict(p, result)); err != nil {
		progress.Sayf(ctx, "could not save the run: %v", err)
	}
	return result, unwell
}

// attempts makes as many as rule 5 asks for. The files of the one that counts end up in dir.
func (r *Runner) attempts(ctx context.Context, p *plan, b *berth, dir string, result *Result) (unwell bool) {
	var outcomes []judge.Outcome
	for more := true; more; {
		if p.Scenario.Attempts > 1 {
			result.Attempts++
			progress.Sayf(ctx, "attempt %d of %d", result.Attempts, p.Scenario.Attempts)
		}
		_ = os.Remove(filepath.Join(dir, TimelineFile)) // an earlier attempt's
		c, err := b.get(ctx, p, filepath.Join(dir, logsDir))
		if err != nil {
			result.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: err.Error()})
			return errors.Is(err, errSpoiled)
		}
		a := &attempt{plan: p, cluster: c, dir: dir, keep: r.Keep}
		outcomes = append(outcomes, a.run(ctx))
		if unwell = a.unwell; unwell || p.Scenario.Harm() != "" {
			b.spoil()
		}
		var outcome judge.Outcome
		outcome, more = judge.Combine(outcomes, p.Scenario.Attempts)
		if result.SetOutcome(outcome); more || r.Reuse || (b.shared && !r.Keep) {
			a.vacate(ctx, r.Reuse)
		}
		result.Cluster, result.Notes = string(c.Origin), slices.Concat(p.notes, a.notes())
		if r.Keep {
			node, _ := c.Node("")
			result.Kept = &Kept{Kubeconfig: c.Kubeconfig(), Namespace: a.vars["namespace"], DockerHost: r.Engine.Host, Node: node.Name}
		}
	}
	if harm := p.Scenario.Harm(); r.Reuse && harm != "" {
		result.Notes = append(result.Notes, fmt.Sprintf("--reuse does not apply, since the scenario has %s", harm))
	}
	return unwell
}
