package trial

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/suite"
	"github.com/relapse-project/relapse/internal/timeline"
)

// commandRun is the user's own command, once it has started.
type commandRun struct {
	begun time.Time
	// stepsDone counts the scenario's steps that are.
	stepsDone atomic.Int64
	// over is closed once the command has ended, and exit is in the timeline.
	over chan struct{}
	exit timeline.Exit
}

func (c *commandRun) isOver() bool {
	select {
	case <-c.over:
		return true
	default:
		return false
	}
}

// startCommand returns once the command has connected, so that what follows does not depend on how long it compiles.
func (t *Trial) startCommand(ctx context.Context) error {
	process, err := t.launch(ctx)
	if err != nil {
		return err
	}
	s, c := t.config.Scenario, &commandRun{begun: time.Now(), over: make(chan struct{})}
	t.command = c
	c.stepsDone.Store(int64(s.CommandAt() + 1))
	t.background.Go(func() {
		defer close(c.over)
		var ended time.Duration
		var undone []scenario.Step
		c.exit = process.Wait(ctx, func() {
			ended, _ = t.out.Now()
			undone = scenario.WithInner(s.Steps[c.stepsDone.Load():])
		})
		if at := slices.IndexFunc(undone, scenario.Step.Acts); at >= 0 {
			c.exit.Missed = undone[at].String()
		}
		if c.exit.Ended = ended; ctx.Err() == nil {
			t.out.Add(timeline.Entry{Exit: &c.exit})
		}
	})
	select {
	case <-process.Connected():
	case <-c.over:
	}
	return context.Cause(ctx)
}

func (t *Trial) launch(ctx context.Context) (*suite.Process, error) {
	bench, usable := t.config.Cluster.(backend.Workbench)
	if !usable {
		return nil, failure.Unsupportedf("a command runs only against a cluster that relapse has started")
	}
	dir := filepath.Join(t.config.Dir, "workbench")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	tools, err := bench.Equip(ctx, dir)
	if err != nil {
		return nil, err
	}
	return t.config.Command.Start(ctx, suite.Place{
		Tools: tools, Dir: dir, Log: filepath.Join(t.config.Dir, result.LogsDir, "command.log"),
		Namespace: t.env.Namespace, Kubernetes: t.config.Kubernetes,
		Limit: t.config.Scenario.Stretch(t.config.Command.Timeout),
		Printed: func(line string) {
			t.out.Add(timeline.Entry{Output: &timeline.Output{Step: scenario.CommandStep, Message: line}})
		},
	})
}

// exitWatch is settled once the command has ended, which its own limit sees to.
type exitWatch struct{ exited bool }

func (w *exitWatch) Observe(e *timeline.Entry)  { w.exited = w.exited || e.Exit != nil }
func (w *exitWatch) Settled(time.Duration) bool { return w.exited }
func (w *exitWatch) Expired(time.Duration) bool { return false }

// awaitCommand is conclude for a run whose judge is the command.
func (t *Trial) awaitCommand(ctx context.Context) error {
	t.out.Add(timeline.Entry{Judging: &timeline.Mark{Vars: maps.Clone(t.vars)}})
	progress.Sayf(ctx, "waiting for the command")
	if _, err := t.follow(ctx, &exitWatch{}, nil); err != nil {
		return err
	}
	<-t.command.over
	if err := t.confirm(ctx); err != nil {
		return err
	}
	// A scenario would wait for the cluster to come back. A command may have given up.
	if lapse := t.env.Monitor.LapseSince(t.command.begun); lapse != nil && t.command.exit.Code != 0 {
		t.ClusterFailed = true
		return fmt.Errorf("%s, but the cluster was not well while it ran: %w", &t.command.exit, lapse)
	}
	t.out.Add(timeline.Entry{End: &timeline.End{}})
	return nil
}

// otherNamespaces are those besides its own in which the trial may have pods. A command makes any that it likes.
func (t *Trial) otherNamespaces(ctx context.Context) (names []string) {
	if t.command == nil {
		return t.config.Scenario.KeptNamespaces()
	}
	list, err := t.env.Cluster.API().In(kube.Namespaces, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, namespace := range list.Items {
		if name := namespace.GetName(); name != t.env.Namespace && !scenario.KeepsNamespace(name) {
			names = append(names, name)
		}
	}
	return names
}
