package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/pool"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/suite"
)

// Options says how jobs are run.
type Options struct {
	// Dir is where runs are saved. Default: NewResultsDir.
	Dir string
	// Parallel limits the clusters that are up at once. Default: the backend's capacity.
	Parallel int
	// Cold goes without snapshots, and Alone without sharing.
	Cold, Alone bool
	// Reuse takes and leaves a cluster between commands. Keep leaves each up for a person.
	Reuse, Keep bool
	// Saved answers from the verdicts of earlier commands where it can.
	Saved bool
	// TimeScale, if above 1, stretches every scenario's times.
	TimeScale float64
	// Clock, if set, replaces each scenario's cluster.clock.
	Clock string
	// Command is the judge of each scenario that has a place for it.
	Command *suite.Command
}

// Runner runs jobs on one backend.
type Runner struct {
	Options
	Resolver

	// inTurn runs one job at a time, and starts nothing ahead. Two of the user's commands may share a folder and the
	// names of their images, and a command's own time limits make no allowance for our load.
	inTurn     bool
	cache      *cache.Cache
	pool       *pool.Pool
	recordings *recordings
}

// NewResultsDir names a fresh folder under $RELAPSE_RESULTS, or under ./relapse-results.
func NewResultsDir() string {
	name := time.Now().Format("20060102-150405-") + cache.NewID()[:4]
	return filepath.Join(cmp.Or(os.Getenv("RELAPSE_RESULTS"), "relapse-results"), name)
}

// NewRunner returns a runner that keeps its scratch files and verdicts in c.
func NewRunner(b backend.Backend, releases Releases, c *cache.Cache, options Options) *Runner {
	go BuildDigest() // before a rebuild can replace the file, and while the first cluster starts
	inTurn := options.Command != nil && options.Parallel <= 1
	options.Parallel = cmp.Or(options.Parallel, b.Capacity())
	options.Alone = options.Alone || !b.Abilities().Reuse
	options.Dir = cmp.Or(options.Dir, NewResultsDir())
	options.Saved = options.Saved && options.Command == nil // nothing tells whether what it runs has changed
	return &Runner{
		Options: options, Resolver: Resolver{Backend: b, Releases: releases}, cache: c,
		pool:       pool.New(b, pool.Options{Limit: options.Parallel, Reuse: options.Reuse, Keep: options.Keep}),
		recordings: &recordings{cache: c}, inTurn: inTurn,
	}
}

// Width is how many jobs may run side by side.
func (r *Runner) Width() int {
	if r.inTurn {
		return 1
	}
	return r.Parallel
}

// Close removes the recordings of the runner's results.
func (r *Runner) Close() { r.recordings.close() }

// Prepare builds the images of a job. Close the plan.
func (r *Runner) Prepare(ctx context.Context, job Job) (backend.Plan, error) {
	defer progress.Phase(ctx, "images")()
	spec, err := r.Spec(ctx, job)
	if err != nil {
		return nil, err
	}
	spec.OwnClock = r.skips(job) || job.Scenario.SetsAClock()
	s := job.Scenario
	if s.HasCommand() && r.Command == nil {
		return nil, failure.Inputf("%s:%d: the command comes from the command line; "+
			"run: relapse exec --setup %[1]s -- COMMAND", s.Source, s.Steps[s.CommandAt()].Line)
	}
	runsKubectl := func(step scenario.Step) bool { return len(step.Kubectl) > 0 || step.HostCommand != "" }
	if slices.ContainsFunc(s.AllSteps(), runsKubectl) {
		// Another patch's kubectl would give that patch's verdict.
		if own, err := spec.Release.HasKubectl(ctx); err != nil {
			return nil, err
		} else if !own {
			return nil, failure.Unsupportedf(
				"the scenario runs kubectl, and conda-forge has none for %s; pick another patch release", spec.Release)
		}
	}
	return r.Backend.Prepare(ctx, spec)
}

// Run runs one job.
func (r *Runner) Run(ctx context.Context, job Job) result.Result {
	return r.RunAll(ctx, []Job{job}, nil)[0]
}

// RunAll runs jobs side by side, and returns their results in the same order once their clusters
// are gone. each, if set, gets every result as it arrives, one at a time.
func (r *Runner) RunAll(ctx context.Context, jobs []Job, each func(result.Result)) []result.Result {
	results := make([]result.Result, len(jobs))
	var mu sync.Mutex
	r.Schedule(ctx, jobs, func(index int, run func(context.Context) result.Result) {
		results[index] = run(ctx)
		if each != nil {
			mu.Lock()
			defer mu.Unlock()
			each(results[index])
		}
	})
	return results
}

// sideBySide limits the runs on one shared cluster, whose node starts only so many pods at once.
const sideBySide = 12

// Schedule calls turn for each job once there is room for it, side by side. Nothing is built or started
// for a job unless turn calls run. Schedule returns once the clusters are gone.
func (r *Runner) Schedule(
	ctx context.Context, jobs []Job, turn func(index int, run func(context.Context) result.Result),
) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, batch := range r.batches(jobs) {
		if r.inTurn {
			running.Wait()
		}
		slot, places := r.pool.Reserve(ctx, len(batch)), make(chan struct{}, sideBySide)
		running.Go(func() {
			for _, index := range batch {
				places <- struct{}{}
				leave := sync.OnceFunc(func() {
					<-places
					slot.Leave(ctx)
				})
				running.Go(func() {
					defer leave()
					turn(index, func(ctx context.Context) result.Result {
						return r.runWithRetry(ctx, jobs[index], slot, leave)
					})
				})
			}
		})
		// Clusters start in the order in which they are asked for. One whose images must be built does not hold up the
		// rest.
		select {
		case <-slot.Asked():
		case <-time.After(headStart):
		}
	}
}

const headStart = time.Second

// runWithRetry makes a run once more, on a cluster of its own, if others may have broken the one that it was on,
// if that one did not enforce a NetworkPolicy that the run made, or if its clock could not be kept.
func (r *Runner) runWithRetry(ctx context.Context, job Job, slot *pool.Slot, leave func()) result.Result {
	// client-go logs each broken watch, which the timeline records as a gap.
	ctx = klog.NewContext(ctx, logr.Discard())
	first := r.execute(ctx, job, slot, r.Reuse)
	usedByOthers := slot.Shared() || first.Cluster == string(backend.Reused) || first.Cluster == string(backend.Spare)
	again := first.clusterFailed && usedByOthers || first.needsOtherCluster()
	if !again || ctx.Err() != nil {
		return first.Result
	}
	job.madePolicy, job.lostClock = first.needsPolicies, first.lostClock
	leave()
	progress.Sayf(ctx, "running %s again on a cluster of its own, after this: %s", first.Label(), first.Reason)
	own := r.pool.Reserve(ctx, 1)
	defer own.Leave(ctx)
	return r.execute(ctx, job, own, false).Result
}

// batches groups the jobs, by index, that share a cluster.
func (r *Runner) batches(jobs []Job) [][]int {
	var batches [][]int
	shared := map[string]int{}
	for i, job := range jobs {
		key := fmt.Sprint(job.clusterKey(), r.skips(job))
		switch at, known := shared[key]; {
		case !job.Scenario.Shares() || r.Alone:
			batches = append(batches, []int{i})
		case known:
			batches[at] = append(batches[at], i)
		default:
			shared[key], batches = len(batches), append(batches, []int{i})
		}
	}
	// On each release, what may take longest starts first, so that the rest runs while it waits.
	lengths := make([]time.Duration, len(jobs))
	for _, batch := range batches {
		for _, index := range batch {
			lengths[batch[0]] = max(lengths[batch[0]], r.likelyLength(jobs[index]))
		}
	}
	slices.SortStableFunc(batches, func(a, b []int) int {
		older := jobs[a[0]].Release.Version.Compare(jobs[b[0]].Release.Version)
		return cmp.Or(older, cmp.Compare(lengths[b[0]], lengths[a[0]]), len(b)-len(a))
	})
	return batches
}
