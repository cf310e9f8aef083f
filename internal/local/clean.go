package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
)

// Cleaning is what Clean has done.
type Cleaning struct {
	// Removed names the clusters that are gone, and Busy those that a running command uses.
	Removed, Busy []string

	cache *cache.Cache
	// engine is nil if none runs.
	engine *engine.Engine
}

// Clean removes the clusters that were kept, or left by a killed command. With names, it removes only those.
func Clean(ctx context.Context, names ...string) (*Cleaning, error) {
	c, err := cache.Open(ctx)
	if err != nil {
		return nil, err
	}
	awaitSpare(ctx, c)
	e, err := engine.Find(ctx, c)
	if errors.Is(err, engine.ErrNone) && engine.HasPrivate(c) && c.HasClusters() {
		e, err = engine.Open(ctx, c) // it died with clusters up, whose processes and networks are still there
	}
	if err != nil && !errors.Is(err, engine.ErrNone) {
		return nil, err
	}
	c.SweepTemp()
	done := &Cleaning{cache: c, engine: e}
	switch {
	case e == nil && len(names) > 0:
		err = engine.NoSuchSite(names[0], nil)
	case e == nil:
		err = nil
	case len(names) > 0:
		done.Removed = slices.Compact(slices.Sorted(slices.Values(names)))
		err = e.RemoveSites(ctx, done.Removed)
	default:
		done.Removed, done.Busy, err = e.Sweep(ctx, true)
	}
	return done, err
}

// EmptyCache goes on to remove relapse's images, snapshots, saved verdicts and private engine. It returns the folder.
func (done *Cleaning) EmptyCache(ctx context.Context) (string, error) {
	c, e := done.cache, done.engine
	unlock, alone := c.TryLockAll()
	defer unlock()
	if len(done.Busy) > 0 || !alone {
		return "", errors.New("another relapse command is using the cache; run `clean --all` when it has ended")
	}
	isImage := func(entry cache.Entry) bool { return entry.Image }
	if e == nil && !engine.HasPrivate(c) && slices.ContainsFunc(c.Entries(), isImage) {
		return "", errors.New("the engine that has relapse's images is not running; " +
			"start it, so that they can be removed too")
	}
	if e != nil && !e.Private {
		// An image goes only once its children have, so this repeats while it gets anywhere.
		for removed := 1; removed > 0; {
			removed = len(c.Evict(-1, func(reference string) error { return e.RemoveImage(ctx, reference) }))
		}
		if left := c.Entries(); len(left) > 0 {
			return "", fmt.Errorf("%s is in use by a container or an image of yours; remove that first", left[0].Name)
		}
	}
	if err := engine.StopPrivate(ctx, c); err != nil {
		return "", err
	}
	return c.Dir, c.Empty()
}
