package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
)

const (
	// starterEnv marks the copy of a command that starts its spare cluster, after the command itself has returned.
	starterEnv = "RELAPSE_INTERNAL_SPARE"
	// startingLock is held until that cluster is there. The copy inherits it as startingFD.
	startingLock, startingFD = "spare", 3
	// startingLimit is how long another command waits for that.
	startingLimit = 2 * time.Minute
)

// SpareIdle is how long a spare cluster waits for a command.
func SpareIdle() (time.Duration, error) {
	text := cmp.Or(os.Getenv("RELAPSE_SPARE_IDLE"), "15m")
	idle, err := time.ParseDuration(text)
	if err != nil || idle <= 0 {
		return 0, fmt.Errorf("RELAPSE_SPARE_IDLE cannot be %q; write a time like 15m", text)
	}
	return idle, nil
}

// StartsASpare says whether this process is such a copy. Its Warm runs no job.
func StartsASpare() bool { return os.Getenv(starterEnv) != "" }

// Warm runs jobs, and has a spare cluster like that of the last started once this command has returned.
// A failure of that changes no verdict.
func (r *Runner) Warm(ctx context.Context, jobs []run.Job, each func(result.Result)) ([]result.Result, error) {
	last := jobs[len(jobs)-1]
	if StartsASpare() {
		// An error ends the command before it saves anything, and nobody reads this one.
		return nil, fmt.Errorf("only a spare cluster was to be started: %v",
			r.LeaveSpare(ctx, last)) //nolint:errorlint // see above
	}
	if len(jobs) == 1 {
		r.AbandonClusters() // the copy removes it, as it would that of a killed command
	}
	results := r.RunAll(ctx, jobs, each)
	err := ctx.Err()
	if err == nil {
		err = startCopy(ctx, r.Kind.Engine.Cache)
	}
	if idle, _ := SpareIdle(); err == nil {
		progress.Sayf(ctx,
			"a spare %s cluster is starting, and waits %s for the next command; `relapse clean` removes it",
			last.Release, idle)
	} else if _, _, sweepErr := r.Kind.Engine.Sweep(context.WithoutCancel(ctx), false); ctx.Err() == nil {
		progress.Sayf(ctx, "starting a spare cluster: %v", errors.Join(err, sweepErr))
	}
	return results, nil
}

func startCopy(ctx context.Context, c *cache.Cache) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	lock, err := c.ShareLock(startingLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, os.Args[1:]...)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), starterEnv+"=1"), []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// TendSpares is the life of the copy. It runs the command, and then removes each spare cluster once that has waited
// for SpareIdle.
func TendSpares(ctx context.Context, command func()) error {
	syscall.CloseOnExec(startingFD)
	c, err := cache.Open(ctx)
	if err != nil {
		return err
	}
	// The command may fail before it gets to this, if its files have changed.
	if e, err := engine.Find(ctx, c); err == nil {
		_, _, _ = e.Sweep(ctx, false) // the next command tries again
	}
	command()
	idle, err := SpareIdle()
	if err = errors.Join(err, syscall.Close(startingFD)); err != nil {
		return err
	}
	return kind.ExpireSpares(ctx, c, idle)
}

// awaitSpare waits for a spare cluster that is being started, so that it can be taken or removed.
func awaitSpare(ctx context.Context, c *cache.Cache) {
	unlock, free := c.TryLock(startingLock)
	if unlock(); free || StartsASpare() {
		return
	}
	defer progress.Busyf(ctx, "waiting for the spare cluster that an earlier command is starting")()
	ctx, cancel := context.WithTimeout(ctx, startingLimit)
	defer cancel()
	if unlock, err := c.Lock(ctx, startingLock); err == nil {
		unlock()
	}
}
