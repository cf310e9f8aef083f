package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial/fault"
	"github.com/relapse-project/relapse/internal/trial/record"
)

// attempt is one pass through a scenario's steps, on a cluster that is up.
type attempt struct {
	*plan
	cluster *cluster.Cluster
	dir     string
	// keep says that the cluster is left for a person.
	keep bool

	vars     scenario.Vars
	begun    time.Time
	running  []*sidecar.Sidecar
	applied  []kube.Resource
	out      *timeline.Writer
	recorder *record.Recorder
	faults   *fault.Injector
	guard    *guard
	// unwell is set if the cluster broke, as opposed to a step.
	unwell bool
}

// unmet is a wait that never held.
type unmet struct {
	text    string
	details []string
}

func (u *unmet) Error() string { return u.text }

func (a *attempt) run(ctx context.Context) judge.Outcome {
	outcome, err := a.record(ctx)
	if err != nil {
		outcome = judge.Outcome{Verdict: judge.Error, Reason: err.Error()}
	}
	if ctx.Err() != nil {
		return outcome
	}
	defer progress.Phase(ctx, "logs")()
	a.saveLogs(ctx, !outcome.Verdict.Decided())
	return outcome
}

// vacate makes room for the next run, on a cluster that can have one.
func (a *attempt) vacate(ctx context.Context, whole bool) {
	if !a.unwell && a.Scenario.Harm() == "" && ctx.Err() == nil {
		// Old releases cannot delete every kind so. What is left does no harm, or fails the next run's checks.
		_ = a.cluster.Vacate(ctx, a.vars["namespace"], a.applied, whole)
	}
}

func (a *attempt) record(ctx context.Context) (judge.Outcome, error) {
	if err := a.setUp(ctx); err != nil {
		a.unwell = true
		return judge.Outcome{}, err
	}
	path := filepath.Join(a.dir, TimelineFile)
	var err error
	if a.out, err = timeline.Create(path, timeline.Start{
		Scenario: a.Scenario.Name, Case: a.Scenario.Case.Name, Kubernetes: a.vars["kubernetes"], Namespace: a.vars["namespace"],
	}); err != nil {
		return judge.Outcome{}, err
	}
	a.recorder = record.New(ctx, a.cluster.API, a.out, a.vars["namespace"], a.begun)
	a.faults = &fault.Injector{Cluster: a.cluster, Sidecars: a.running, Out: a.out, Breaks: a.Scenario.Breaks}
	a.guard = &guard{cluster: a.cluster, sidecars: a.running, faults: a.faults, vitals: vitals{window: scenario.LongestFor(a.Scenario.Signatures())}}

	if err := a.play(ctx); err != nil {
		end := timeline.End{Broken: err.Error()}
		if wait := (*unmet)(nil); errors.As(err, &wait) {
			end = timeline.End{Unmet: wait.text, Details: wait.details}
		} else if ctx.Err() != nil {
			end.Broken = Interrupted
		}
		a.out.Add(timeline.Entry{End: &end})
	}
	a.recorder.Stop()
	if ctx.Err() == nil && !a.unwell {
		// The verdict is in, and a cluster that has had a fault is never used again.
		if err := a.faults.UndoAll(ctx, a.keep); err != nil {
			progress.Sayf(ctx, "%v", err)
		}
	}
	if err := a.out.Close(); err != nil {
		return judge.Outcome{}, err
	}
	return judge.Replay(a.Scenario, path)
}

func (a *attempt) setUp(ctx context.Context) (err error) {
	defer progress.Phase(ctx, "set-up")()
	c := a.cluster
	if !a.Scenario.Shares() && (c.Origin == cluster.Reused || a.Scenario.Attempts > 1) {
		if err := c.AwaitQuiet(ctx); err != nil {
			return err
		}
	}
	workload, _ := c.Node("")
	a.vars = scenario.Vars{"kubernetes": a.Release.Version.String(), "node": workload.NodeName}
	for _, node := range c.Nodes {
		a.vars["node."+node.NodeName+".ip"] = node.Address.String()
	}
	if a.vars["namespace"], a.begun, err = c.NewNamespace(ctx); err != nil {
		return err
	}
	for _, folder := range a.workloads {
		if err := c.Load(ctx, folder); err != nil {
			return fmt.Errorf("loading an image into the nodes: %w", err)
		}
	}
	var group errgroup.Group
	if a.dns != "" {
		group.Go(func() error { return c.StartServices(ctx, a.dns) })
	}
	started := make([]*sidecar.Sidecar, len(a.sidecars))
	for i, side := range a.sidecars {
		progress.Sayf(ctx, "starting side container %s", side.Spec.Name)
		group.Go(func() (err error) {
			started[i], err = side.Start(ctx, c, a.vars)
			return err
		})
	}
	err = group.Wait()
	a.running = slices.DeleteFunc(started, func(s *sidecar.Sidecar) bool { return s == nil })
	for _, side := range a.running {
		a.vars["sidecar."+side.Spec.Name+".ip"] = side.Address.String()
	}
	return err
}

// play takes the steps and waits for a verdict, under the guard's eye. It writes the end unless it fails.
func (a *attempt) play(parent context.Context) error {
	ctx, stop := a.guard.watch(parent)
	defer stop()
	err := a.recorder.Start(ctx, a.Scenario, a.cluster.Nodes, a.running)
	if err == nil {
		err = a.steps(ctx, parent)
	}
	if err == nil {
		err = a.conclude(ctx)
	}
	if err == nil || parent.Err() != nil {
		return err
	}
	// Rule 4: a step that failed, or a wait that never held, may be the cluster's doing.
	if broken := a.guard.confirm(ctx); broken != nil {
		a.unwell = true
		return broken
	}
	return err
}

// conclude waits until a verdict is safe or time is up, and ends the timeline.
func (a *attempt) conclude(ctx context.Context) error {
	defer progress.Phase(ctx, "verdict")()
	if unknown, err := a.recorder.Discover(ctx); err != nil {
		return err
	} else if len(unknown) > 0 {
		return fmt.Errorf("this cluster serves no kind %q; limit the scenario's releases with `requires`", unknown[0])
	}
	if err := a.sync(ctx); err != nil {
		return err
	}
	a.out.Add(timeline.Entry{Judging: &timeline.Mark{Vars: maps.Clone(a.vars)}})
	j, err := judge.New(a.Scenario, a.vars)
	if err != nil {
		return err
	}
	defer progress.Busyf(ctx, "watching for a verdict, for up to %s", a.Scenario.Deadline())()
	_, err = a.await(ctx, j, a.Scenario.Deadline(), &timeline.Entry{End: &timeline.End{}})
	return err
}

func (a *attempt) sync(ctx context.Context) error {
	return a.recorder.Sync(ctx, func(source timeline.Source) bool {
		down, _, _ := a.faults.State()
		return down.CoverSource(source)
	})
}

func (a *attempt) saveLogs(ctx context.Context, all bool) {
	dir := filepath.Join(a.dir, logsDir)
	a.cluster.SaveLogs(ctx, dir, a.begun, all)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, side := range a.running {
		cluster.SaveLog(filepath.Join(dir, "sidecar-"+side.Spec.Name+".log"), func(out io.Writer) error { return side.Logs(ctx, out) })
	}
}

func (a *attempt) notes() []string {
	if a.guard == nil {
		return nil
	}
	notes := a.guard.notes
	if a.guard.nfsHelper {
		notes = append(notes, "the kernel has no NFS client, so mounts went through relapse's userspace helper, which relays the real server's answer")
	} else if slices.ContainsFunc(a.running, func(s *sidecar.Sidecar) bool { return s.Spec.NFS != nil }) {
		notes = append(notes, "the userspace NFS helper was not used: any node that mounted did so with nfs-utils and the kernel's client")
	}
	return notes
}
