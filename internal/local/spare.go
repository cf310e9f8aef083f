package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/run"
)

// ExpireCommand is the hidden command that calls ExpireSpares.
const ExpireCommand = "expire-spares"

// SpareIdle is how long a spare cluster waits for a command.
func SpareIdle() (time.Duration, error) {
	text := cmp.Or(os.Getenv("RELAPSE_SPARE_IDLE"), "15m")
	idle, err := time.ParseDuration(text)
	if err != nil || idle <= 0 {
		return 0, fmt.Errorf("RELAPSE_SPARE_IDLE cannot be %q; write a time like 15m", text)
	}
	return idle, nil
}

// Warm leaves a spare cluster. It comes after the verdicts, so as not to slow them. A failure changes none of them.
func (r *Runner) Warm(ctx context.Context, job run.Job) {
	if ctx.Err() != nil {
		return
	}
	err := r.LeaveSpare(ctx, job)
	if err == nil {
		err = watchSpares(ctx)
	}
	if idle, _ := SpareIdle(); err == nil {
		progress.Sayf(ctx, "a spare %s cluster waits %s for the next command; `relapse clean` removes it", job.Release, idle)
	} else {
		progress.Sayf(ctx, "%v", err)
	}
}

// watchSpares leaves a process behind that removes the spare clusters which nobody takes.
func watchSpares(ctx context.Context) error {
	self, err := os.Executable()
	if err == nil {
		watcher := exec.CommandContext(context.WithoutCancel(ctx), self, ExpireCommand)
		watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = watcher.Start()
	}
	if err != nil {
		return fmt.Errorf("the spare cluster will not end by itself; remove it with `relapse clean`: %w", err)
	}
	return nil
}

// ExpireSpares removes each spare cluster once it has waited for SpareIdle, and returns when none is left.
func ExpireSpares(ctx context.Context) error {
	idle, err := SpareIdle()
	if err != nil {
		return err
	}
	c, err := cache.Open(ctx)
	if err != nil {
		return err
	}
	return kind.ExpireSpares(ctx, c, idle)
}
