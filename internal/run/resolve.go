package run

import (
	"context"
	"errors"
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Resolver turns a user's words into releases. Without a Backend it knows only published ones.
type Resolver struct {
	Backend  backend.Backend
	Releases Releases
}

// Releases is a source of published releases, such as a *release.Catalogue.
type Releases interface {
	List(ctx context.Context) ([]release.Release, error)
	Resolve(ctx context.Context, v release.Version) (release.Release, error)
}

// Release resolves a version, a folder of binaries or a ready image. No text means the newest release.
func (r Resolver) Release(ctx context.Context, text string) (release.Release, error) {
	switch kind, err := release.Classify(text); {
	case release.IsRange(text):
		return release.Release{}, failure.Inputf("%s stands for several releases, and one is needed here", text)
	case text == "":
		all, err := r.Releases.List(ctx)
		if err != nil {
			return release.Release{}, err
		}
		return all[len(all)-1], nil
	case err != nil:
		return release.Release{}, &failure.Input{Err: err}
	case kind != release.Published && r.Backend == nil:
		return release.Release{}, failure.Inputf("%w: %s is on this machine only; name a published one",
			release.ErrUnknown, text)
	case kind != release.Published:
		return r.Backend.LocalRelease(ctx, text)
	}
	v, _ := release.ParseVersion(text) // Classify has
	rel, err := r.Releases.Resolve(ctx, v)
	if errors.Is(err, release.ErrUnknown) {
		return rel, &failure.Input{Err: err}
	}
	return rel, err
}

// Ends resolves the two releases that are to be compared.
func (r Resolver) Ends(ctx context.Context, good, bad string) ([]release.Release, error) {
	ends, err := r.ReleaseList(ctx, []string{good, bad})
	if err == nil && len(ends) != 2 {
		err = failure.Inputf("--good and --bad must be two different releases")
	}
	return ends, err
}

// ReleaseList resolves words, of which `all` and a range like 1.30+ stand for several. Each release is listed once.
func (r Resolver) ReleaseList(ctx context.Context, words []string) ([]release.Release, error) {
	var list []release.Release
	for _, word := range words {
		found, err := r.releasesOf(ctx, word)
		if err != nil {
			return nil, err
		}
		for _, rel := range found {
			if !slices.ContainsFunc(list, rel.Same) {
				list = append(list, rel)
			}
		}
	}
	return list, nil
}

func (r Resolver) releasesOf(ctx context.Context, word string) ([]release.Release, error) {
	if !release.IsRange(word) {
		one, err := r.Release(ctx, word)
		return []release.Release{one}, err
	}
	all, err := r.Releases.List(ctx)
	if err != nil {
		return nil, err
	}
	found, err := release.Range(all, word)
	if err != nil {
		return nil, &failure.Input{Err: err}
	}
	return found, nil
}

// Jobs runs each case on each of the named releases or, if none is named, on its own.
func (r Resolver) Jobs(ctx context.Context, cases []*scenario.Scenario, words []string) ([]Job, error) {
	releases, err := r.ReleaseList(ctx, words)
	if err != nil {
		return nil, err
	}
	if fetcher, ok := r.Backend.(backend.Fetcher); ok && slices.ContainsFunc(words, release.IsRange) {
		if err := fetcher.CheckRoom(ctx, releases); err != nil {
			return nil, err
		}
	}
	var jobs []Job
	for _, s := range cases {
		for _, rel := range releases {
			jobs = append(jobs, Job{Scenario: s, Release: rel, Expected: Expectation(s, rel, func(open string) bool {
				newest, err := r.Release(ctx, open)
				return err == nil && newest.Same(rel)
			})})
		}
		if len(words) == 0 {
			job, err := r.CaseJob(ctx, s)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}
