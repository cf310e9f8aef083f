package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/report"
)

const (
	// victim has a bug signature that a dead cluster would satisfy, and no bug.
	victim  = "hack/soak/testdata/slow-start"
	release = "1.34.3"
	// cleanUpLimit is how long an interrupted command may take.
	cleanUpLimit = 15 * time.Second
)

// sabotage is something done to a run, a moment after its progress has said cue.
type sabotage struct {
	name, cue string
	args      []string
	// docker is a docker command, in which SITE stands for the name of the run's cluster.
	docker string
	signal syscall.Signal
	// engine is sent to the private engine, ahead of any signal to relapse.
	engine syscall.Signal
}

var hang = []string{"nfs-bad-export", "--case=hang"}

var sabotages = []sabotage{
	{name: "kill the node", cue: "watching", docker: "kill SITE-control-plane"},
	{name: "pause the node", cue: "watching", docker: "pause SITE-control-plane"},
	{name: "kill the side container", cue: "watching", docker: "kill SITE-sidecar-nfs"},
	{name: "restart the side container", cue: "watching", docker: "restart --timeout=0 SITE-sidecar-nfs"},
	{name: "kill the API server", cue: "watching", docker: "exec SITE-control-plane pkill -KILL kube-apiserver"},
	{name: "suspend the API server", cue: "watching", docker: "exec SITE-control-plane pkill -STOP kube-apiserver"},
	{name: "stop the kubelet", cue: "watching", docker: "exec SITE-control-plane systemctl stop kubelet"},
	{name: "suspend the runtime", cue: "watching", docker: "exec SITE-control-plane pkill -STOP -x containerd"},
	{name: "kill the engine", cue: "watching", engine: syscall.SIGKILL},
	{name: "Ctrl-C with a frozen engine", cue: "watching", engine: syscall.SIGSTOP, signal: syscall.SIGINT},
	{name: "Ctrl-C in kind's create", cue: "creating", args: []string{victim, "--cold"}, signal: syscall.SIGINT},
	{name: "SIGTERM in a snapshot's start", cue: "from its snapshot", signal: syscall.SIGTERM},
	{name: "SIGTERM with NFS mounted", cue: "watching", signal: syscall.SIGTERM},
	{name: "Ctrl-C with a hung mount", cue: "watching", args: hang, signal: syscall.SIGINT},
	{name: "SIGKILL in kind's create", cue: "creating", args: []string{victim, "--cold"}, signal: syscall.SIGKILL},
	{name: "SIGKILL with a hung mount", cue: "watching", args: hang, signal: syscall.SIGKILL},
	{name: "SIGKILL with NFS mounted", cue: "watching", signal: syscall.SIGKILL},
}

func breakThings(ctx context.Context, image driver.Image, killEngine bool) (c count) {
	own, err := cache.Open(ctx)
	// Undisturbed it must say fixed, or the rest shows nothing. This makes the snapshot too.
	sound, runErr := driver.Run(ctx, victim)
	if err = errors.Join(err, runErr); err != nil || sound[0].Verdict != sound[0].Expected {
		log.Fatalf("the undisturbed run failed: %v %v", err, sound)
	}
	leave, err := bystander(ctx, image.Image)
	if err != nil {
		log.Fatal(err)
	}
	c.note("two commands at once", "done", inCompany(ctx, own, &c))
	for _, s := range sabotages {
		if s.engine != 0 && (!killEngine || image.DockerHost != engine.PrivateHost(own)) {
			continue // the user's engine is not ours to kill
		}
		outcome, err := s.try(ctx, own, &c)
		c.note(s.name, outcome, err)
	}
	c.note("a container and a network of the user's", "done", leave())
	return c
}

func inventory(ctx context.Context) (all []string, err error) {
	for _, listing := range []string{
		"network ls --format={{.Name}}", "ps --all --format={{.Names}}", "volume ls --quiet",
	} {
		names, listErr := driver.Docker(ctx, strings.Fields(listing)...)
		all, err = append(all, names...), errors.Join(err, listErr)
	}
	return all, err
}

func added(ctx context.Context, before []string) ([]string, error) {
	now, err := inventory(ctx)
	return slices.DeleteFunc(now, func(name string) bool { return slices.Contains(before, name) }), err
}

func nothingAdded(ctx context.Context, before []string) error {
	left, err := added(ctx, before)
	if err == nil && len(left) > 0 {
		err = fmt.Errorf("it left %v", left)
	}
	return err
}

func (s sabotage) try(ctx context.Context, own *cache.Cache, c *count) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	before, err := inventory(ctx)
	if s.args == nil {
		s.args = []string{victim}
	}
	dir := filepath.Join("relapse-results", "soak-"+cache.NewID())
	cmd := driver.Command(ctx, slices.Concat([]string{"run", "--results", dir}, s.args)...)
	stderr, pipeErr := cmd.StderrPipe()
	if err = errors.Join(err, pipeErr, cmd.Start()); err != nil {
		return "", err
	}
	var struck time.Time
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if struck.IsZero() && strings.Contains(lines.Text(), s.cue) {
			time.Sleep(3 * time.Second)
			struck, err = time.Now(), s.strike(ctx, cmd.Process, before, own)
		}
	}
	_ = cmd.Wait() // its code is read below
	took, code := time.Since(struck), cmd.ProcessState.ExitCode()
	outcome := fmt.Sprintf("exit %d after %.1f s", code, took.Seconds())
	if struck.IsZero() || ctx.Err() != nil || (s.signal != 0 && took > cleanUpLimit) ||
		(s.signal != 0 && s.signal != syscall.SIGKILL && code != report.ExitInterrupted) {
		err = errors.Join(err, errors.New("it did not end as it should"))
	}
	if s.engine == syscall.SIGSTOP {
		err = errors.Join(err, engine.SignalPrivate(own, syscall.SIGCONT))
	}
	if s.signal == syscall.SIGKILL || s.engine != 0 {
		_, nextErr := driver.UseEngine(ctx, release) // the next command removes what was left
		err = errors.Join(err, nextErr)
	}
	if results, loadErr := report.Load(dir); loadErr == nil {
		c.add(results.Results)
		outcome += fmt.Sprintf(", %s: %.120q", results.Results[0].Verdict, results.Results[0].Reason)
	} else if c.runs++; s.signal != syscall.SIGKILL {
		err = errors.Join(err, loadErr)
	}
	return outcome, errors.Join(err, nothingAdded(ctx, before))
}

func (s sabotage) strike(ctx context.Context, relapse *os.Process, before []string, own *cache.Cache) error {
	if s.engine != 0 {
		if err := engine.SignalPrivate(own, s.engine); err != nil || s.signal == 0 {
			return err
		}
	}
	if s.signal != 0 {
		return relapse.Signal(s.signal)
	}
	fresh, err := added(ctx, before)
	sites := slices.DeleteFunc(fresh, func(name string) bool {
		return !strings.HasPrefix(name, "relapse-run-") || strings.Count(name, "-") != 2
	})
	if err != nil || len(sites) != 1 {
		return errors.Join(
			fmt.Errorf("cannot tell which of %v is this run's cluster; soak with no other relapse running", sites), err)
	}
	_, err = driver.Docker(ctx, strings.Fields(strings.ReplaceAll(s.docker, "SITE", sites[0]))...)
	return err
}
