package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/run"
)

const expireSpares = "expire-spares"

// spareIdle is how long a spare cluster waits for a command.
func spareIdle() (time.Duration, error) {
	text := cmp.Or(os.Getenv("RELAPSE_SPARE_IDLE"), "15m")
	idle, err := time.ParseDuration(text)
	if err != nil || idle <= 0 {
		return 0, fmt.Errorf("RELAPSE_SPARE_IDLE cannot be %q; write a time like 15m", text)
	}
	return idle, nil
}

// leaveSpare comes after the verdicts, so as not to slow them. A failure changes none of them.
func leaveSpare(ctx context.Context, runner *run.Runner, job run.Job) {
	if ctx.Err() != nil {
		return
	}
	err := runner.LeaveSpare(ctx, job)
	if err == nil {
		err = watchSpares(ctx)
	}
	if idle, _ := spareIdle(); err == nil {
		progress.Sayf(ctx, "a spare %s cluster waits %s for the next command; `relapse clean` removes it", job.Release, idle)
	} else {
		progress.Sayf(ctx, "%v", err)
	}
}

// watchSpares leaves a process behind that removes the spare clusters which nobody takes.
func watchSpares(ctx context.Context) error {
	self, err := os.Executable()
	if err == nil {
		watcher := exec.CommandContext(context.WithoutCancel(ctx), self, expireSpares)
		watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = watcher.Start()
	}
	if err != nil {
		return fmt.Errorf("the spare cluster will not end by itself; remove it with `relapse clean`: %w", err)
	}
	return nil
}

func expireSparesCommand() *cobra.Command {
	return &cobra.Command{
		Use: expireSpares, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			idle, err := spareIdle()
			if err != nil {
				return err
			}
			c, err := cache.Open(cmd.Context())
			if err != nil {
				return err
			}
			return kind.ExpireSpares(cmd.Context(), c, idle)
		},
	}
}
