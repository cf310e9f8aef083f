package run

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/klog/v2"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
)

// Options says how jobs are run.
type Options struct {
	// Dir is where runs are saved. Default: NewResultsDir.
	Dir string
	// Parallel limits the clusters that are up at once. Default: from cores and memory.
	Parallel int
	// Cold goes without snapshots, and Alone without sharing.
	Cold, Alone bool
	// Reuse takes and leaves a cluster between commands. Keep leaves each up for a person.
	Reuse, Keep bool
	// Saved answers from the verdicts of earlier commands where it can.
	Saved bool
}

// Runner runs jobs on one engine.
type Runner struct {
	Options
	Resolver

	starter cluster.Starter
	slots   chan struct{}
	// attendance holds off `clean --all` for as long as the runner lives.
	attendance *cache.Lease
}

// NewResultsDir names a fresh folder under $RELAPSE_RESULTS, or under ./relapse-results.
func NewResultsDir() string {
	return filepath.Join(cmp.Or(os.Getenv("RELAPSE_RESULTS"), "relapse-results"), time.Now().Format("20060102-150405-")+cache.NewID()[:4])
}

// Open finds or starts an engine, and removes what killed commands left in it.
func Open(ctx context.Context, options Options) (*Runner, error) {
	c, err := cache.Open(ctx)
	if err != nil {
		return nil, err
	}
	attendance, err := c.Attend(ctx)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(ctx, c)
	if err != nil {
		return nil, err
	}
	removed, _, err := e.Sweep(ctx, false)
	if err != nil {
		progress.Sayf(ctx, "%v", err)
	} else if len(removed) > 0 {
		progress.Sayf(ctx, "removed what an earlier command left: %s", strings.Join(removed, ", "))
	}
	cores := cmp.Or(e.Info().NCPU, runtime.NumCPU())
	// A cluster that waits takes about a gigabyte and a fifth of a core.
	options.Parallel = cmp.Or(options.Parallel, max(1, min(2*cores+1, int(e.Info().MemTotal>>31))))
	options.Dir = cmp.Or(options.Dir, NewResultsDir())
	return &Runner{
		Options: options, Resolver: Resolver{Engine: e, Releases: release.NewCatalogue(c, e.Arch())}, slots: make(chan struct{}, options.Parallel),
		starter: cluster.Starter{Engine: e, Cold: options.Cold, Cores: semaphore.NewWeighted(int64(max(2, cores)))}, attendance: attendance,
	}, nil
}

// StartCluster starts the cluster that a job would get, for a caller who will remove it.
func (r *Runner) StartCluster(ctx context.Context, job Job) (*cluster.Cluster, error) {
	shape, err := r.Shape(ctx, job)
	if err != nil {
		return nil, err
	}
	return r.starter.Start(ctx, shape, filepath.Join(r.Dir, logsDir))
}

// Run runs one job.
func (r *Runner) Run(ctx context.Context, job Job) Result { return r.RunAll(ctx, []Job{job}, nil)[0] }

// RunAll runs jobs side by side, and returns their results in the same order once their clusters
// are gone. each, if set, gets every result as it arrives, one at a time.
func (r *Runner) RunAll(ctx context.Context, jobs []Job, each func(Result)) []Result {
	// client-go logs each broken watch, which the timeline records as a gap.
	ctx = klog.NewContext(ctx, logr.Discard())
	results := make([]Result, len(jobs))
	var mu sync.Mutex
	var running sync.WaitGroup
	batches := r.batches(jobs)
	// On each release, what may wait longest starts first, so that the rest runs while it does.
	slices.SortStableFunc(batches, func(a, b []int) int {
		return cmp.Or(jobs[a[0]].Release.Version.Compare(jobs[b[0]].Release.Version), len(b)-len(a), cmp.Compare(jobs[b[0]].patience(), jobs[a[0]].patience()))
	})
	for _, batch := range batches {
		// After an interruption the slots free up at once, and each job left says that it did not run.
		r.slots <- struct{}{}
		running.Go(func() {
			defer func() { <-r.slots }()
			r.runBatch(ctx, jobs, batch, func(index int, result Result) {
				mu.Lock()
				defer mu.Unlock()
				if results[index] = result; each != nil {
					each(result)
				}
			})
		})
	}
	running.Wait()
	return results
}

// batches groups the jobs, by index, that share a cluster.
func (r *Runner) batches(jobs []Job) [][]int {
	var batches [][]int
	shared := map[string]int{}
	for i, job := range jobs {
		key := job.clusterKey()
		switch at, known := shared[key]; {
		case !job.Scenario.Shares() || r.Alone:
			batches = append(batches, []int{i})
		case known:
			batches[at] = append(batches[at], i)
		default:
			shared[key], batches = len(batches), append(batches, []int{i})
		}
	}
	return batches
}

// sideBySide limits the runs on one shared cluster, whose node starts only so many pods at once.
const sideBySide = 12

func (r *Runner) runBatch(ctx context.Context, jobs []Job, batch []int, deliver func(int, Result)) {
	b := &berth{runner: r, shared: len(batch) > 1}
	again := make([]bool, len(batch))
	turns := make(chan struct{}, sideBySide)
	var running sync.WaitGroup
	for i, index := range batch {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			result, unwell := r.execute(ctx, jobs[index], b)
			// A cluster that others have used may have been broken by them.
			if again[i] = unwell && ctx.Err() == nil && (b.shared || result.Cluster == string(cluster.Reused)); !again[i] {
				deliver(index, result)
			}
		})
	}
	running.Wait()
	b.close(ctx)
	for i, index := range batch {
		if again[i] {
			progress.Sayf(ctx, "the cluster that %s was on failed its health check; running it again alone", jobs[index].Label())
			alone := &berth{runner: r, fresh: true}
			result, _ := r.execute(ctx, jobs[index], alone)
			deliver(index, result)
			alone.close(ctx)
		}
	}
}
