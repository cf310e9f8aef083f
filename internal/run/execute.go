package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/pool"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/suite"
	"github.com/relapse-project/relapse/internal/trial"
)

// execution is one job on one slot.
type execution struct {
	result.Result
	// clusterFailed says that the cluster was at fault.
	clusterFailed bool
	// unplanned says that a cluster got something that the plan, and so the key of a saved verdict, does not cover.
	unplanned bool
	// needsPolicies says that the run made a NetworkPolicy, which its cluster did not enforce.
	needsPolicies bool
	// lostClock says why the cluster's own clock could not be kept, and skipped is how far it has jumped.
	lostClock string
	skipped   time.Duration

	runner   *Runner
	job      Job
	plan     backend.Plan
	slot     *pool.Slot
	mayReuse bool
	// secrets are those of this run. Its files and its result leave the runner without them.
	secrets *redact.Redactor
	// command is set if the user's own is the judge.
	command *suite.Command
}

// attempt is what one trial left.
type attempt struct {
	outcome   judge.Outcome
	dir       string
	origin    backend.Origin
	workloads []result.Workload
}

// needsOtherCluster says whether the run has shown that its cluster was of the wrong sort.
func (e *execution) needsOtherCluster() bool { return e.needsPolicies || e.lostClock != "" }

func (r *Runner) execute(ctx context.Context, job Job, slot *pool.Slot, mayReuse bool) *execution {
	job.Scenario = r.forRelease(ctx, job).Stretched(r.TimeScale)
	resettable := job.Scenario.Resettable() || job.inLane && job.Scenario.ResettableOnceUndone()
	e := &execution{Result: job.blank(), runner: r, job: job, slot: slot, mayReuse: mayReuse && resettable}
	command := redact.FromContext(ctx)
	ctx, e.secrets = progress.WithFilter(ctx, command.Text), command.ForRun()
	e.secrets.LearnScenario(job.Scenario)
	e.Vars = e.secrets.Vars(e.Vars)
	if r.Command != nil && job.Scenario.HasCommand() {
		e.command = r.Command.ForRun(e.Target(), job.Scenario.Overrides(), e.secrets)
		e.Command = e.command.String()
	}
	defer e.secrets.Hide(&e.Result)
	tracked, done := progress.Track(progress.WithLabel(ctx, e.Label()))
	defer done()
	if err := e.run(tracked); err != nil {
		e.SetOutcome(trial.OutcomeOf(err))
	}
	if ctx.Err() != nil {
		e.Kept = nil // an interrupted command leaves nothing
	}
	if ctx.Err() != nil && !e.Verdict.Decided() {
		e.Fail(result.Interrupted)
	}
	return e
}

func (e *execution) run(ctx context.Context) (err error) {
	start := time.Now()
	ctx, phases := progress.WithPhases(ctx)
	r, s := e.runner, e.job.Scenario
	// Prepare reports a failure.
	if start, err := r.startingRelease(ctx, e.job); err == nil && s.Cluster.UpgradeFrom != "" {
		e.UpgradeFrom = start.Version.String()
	}
	if reason := s.WhyNoWrongClock(); reason != "" {
		return failure.Unsupportedf("no node's clock can be set: %s", reason)
	}
	if e.plan, err = r.Prepare(ctx, e.job); err != nil {
		return err
	}
	defer e.plan.Close()
	if r.Saved && r.loadVerdict(e.job, e.plan, &e.Result) {
		return nil
	}
	e.Notes, e.Shared = append(s.Notes(), e.plan.Notes()...), e.slot.Shared()
	if enforced := s.Cluster.NetworkPolicies; enforced != nil && !*enforced {
		e.Notes = append(e.Notes, "with `networkPolicies: false`, relapse did not check that anything enforces them")
	}
	if reason := r.whyRealClock(e.job); reason != "" {
		e.Notes = append(e.Notes, "the clock ran at real speed: "+reason)
	}
	dir, err := makeRunDir(r.Dir, e.Label())
	if err != nil {
		return err
	}
	scratch, discard, err := r.cache.TempDir()
	defer discard()
	if err != nil {
		return err
	}
	deciding := e.attempts(ctx, scratch)
	if r.Reuse && !s.Resettable() {
		e.Notes = append(e.Notes, "--reuse does not apply, since the scenario has "+s.LastingEffect())
	}
	if e.Next = e.nextCommand(dir); isAsWritten(s) && e.Cluster != "" && !e.clusterFailed {
		e.Problems = e.ProblemsIn(s)
	}
	e.Seconds, e.Phases = math.Round(time.Since(start).Seconds()*100)/100, phases.Seconds()
	e.ClusterSeconds = math.Round((e.Seconds+e.skipped.Seconds())*100) / 100
	err = saveRun(deciding, dir, s, &e.Result, e.secrets)
	e.Recording = r.recordings.keep(deciding)
	if err == nil && e.Verdict.Decided() && !e.unplanned && e.command == nil {
		err = r.saveVerdict(e.job, e.plan, e.Result)
	}
	if err != nil {
		progress.Sayf(ctx, "could not save the run: %v", err)
	}
	return nil
}

// isAsWritten says whether a scenario's file has what was run. That is not so for a probe, or a search's variant.
func isAsWritten(s *scenario.Scenario) bool { return !s.Generated && !load.IsEdited(s) }

// nextCommand says what to do about a run that gave no answer, or one that rests on a timeout.
func (e *execution) nextCommand(dir string) string {
	if !e.Undecided() && !e.Timeout || e.runner.Keep || !e.runner.Backend.Abilities().StartAnother {
		return ""
	}
	if e.Cluster == "" || e.clusterFailed {
		return "read the logs in " + dir + ", and check this host with: relapse doctor"
	}
	s := e.job.Scenario
	if e.command != nil {
		return "to look inside the cluster afterwards, use `relapse exec --keep`"
	}
	if !isAsWritten(s) {
		return "read the logs in " + dir
	}
	words := []string{
		"relapse", "run", s.Name, "-k", cmp.Or(e.job.Release.Origin, e.job.Release.Version.String()), "--keep",
	}
	if _, err := os.Stat(s.Source); err == nil {
		words[2] = s.Source
	}
	words = append(words, s.RootFlag()...)
	if e.runner.Clock != "" {
		words = append(words, "--clock", e.runner.Clock)
	}
	if s.Case.Name != "" {
		words = append(words, "--case", s.Case.Name)
	}
	if runtime := cmp.Or(e.job.Runtime, s.Case.Runtime); runtime != "" {
		words = append(words, "--runtime", runtime)
	}
	if e.TimeScale > 1 {
		words = append(words, "--time-scale", fmt.Sprint(e.TimeScale))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Vars)) {
		words = append(words, "--var", name+"="+e.Vars[name])
	}
	return "to look inside the cluster, run: " + shellescape.QuoteCommand(words)
}

// attempts makes as many as rule 5 asks for, and returns the folder of the one that decided.
func (e *execution) attempts(ctx context.Context, scratch string) string {
	wanted := e.job.Scenario.Attempts
	var made []attempt
	var outcomes []judge.Outcome
	for {
		if wanted > 1 {
			e.Attempts++
			progress.Sayf(ctx, "attempt %d of %d", e.Attempts, wanted)
		}
		last, cleanUp := e.attempt(ctx, filepath.Join(scratch, fmt.Sprint(len(made))))
		made, outcomes = append(made, last), append(outcomes, last.outcome)
		outcome, deciding, more := judge.Combine(outcomes, wanted)
		if more || e.runner.Reuse || e.job.inLane || e.slot.Shared() && !e.runner.Keep {
			cleanUp()
		}
		if !more {
			e.SetOutcome(outcome)
			e.Cluster, e.Workloads = string(made[deciding].origin), made[deciding].workloads
			return made[deciding].dir
		}
		if deciding != len(made)-1 || last.outcome.Verdict.Decided() {
			_ = os.RemoveAll(last.dir) // it can no longer be the one, and the scratch folder goes in the end anyway
		}
	}
}

// attempt runs one trial. cleanUp makes room on its cluster for the next.
func (e *execution) attempt(ctx context.Context, dir string) (made attempt, cleanUp func()) {
	e.Kept = nil // an earlier attempt's cluster may be replaced
	var cluster backend.Cluster
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		cluster, err = e.slot.Get(ctx, e.plan, e.mayReuse, filepath.Join(dir, result.LogsDir))
	}
	if err != nil {
		made = attempt{outcome: trial.OutcomeOf(err), dir: dir}
		if made.outcome.Verdict == judge.Error {
			e.clusterFailed = errors.Is(err, pool.ErrUnfit)
		}
		return made, func() {}
	}
	if e.job.Underway != nil {
		e.job.Underway()
	}
	s, info := e.job.Scenario, cluster.Info()
	var node backend.MachineInfo
	if machine, err := backend.FindNode(cluster, ""); err == nil {
		node = machine.Info()
	} else {
		e.Runtime = "" // it is not known
	}
	e.RuntimeVersion, e.EtcdVersion = node.RuntimeVersion, info.EtcdVersion
	// A scenario that stays inside its namespace leaves only that to delete.
	reset := e.mayReuse && (s.SideEffect() != "" || e.job.inLane)
	var atOnce *redact.Redactor
	if e.command != nil {
		atOnce = e.secrets // its output is shown as it comes
	}
	seen := watchSecrets(ctx, cluster, atOnce)
	t := trial.Run(ctx, trial.Config{
		Scenario: s, Cluster: cluster, Kubernetes: e.job.Release.Version.String(), Dir: dir,
		Keep: e.runner.Keep, Reset: reset,
		Command: e.command, Skip: e.runner.skips(e.job),
	})
	seen.teach(ctx, e.secrets, s, t.Namespace())
	e.clusterFailed, e.needsPolicies = t.ClusterFailed, t.NeedsPolicies()
	e.lostClock, e.skipped = cmp.Or(e.lostClock, t.LostClock), e.skipped+t.Skipped
	e.unplanned = e.unplanned || t.Unplanned()
	if e.runner.Keep {
		e.Kept = &result.Kept{
			Name: info.Name, Kubeconfig: info.Kubeconfig, Namespace: t.Namespace(), DockerHost: info.DockerHost,
			Node: node.Container,
		}
	}
	made = attempt{outcome: t.Outcome, dir: dir, origin: info.Origin, workloads: t.Workloads}
	switch {
	case t.ClusterFailed, t.LostClock != "", t.Unplanned(), !info.Can.Reuse, s.SideEffect() != "" && !reset,
		e.job.inLane && (!reset || !handOn(t.Outcome)):
		e.slot.Retire()
		return made, func() {}
	case reset:
		return made, func() {
			if err := t.Reset(ctx); err != nil {
				e.slot.Retire()
				e.Notes = append(e.Notes, "the cluster is not kept for --reuse: "+err.Error())
			}
		}
	}
	// Old releases cannot delete every kind so. What is left does no harm, or fails the next trial's checks.
	return made, func() { _ = t.CleanUp(ctx, e.runner.Reuse) }
}
