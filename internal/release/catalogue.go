package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
)

// ErrUnknown marks a release that no source has. If downloads are off, so that it may well exist, the
// error is a *failure.Unsupported too.
var ErrUnknown = errors.New("no such release")

type publisher interface {
	Source
	list(ctx context.Context) ([]Version, error)
}

// Catalogue finds published releases. If micromamba is on PATH, those that conda-forge has are taken from there.
type Catalogue struct {
	cache *cache.Cache
	// conda is nil without micromamba, and official if downloads are off.
	conda    *conda
	official *official

	mu sync.Mutex
	// unreachable has the error of each source that could not be listed. It is not asked again.
	unreachable map[string]error
}

// NewCatalogue returns the releases for a Linux architecture.
func NewCatalogue(c *cache.Cache, arch string) *Catalogue {
	catalogue := &Catalogue{cache: c, unreachable: map[string]error{}}
	if _, err := exec.LookPath("micromamba"); err == nil {
		catalogue.conda = &conda{arch: arch, catalogue: catalogue}
	}
	if downloads := siteOf("RELAPSE_RELEASE_URL", officialURL); downloads != nil {
		catalogue.official = &official{site: *downloads, arch: arch}
	}
	return catalogue
}

// sources starts with the one that is preferred.
func (c *Catalogue) sources() (sources []publisher) {
	if c.conda != nil {
		sources = append(sources, c.conda)
	}
	if c.official != nil {
		sources = append(sources, c.official)
	}
	return sources
}

// List returns the releases of all sources that answer, oldest first.
func (c *Catalogue) List(ctx context.Context) ([]Release, error) {
	if len(c.sources()) == 0 {
		return nil, failure.Unsupportedf("%w: micromamba is not on PATH and RELAPSE_NO_PULL is set", ErrUnknown)
	}
	var releases []Release
	var problems error
	for _, source := range c.sources() {
		versions, err := c.versions(ctx, source.ID(), source.list)
		problems = errors.Join(problems, err)
		for _, v := range versions {
			releases = append(releases, Release{Version: v, Source: source})
		}
	}
	if len(releases) == 0 {
		return nil, errors.Join(errors.New("no source lists any release"), problems)
	}
	slices.SortStableFunc(releases, func(a, b Release) int { return a.Version.Compare(b.Version) })
	return slices.CompactFunc(releases, Release.Same), nil
}

// Resolve finds the source of a version, and the newest patch of a minor alone.
func (c *Catalogue) Resolve(ctx context.Context, v Version) (Release, error) {
	if v.Minor < OldestMinor {
		return Release{Version: v, Source: &official{}}, nil // never fetched: its runs are skipped
	}
	if v.Patch >= 0 && c.official != nil {
		return c.resolveExact(ctx, v)
	}
	all, err := c.List(ctx)
	if err != nil {
		return Release{}, fmt.Errorf("looking for Kubernetes %s: %w", v, err)
	}
	for _, rel := range slices.Backward(all) {
		if rel.Version == v || v.Patch < 0 && rel.Version.Minor == v.Minor {
			return rel, nil
		}
	}
	if c.official == nil {
		return Release{}, failure.Unsupportedf(
			"%w: Kubernetes %s is not among %v; pick one of those, or set RELAPSE_RELEASE_URL", ErrUnknown, v, all)
	}
	if _, err := c.versions(ctx, c.official.ID(), c.official.list); err != nil {
		return Release{}, fmt.Errorf("looking for Kubernetes %s: %w", v, err)
	}
	return Release{}, fmt.Errorf("%w: Kubernetes %s is not published; the newest is %s", ErrUnknown, v, all[len(all)-1])
}

// resolveExact asks for one release and remembers that it exists, so that a cached one needs no network.
func (c *Catalogue) resolveExact(ctx context.Context, v Version) (Release, error) {
	if c.conda != nil {
		versions, _ := c.versions(ctx, c.conda.ID(), c.conda.list) // the downloads have it too
		if slices.Contains(versions, v) {
			return Release{Version: v, Source: c.conda}, nil
		}
	}
	rel := Release{Version: v, Source: c.official}
	seen := c.cache.Path("releases", cache.Key(c.official.ID(), v.String()))
	if _, err := os.Stat(seen); err == nil {
		return rel, nil
	}
	switch err := c.official.find(ctx, v); {
	case errors.Is(err, errNotFound):
		return Release{}, fmt.Errorf("%w: %s has no Kubernetes %s; "+
			"check the number, or write 1.%d for the newest patch", ErrUnknown, c.official.url, v, v.Minor)
	case err != nil:
		return rel, ctx.Err() // its image may be there all the same, and otherwise the download fails
	}
	return rel, cache.WriteFile(seen, nil)
}

// versions asks a source at most once a day, and makes do with an old answer when it cannot.
func (c *Catalogue) versions(
	ctx context.Context, id string, list func(context.Context) ([]Version, error),
) ([]Version, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := c.cache.Path("releases", cache.Key(id)+".json")
	saved, age := savedVersions(path)
	if saved != nil && age < 24*time.Hour {
		return saved, nil
	}
	if c.unreachable[id] == nil {
		versions, err := list(ctx)
		if err == nil {
			return saveVersions(path, versions)
		}
		if ctx.Err() != nil {
			return nil, err
		}
		c.unreachable[id] = err
		progress.Sayf(ctx, "warning: releases may be missing, since %s cannot be listed: %v", id, err)
	}
	if saved != nil {
		return saved, nil
	}
	return nil, c.unreachable[id]
}

// savedVersions is nil for a file that is missing or damaged.
func savedVersions(path string) (versions []Version, age time.Duration) {
	info, statErr := os.Stat(path)
	content, readErr := os.ReadFile(path)
	if errors.Join(statErr, readErr, json.Unmarshal(content, &versions)) != nil {
		return nil, 0
	}
	return versions, time.Since(info.ModTime())
}

func saveVersions(path string, versions []Version) ([]Version, error) {
	versions = slices.DeleteFunc(versions, func(v Version) bool { return v.Minor < OldestMinor })
	slices.SortFunc(versions, Version.Compare)
	versions = slices.Compact(versions)
	content, err := json.Marshal(versions)
	if err != nil {
		return nil, err
	}
	return versions, cache.WriteFile(path, content)
}
