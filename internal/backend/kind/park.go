package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
)

// parkedFile, in a site's folder, marks a cluster that waits for a later command.
const parkedFile = "reusable"

// parking is the content of parkedFile.
type parking struct {
	// Key is the plan's. Names is the same for a plan whose images have been rebuilt since.
	Key   string    `json:"key"`
	Names string    `json:"names"`
	Since time.Time `json:"since"`
	// Spare is set if no trial has been on it.
	Spare bool `json:"spare,omitempty"`
}

type parked struct {
	parking
	site *engine.Site
}

func isParked(site *engine.Site) bool {
	_, err := os.Stat(filepath.Join(site.Dir(), parkedFile))
	return err == nil
}

func (p *Plan) names() string {
	images := slices.Sorted(slices.Values(slices.Concat(p.spec.Images, p.busybox.official)))
	parts := fmt.Sprint(p.spec.Services, p.spec.Storage, p.spec.NetworkPolicies, p.spec.OwnClock,
		p.proxyFlags(), images, p.spec.Addons)
	return cache.Key(p.Shape.Key(), parts)
}

// Park implements backend.Cluster.
func (c *Cluster) Park() error {
	defer c.leaveRoom()
	c.api.Close()
	c.clock.Close()
	spare := c.origin != backend.Reused && !c.firstTaken.Load()
	content, err := json.Marshal(parking{Key: c.plan.Key(), Names: c.plan.names(), Since: time.Now(), Spare: spare})
	if err == nil {
		err = cache.WriteFile(filepath.Join(c.site.Dir(), parkedFile), content)
	}
	if err != nil {
		c.site.Release() // the next command sweeps it
		return err
	}
	return c.site.Keep()
}

// claimParked claims the parked clusters that want accepts and no other command is looking at, oldest first.
func (b *Backend) claimParked(want func(parking) bool) []parked {
	var all []parked
	for name, mark := range parkings(b.Engine.Cache) {
		if !want(mark) {
			continue
		}
		site, free := b.Engine.ClaimSite(name)
		if !free {
			continue
		}
		// It may have been taken, and parked again, before the claim.
		if now, still := parkings(b.Engine.Cache)[name]; still && site.Kept() && want(now) {
			all = append(all, parked{now, site})
		} else {
			site.Release()
		}
	}
	slices.SortFunc(all, func(a, b parked) int { return a.Since.Compare(b.Since) })
	return all
}

// TrimParked implements backend.Backend.
func (b *Backend) TrimParked(ctx context.Context, keep int) (err error) {
	all := b.claimParked(func(parking) bool { return true })
	for i, found := range all {
		if i >= len(all)-keep {
			found.site.Release()
			continue
		}
		progress.Sayf(ctx, "removing a cluster that was kept for --reuse or --warm, to stay within --parallel")
		err = errors.Join(err, found.site.Remove(ctx))
	}
	return err
}

// Unpark implements backend.Plan. It deletes the candidates that are not healthy, or that have an older
// build of an image: a node would go on using that.
func (p *Plan) Unpark(ctx context.Context, used bool) (backend.Cluster, bool) {
	candidates := p.backend.claimParked(func(found parking) bool {
		return found.Names == p.names() && (used || found.Spare && !p.backend.cold)
	})
	var taken *Cluster
	for _, found := range candidates {
		if taken != nil && found.Key == p.Key() {
			found.site.Release()
			continue
		}
		c := newCluster(found.site, p.Shape, backend.Reused)
		if c.plan = p; found.Spare {
			c.origin = backend.Spare
		}
		err := errors.New("an image has changed")
		if found.Key == p.Key() {
			err = c.reattach(ctx)
		}
		if err == nil {
			taken = c
			continue
		}
		progress.Sayf(ctx, "removing the cluster that an earlier command kept: %v", errors.Join(err, c.Delete(ctx)))
	}
	if taken == nil {
		return nil, false
	}
	return taken, true
}

func (c *Cluster) reattach(ctx context.Context) error {
	if err := c.site.Resume(); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(c.site.Dir(), parkedFile)); err != nil {
		return err
	}
	if err := errors.Join(c.findAddresses(ctx), c.findBalancer(ctx)); err != nil {
		return err
	}
	// Its kubeconfig is as it was left, unless the engine has restarted, which the health check then shows.
	admin, err := os.ReadFile(c.kubeconfig())
	if err != nil {
		return err
	}
	if err := c.connect(ctx, admin); err != nil {
		return err
	}
	c.shareClock(ctx)
	if err := c.Health(ctx, time.Now()).Err(); err != nil {
		return err
	}
	return c.readRuntimes(ctx)
}
