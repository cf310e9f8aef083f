package main

import (
	"context"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
)

// needs is what a run takes from the engine and from the cache.
type needs struct{ images, folders []string }

func prepare(ctx context.Context, e *engine.Engine, o options) (needs, error) {
	var n needs
	scenarios, err := catalogue.Select(strings.Split(o.scenarios, ","), nil)
	if err != nil {
		return n, err
	}
	b := image.Builder{Engine: e, Lease: e.Cache.NewLease()}
	for _, s := range scenarios {
		for _, c := range s.Cases {
			v, _ := release.ParseVersion(c.Kubernetes)
			if v.Patch == 0 {
				continue
			}
			rel, err := release.NewCatalogue(e.Cache, "amd64").Resolve(ctx, v)
			if err != nil {
				return n, err
			}
			if _, err := b.Node(ctx, image.Node{Release: rel}); err != nil {
				return n, err
			}
		}
	}
	if _, err := b.NFS(ctx); err != nil {
		return n, err
	}
	b.Agent(ctx)
	names := b.Lease.Names()
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if strings.HasPrefix(name, "localhost/") {
			n.images = append(n.images, name)
		} else {
			n.folders = append(n.folders, name)
		}
	}
	return n, nil
}
