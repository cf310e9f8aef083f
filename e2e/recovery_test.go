//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// It is not parallel, so that the one cluster that appears is its own.
func TestHarnessRunsAgainAloneWhenASharedClusterBreaks(t *testing.T) {
	runner := newRunner(t)
	found, err := catalogue.Find("env-multibyte", load.Options{})
	assert.NilError(t, err)
	jobs, err := runner.Jobs(t.Context(), found, []string{release})
	assert.NilError(t, err)
	jobs = append(jobs, jobs[0])
	jobs[1].Repeat = 1
	before, err := runner.Kind.Engine.Sites(t.Context())
	assert.NilError(t, err)

	var once sync.Once
	ctx := progress.WithSink(t.Context(), func(_, text string) {
		if strings.Contains(text, "step 1/") {
			once.Do(func() {
				assert.Check(t, newSite(t, runner.Kind.Engine, before).Container("control-plane").Stop(t.Context(), 0))
			})
		}
	})
	for _, result := range runner.RunAll(ctx, jobs, nil) {
		assert.Check(t, cmp.Equal(result.Verdict, judge.Bug), result.Reason)
		assert.Check(t, !result.Shared)
	}
	after, err := runner.Kind.Engine.Sites(t.Context())
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(after, len(before)))
}

func newSite(t *testing.T, e *engine.Engine, before []string) *engine.Site {
	t.Helper()
	names, err := e.Sites(t.Context())
	assert.Check(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(before, name) })
	if !assert.Check(t, cmp.Len(names, 1), "another relapse command is running") {
		names = []string{"relapse-run-none"}
	}
	return &engine.Site{Engine: e, Name: names[0]}
}

func TestHarnessABuildThatIsCutShortLeavesNothing(t *testing.T) {
	t.Parallel()
	builder := newBuilder(t)
	base, err := builder.Base(t.Context())
	assert.NilError(t, err)
	e, dir, label := builder.Engine, t.TempDir(), "relapse.test="+cache.NewID()
	recipe := "FROM " + base.Reference + "\nLABEL " + label + "\nRUN touch /step\nRUN sleep 600\n"
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(recipe), 0o600))
	labelled := client.Filters{}.Add("label", label)

	ctx, cut := context.WithTimeout(t.Context(), 2*time.Minute)
	go func() {
		defer cut()
		_ = kube.Poll(ctx, 100*time.Millisecond, func() error {
			running, err := e.API.ContainerList(ctx, client.ContainerListOptions{Filters: labelled})
			if len(running.Items) == 0 || !strings.Contains(running.Items[0].Command, "sleep") {
				return errors.Join(errors.New("the last step has not begun"), err)
			}
			return nil
		})
	}()
	assert.ErrorIs(t, e.Build(ctx, dir, "localhost/relapse-test:never", nil), context.Canceled)
	images, err := e.API.ImageList(t.Context(), client.ImageListOptions{All: true, Filters: labelled})
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(images.Items, 0))
	_, found, err := e.Image(t.Context(), base.Reference)
	assert.Check(t, found, err)
}
