// Package driver calls bin/relapse and docker as a user would, for the benchmark and the soak.
package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/result"
)

// Command returns relapse with arguments. $RELAPSE names another binary than bin/relapse.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	return command.New(ctx, []string{"RELAPSE_NO_PULL=1"}, cmp.Or(os.Getenv("RELAPSE"), "bin/relapse"), args...)
}

// JSON runs a command and reads its answer, whatever its exit code.
func JSON(ctx context.Context, into any, args ...string) error {
	var stderr bytes.Buffer
	cmd := Command(ctx, append(args, "-o", "json")...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if json.Unmarshal(output, into) != nil {
		return fmt.Errorf("relapse %s: %w\n%s", strings.Join(args, " "), err, command.Tail(stderr.String(), 5))
	}
	return nil
}

// Run is `relapse run`.
func Run(ctx context.Context, args ...string) ([]result.Result, error) {
	var answer struct{ Results []result.Result }
	err := JSON(ctx, &answer, append([]string{"run"}, args...)...)
	return answer.Results, err
}

// Image is the answer of `relapse image`.
type Image struct{ Image, KindConfigPath, DockerHost string }

// UseEngine builds a release's image, and points this process's docker commands at the engine that has it.
func UseEngine(ctx context.Context, release string) (Image, error) {
	var image Image
	if err := JSON(ctx, &image, "image", "-k", release); err != nil {
		return image, err
	}
	return image, os.Setenv("DOCKER_HOST", image.DockerHost)
}

// ForgetSnapshots makes the next run on a release its first.
func ForgetSnapshots(c *cache.Cache, release string) error {
	snapshots, err := filepath.Glob(c.Path("snapshots", release+"-*"))
	for _, snapshot := range snapshots {
		err = errors.Join(err, os.RemoveAll(snapshot))
	}
	return err
}

// Docker returns the words that a docker command prints.
func Docker(ctx context.Context, args ...string) ([]string, error) {
	output, err := command.Output(command.New(ctx, nil, "docker", args...))
	return strings.Fields(output), err
}

// LoadCores keeps so many cores busy until stop is called.
func LoadCores(ctx context.Context, cores int) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	for range cores {
		go func() {
			for ctx.Err() == nil {
				runtime.Gosched()
			}
		}()
	}
	return stop
}
