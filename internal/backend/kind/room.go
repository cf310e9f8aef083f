package kind

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
)

// nodeRoom keeps the nodes of all clusters within the inotify limit, whatever --parallel says.
type nodeRoom struct {
	size int64
	free *semaphore.Weighted
}

func newNodeRoom(size int64) nodeRoom { return nodeRoom{size: size, free: semaphore.NewWeighted(size)} }

// enter waits until there is room for a cluster. One that is too large gets all the room, and may still fit.
func (r nodeRoom) enter(ctx context.Context, nodes int) (leave func(), err error) {
	if int64(nodes) > r.size {
		progress.Sayf(ctx, "%d nodes may need more inotify instances than this host allows; if they fail, run: %s",
			nodes, engine.RaiseInotify)
	}
	taken := min(int64(nodes), r.size)
	if !r.free.TryAcquire(taken) {
		defer progress.Busyf(ctx, "waiting for another cluster to end, since inotify has room for %d nodes", r.size)()
		if err := r.free.Acquire(ctx, taken); err != nil {
			return nil, err
		}
	}
	return sync.OnceFunc(func() { r.free.Release(taken) }), nil
}

const (
	// releaseDisk is a release's image and snapshot.
	releaseDisk = 600e6
	// workingDisk is for the builds and nodes of the moment, which the cache's limit does not count.
	workingDisk = 3e9
)

// CheckRoom implements backend.Fetcher.
func (b *Backend) CheckRoom(ctx context.Context, releases []release.Release) error {
	limit, err := cache.Limit()
	if err != nil {
		return &failure.Input{Err: err}
	}
	f := fetch{cacheRoom: limit, free: cmp.Or(b.Engine.Room().Disk, engine.FreeDisk(b.Engine.Cache.Dir))}
	for _, entry := range b.Engine.Cache.Entries() {
		f.cacheRoom -= entry.Bytes
	}
	for _, rel := range releases {
		has, err := image.HasRelease(ctx, b.Engine, rel)
		if err != nil {
			return err
		}
		if !has {
			f.releases++
			f.download += rel.DownloadSize()
		}
	}
	if f.releases == 0 {
		return nil
	}
	progress.Sayf(ctx, "%d of %d releases are not cached: %s", f.releases, len(releases), f)
	return f.check()
}

// fetch is the cost of the releases that are not cached. Sizes are in bytes, and free is 0 if it is not known.
type fetch struct{ releases, download, cacheRoom, free int64 }

// disk stops growing at the cache's limit, where each release evicts an older one.
func (f fetch) disk() int64 { return min(f.releases*releaseDisk, max(0, f.cacheRoom)) + workingDisk }

func (f fetch) String() string {
	return fmt.Sprintf("about %s to download, and %s of disk", gigabytes(f.download), gigabytes(f.disk()))
}

func (f fetch) check() error {
	if f.free == 0 || f.disk() <= f.free {
		return nil
	}
	return failure.Inputf("the releases need %s of disk, and %s is free; name fewer, like -k 1.32+, "+
		"or lower RELAPSE_CACHE_LIMIT so that each makes room for the next", gigabytes(f.disk()), gigabytes(f.free))
}

func gigabytes(bytes int64) string { return fmt.Sprintf("%.1f GB", float64(bytes)/1e9) }
