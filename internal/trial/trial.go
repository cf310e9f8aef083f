// Package trial takes one case of a scenario through its steps, on a cluster that is up, to a verdict.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/suite"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial/fault"
	"github.com/relapse-project/relapse/internal/trial/health"
	"github.com/relapse-project/relapse/internal/trial/record"
	"github.com/relapse-project/relapse/internal/trial/step"
	"github.com/relapse-project/relapse/internal/trial/workload"
)

// Config is what a trial needs.
type Config struct {
	Scenario *scenario.Scenario
	Cluster  backend.Cluster
	// Kubernetes is the cluster's version.
	Kubernetes string
	// Dir gets the timeline and the logs, with their secrets still in them.
	Dir string
	// Keep says that the cluster is left for a person, and so should recover from its faults.
	Keep bool
	// Reset says that Reset will be called.
	Reset bool
	// Skip lets the cluster's clock jump, if it has one of its own.
	Skip bool
	// Command is the judge of a scenario that has a place for it.
	Command *suite.Command
}

// Trial is a trial that has been run.
type Trial struct {
	Outcome judge.Outcome
	// ClusterFailed is set if the cluster was at fault, as opposed to a step or the scenario.
	ClusterFailed bool
	// Workloads says what is wrong with the scenario's own objects, if no signature has said it.
	Workloads []result.Workload

	// Skipped is how far the cluster's clock has jumped. LostClock says why it could not be kept, if so.
	Skipped   time.Duration
	LostClock string

	// clock is nil if the cluster has the host's.
	clock *clock.Clock
	// before is what the cluster had at the start, for Reset.
	before inventory
	config Config
	env    step.Env
	vars   scenario.Vars
	begun  time.Time
	out    *timeline.Writer
	// current is the step that is being taken.
	current timeline.Place
	// command is nil until the user's own has started.
	command *commandRun
	// sawPod and sawPolicy are for unenforcedPolicy, and standIns has the notes of noteBusybox.
	sawPod, sawPolicy bool
	standIns          []string
	// abort ends the steps or the wait for a verdict, if one of the steps in the background fails.
	background sync.WaitGroup
	abort      context.CancelCauseFunc
}

// Run runs a trial. Whatever goes wrong is in its Outcome.
func Run(ctx context.Context, config Config) *Trial {
	t := &Trial{config: config, env: step.Env{Scenario: config.Scenario, Cluster: config.Cluster}}
	t.clock = config.Cluster.Info().Clock
	defer t.clock.Hold()()
	account := t.openAccount()
	outcome, err := t.run(ctx)
	if lost := t.clock.Check(ctx); lost != nil && ctx.Err() == nil {
		err, t.LostClock = lost, lost.Reason
	}
	if err != nil {
		outcome = OutcomeOf(err)
	}
	outcome.Notes = slices.Concat(outcome.Notes, t.standIns, t.notes(), t.closeAccount(account))
	t.Outcome = outcome
	if ctx.Err() == nil {
		t.saveLogs(ctx, !outcome.Verdict.Decided())
	}
	return t
}

// OutcomeOf is that of a run which an error has kept from a verdict.
func OutcomeOf(err error) judge.Outcome {
	if failure.Is[*failure.Unsupported](err) {
		return judge.Outcome{Verdict: judge.Skipped, Reason: err.Error()}
	}
	return judge.Outcome{Verdict: judge.Error, Reason: err.Error()}
}

// inspectWorkloads saves the logs of the scenario's pods and, with explain, says what is wrong with them.
func (t *Trial) inspectWorkloads(ctx context.Context, dir string, explain bool) {
	ctx, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(15*time.Second))
	defer cancel()
	inspector := workload.Inspector{
		API: t.env.Cluster.API(), Own: t.env.Namespace, Others: t.otherNamespaces(ctx), Since: t.begun, Dir: dir,
	}
	t.Workloads = inspector.Inspect(ctx, explain)
}

// Namespace is the trial's own, if it got so far.
func (t *Trial) Namespace() string { return t.env.Namespace }

// Unplanned says whether the cluster has got an image or an object that its plan does not account for.
func (t *Trial) Unplanned() bool { return t.env.Unplanned.Load() }

func (t *Trial) run(ctx context.Context) (judge.Outcome, error) {
	if t.config.Scenario.SetsAClock() && t.clock == nil {
		return judge.Outcome{}, failure.Unsupportedf("no node's clock can be set: %s", t.whyNoClock())
	}
	if !t.config.Skip {
		defer t.clock.Hold()()
	}
	ctx, stop := t.clock.Guard(ctx)
	defer stop()
	if err := t.setUp(ctx); err != nil {
		return judge.Outcome{}, err
	}
	s, path := t.config.Scenario, filepath.Join(t.config.Dir, result.TimelineFile)
	start := timeline.Start{
		Scenario: s.Name, Case: s.Case.Name, Kubernetes: t.config.Kubernetes, Namespace: t.env.Namespace,
	}
	if s.TimeScale() > 1 {
		start.TimeScale = s.TimeScale()
	}
	var err error
	if t.out, err = timeline.CreateWithClock(path, start, t.clock.Now); err != nil {
		return judge.Outcome{}, err
	}
	t.record(ctx)
	if err := t.out.Close(); err != nil {
		return judge.Outcome{}, err
	}
	return judge.Replay(s, judge.File(path))
}

// record writes the whole timeline.
func (t *Trial) record(ctx context.Context) {
	s, env := t.config.Scenario, &t.env
	env.Recorder = record.New(ctx, record.Config{
		Scenario: s, Vars: t.vars, Cluster: env.Cluster, Sidecars: env.Sidecars, Begun: t.begun, Out: t.out,
	})
	env.Faults = fault.NewInjector(ctx, s, env.Cluster, env.Sidecars, t.out)
	env.Faults.Namespace = env.Namespace
	env.Monitor = health.NewMonitor(s, env.Cluster, env.Sidecars, env.Faults, t.out)
	env.Out, env.Wait, env.Holds, env.TakeRound = t.out, t.waitFor, t.holds, t.takeRound
	env.StartCommand, env.Settle = t.startCommand, t.settle

	if err := t.play(ctx); err != nil {
		end := timeline.End{Broken: err.Error()}
		if unmet, ok := errors.AsType[*step.UnmetError](err); ok {
			end = timeline.End{Unmet: unmet.Text, Details: unmet.Details}
			if unmet.Known {
				end.UnmetStep = t.current.Index + 1
			}
		} else if ctx.Err() != nil {
			end.Broken = result.Interrupted
		}
		t.out.Add(timeline.Entry{End: &end})
	}
	env.Recorder.Stop()
	t.undoFaults(ctx)
}

// undoFaults changes no verdict: that is in. A cluster that has had a fault is used again only in a hunt.
func (t *Trial) undoFaults(ctx context.Context) {
	undoing := ctx
	if t.ClusterFailed {
		var cancel context.CancelFunc
		undoing, cancel = context.WithTimeout(ctx, t.config.Scenario.Stretch(20*time.Second)) // it may not answer
		defer cancel()
	}
	// An interrupted trial's cluster is deleted, and its faults with it.
	if err := t.env.Faults.Close(undoing, t.config.Keep && !t.ClusterFailed); err != nil && ctx.Err() == nil {
		t.env.Unplanned.Store(true)
		progress.Sayf(ctx, "%v", err)
	}
}

// play acts while the cluster's health is watched. It writes the end unless it fails.
func (t *Trial) play(parent context.Context) error {
	ctx, stop := t.env.Monitor.Watch(parent)
	defer stop()
	err := t.act(ctx)
	if err == nil || parent.Err() != nil {
		return err
	}
	// Rule 4: a step that failed, or a wait that never held, may be the cluster's doing.
	if broken := t.env.Monitor.Confirm(ctx); broken != nil {
		t.ClusterFailed = true
		return broken
	}
	return err
}

// act takes the steps and waits for a verdict. The steps in the background end with it.
func (t *Trial) act(ctx context.Context) error {
	ctx, t.abort = context.WithCancelCause(ctx)
	defer t.background.Wait()
	defer t.abort(nil)
	t.watchServices(ctx)
	err := inOrder(ctx, t.env.Faults.Prepare, t.env.Recorder.Start, t.takeSteps, t.conclude)
	if failed, ok := errors.AsType[*backgroundError](context.Cause(ctx)); ok && err != nil {
		return failed
	}
	return err
}

// inOrder stops at the first of its parts to fail.
func inOrder(ctx context.Context, parts ...func(context.Context) error) error {
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

// conclude waits until a verdict is safe or time is up, and ends the timeline.
func (t *Trial) conclude(ctx context.Context) error {
	defer progress.Phase(ctx, "verdict")()
	if t.command != nil {
		return t.awaitCommand(ctx)
	}
	s := t.config.Scenario
	j, err := judge.New(s, t.vars)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Source, err)
	}
	if err := t.env.Recorder.Discover(ctx); err != nil {
		return err
	}
	if err := t.env.Recorder.Missing(); err != nil {
		return err
	}
	if err := inOrder(ctx, t.env.Faults.Examine, t.awaitPolicies, t.sync); err != nil {
		return err
	}
	t.out.Add(timeline.Entry{Judging: &timeline.Mark{Vars: maps.Clone(t.vars)}})
	defer progress.Busyf(ctx, "watching for a verdict, with a timeout of %s", s.Deadline())()
	_, err = t.follow(ctx, j, &timeline.Entry{End: &timeline.End{}})
	return err
}

func (t *Trial) sync(ctx context.Context) error {
	return t.env.Recorder.Sync(ctx, t.env.Faults.Excuses)
}

func (t *Trial) saveLogs(ctx context.Context, all bool) {
	defer progress.Phase(ctx, "logs")()
	dir := filepath.Join(t.config.Dir, result.LogsDir)
	var saving sync.WaitGroup
	defer saving.Wait()
	saving.Go(func() { t.env.Cluster.ExportLogs(ctx, dir, t.begun, all) })
	if t.env.Namespace != "" {
		saving.Go(func() {
			t.inspectWorkloads(ctx, dir, all || t.Outcome.Timeout || t.command != nil && t.Outcome.Verdict == judge.Bug)
		})
	}
	limited, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(10*time.Second))
	defer cancel()
	for _, side := range t.env.Sidecars {
		path := filepath.Join(dir, "sidecar-"+side.Info().Name+".log")
		backend.SaveLog(path, func(out io.Writer) error { return side.Logs(limited, out) })
	}
}

func (t *Trial) notes() []string {
	if t.env.Monitor == nil {
		return nil
	}
	notes, nfsHelper := t.env.Monitor.Notes()
	if t.config.Scenario.TracesOnlyPods() {
		notes = append(notes, "requests of pods went through relapse's proxy, which relays the real API "+
			"server's answer")
	} else if t.config.Scenario.TracesAPI() {
		notes = append(notes,
			"requests of components and pods went through relapse's proxy, which relays the real API server's answer")
	}
	if nfsHelper {
		return append(notes, "the kernel has no NFS client, so mounts went through relapse's userspace helper, "+
			"which relays the real server's answer")
	}
	if slices.ContainsFunc(t.config.Scenario.Sidecars, func(s scenario.Sidecar) bool { return s.NFS != nil }) {
		return append(notes, "the userspace NFS helper was not used: "+
			"any node that mounted did so with nfs-utils and the kernel's client")
	}
	return notes
}
