// Package local puts together a runner for this machine: its cache, its engine and the kind backend.
package local

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"

	"github.com/relapse-project/relapse/internal/backend/existing"
	"github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Runner is a runner on this machine's engine.
type Runner struct {
	*run.Runner
	Kind *kind.Backend
	// inUse holds off `clean --all` until Close, or the end of the process.
	inUse *cache.Lease
}

// maxTimeScale keeps every stretched time within what a duration can hold.
const maxTimeScale = 1000

// prepare checks the options, and takes the cache into use.
func prepare(ctx context.Context, options *run.Options) (c *cache.Cache, inUse *cache.Lease, err error) {
	if options.TimeScale, err = timeScale(options.TimeScale); err != nil {
		return nil, nil, err
	}
	if !slices.Contains([]string{"", scenario.RealClock, scenario.SkipClock}, options.Clock) {
		return nil, nil, failure.Inputf("--clock cannot be %q; write skip or real", options.Clock)
	}
	if options.Parallel < 0 {
		return nil, nil, failure.Inputf("--parallel must be at least 1")
	}
	if err := report.CheckFolder(ctx, options.Dir); err != nil {
		return nil, nil, failure.Inputf("%v", err)
	}
	if c, err = cache.Open(ctx); err == nil {
		inUse, err = c.MarkInUse(ctx)
	}
	return c, inUse, failure.AsInfrastructure(err)
}

// OpenExisting returns a runner for a cluster that exists, which needs no engine, and that cluster's version.
func OpenExisting(
	ctx context.Context, options run.Options, kubeconfig, contextName string,
) (*Runner, release.Version, error) {
	c, inUse, err := prepare(ctx, &options)
	if err != nil {
		return nil, release.Version{}, err
	}
	b, err := existing.Open(ctx, kubeconfig, contextName)
	if err != nil {
		inUse.Close()
		return nil, release.Version{}, err
	}
	options.Parallel = min(cmp.Or(options.Parallel, b.Capacity()), b.Capacity())
	return &Runner{Runner: run.NewRunner(b, b, c, options), inUse: inUse}, b.Release.Version, nil
}

// Open finds or starts an engine. Its errors are a *failure.Input or a *failure.Infrastructure.
func Open(ctx context.Context, options run.Options) (*Runner, error) {
	c, inUse, err := prepare(ctx, &options)
	if err != nil {
		return nil, err
	}
	awaitSpare(ctx, c)
	b, err := kind.Open(ctx, c, kind.Options{Cold: options.Cold, TimeScale: options.TimeScale})
	if err != nil {
		inUse.Close()
		return nil, failure.AsInfrastructure(err)
	}
	releases := release.NewCatalogue(c, b.Engine.Arch())
	return &Runner{Runner: run.NewRunner(b, releases, c, options), Kind: b, inUse: inUse}, nil
}

// Close removes the recordings, and lets go of the cache.
func (r *Runner) Close() {
	r.Runner.Close()
	r.inUse.Close()
}

// timeScale is the given one, or else that of the environment.
func timeScale(given float64) (float64, error) {
	name, text := "the time scale", strconv.FormatFloat(given, 'g', -1, 64)
	if given == 0 {
		name, text = "RELAPSE_TIME_SCALE", cmp.Or(os.Getenv("RELAPSE_TIME_SCALE"), "1")
	}
	scale, err := strconv.ParseFloat(text, 64)
	if inRange := scale >= 1 && scale <= maxTimeScale; err != nil || !inRange {
		return 0, failure.Inputf("%s cannot be %q; write a number from 1 to %d, such as 5 or 2.5",
			name, text, maxTimeScale)
	}
	return scale, nil
}
