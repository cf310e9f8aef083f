package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/progress"
)

// startCluster returns a clean cluster. If it fails, the nodes' logs are in logDir.
func (b *Backend) startCluster(ctx context.Context, shape Shape, logDir string) (*Cluster, error) {
	leave, err := b.nodes.enter(ctx, len(shape.Nodes))
	if err != nil {
		return nil, err
	}
	c, err := b.start(ctx, shape, logDir)
	if err != nil {
		leave()
		return nil, err
	}
	c.leaveRoom = leave
	return c, nil
}

func (b *Backend) start(ctx context.Context, shape Shape, logDir string) (*Cluster, error) {
	create := func(c *Cluster) error {
		defer progress.Busyf(ctx, "creating a %s cluster with kind", shape.Version)()
		return c.unlessRejected(ctx, shape.ownSettings(),
			func(ctx context.Context) error { return c.whileProgressing(ctx, c.create) })
	}
	if b.cold || shape.Foreign {
		return b.boot(ctx, shape, backend.Cold, logDir, create)
	}
	store := snapshotStore{cache: b.Engine.Cache, entry: "snapshots/" + shape.Version.String() + "-" + shape.Key()}
	lease := b.Engine.Cache.NewLease()
	defer lease.Close()
	if err := lease.Hold(ctx, store.entry); err != nil {
		return nil, err
	}
	var failed time.Time
	for {
		// Whoever finds no snapshot makes it, and the others wait for that.
		unlock, err := b.Engine.Cache.Lock(ctx, store.entry)
		if err != nil {
			return nil, err
		}
		saved, err := store.load(len(shape.Nodes), time.Now())
		if err != nil || !saved.Taken.After(failed) {
			defer unlock()
			if err != nil && !errors.Is(err, errNoSnapshot) {
				progress.Sayf(ctx, "rebuilding the snapshot: %v", err)
			}
			return b.boot(ctx, shape, backend.Cold, logDir, func(c *Cluster) error {
				if err := create(c); err != nil {
					return err
				}
				// The cluster is good for this run, whether or not it could be saved.
				if err := errors.Join(store.save(ctx, c), image.Evict(ctx, b.Engine)); err != nil && ctx.Err() == nil {
					progress.Sayf(ctx, "could not save a snapshot: %v", err)
				}
				return nil
			})
		}
		unlock()
		c, err := b.boot(ctx, shape, backend.Snapshot, filepath.Join(logDir, "failed-snapshot"),
			func(c *Cluster) error {
				defer progress.Busyf(ctx, "starting a %s cluster from its snapshot", shape.Version)()
				return c.whileProgressing(ctx, func(ctx context.Context) error { return c.restore(ctx, saved) })
			})
		if err == nil || ctx.Err() != nil {
			return c, err
		}
		progress.Sayf(ctx, "rebuilding the snapshot, which did not start: %v", err)
		failed = saved.Taken
	}
}

func (b *Backend) boot(
	ctx context.Context, shape Shape, origin backend.Origin, logDir string, start func(*Cluster) error,
) (*Cluster, error) {
	// kubeadm spends half of its time waiting, and so does a kubelet before 1.24, which looks for Docker.
	cores := int64(1)
	if origin == backend.Snapshot && shape.Version.Minor >= 24 {
		cores = 2
	}
	if err := b.cores.Acquire(ctx, cores); err != nil {
		return nil, err
	}
	defer b.cores.Release(cores)
	site, err := b.Engine.NewSite(ctx, shape.IPFamily)
	if err != nil {
		return nil, err
	}
	c := newCluster(site, shape, origin)
	if err := start(c); err != nil {
		return nil, c.giveUp(ctx, logDir, fmt.Errorf("starting the cluster: %w", err))
	}
	return c, nil
}

// giveUp deletes a cluster that has failed to start, and first saves its logs unless the command was interrupted.
func (c *Cluster) giveUp(ctx context.Context, logDir string, cause error) error {
	if ctx.Err() == nil {
		c.ExportLogs(ctx, logDir, time.Time{}, true)
		if output, err := os.ReadFile(filepath.Join(c.site.Dir(), kindLog)); err == nil {
			backend.SaveLog(filepath.Join(logDir, kindLog), func(out io.Writer) error {
				_, err := out.Write(output)
				return err
			})
		}
	}
	return errors.Join(cause, c.Delete(ctx))
}
