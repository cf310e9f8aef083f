package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// needs is what a run takes from the engine and from the cache. Nothing of it is evicted until close.
type needs struct {
	images, folders []string
	plans           []*kind.Plan
}

func (n *needs) close() {
	for _, plan := range n.plans {
		plan.Close()
	}
}

// prepare builds all that the guest's `relapse run` would.
func (n *needs) prepare(ctx context.Context, runner *local.Runner, o options) error {
	jobs, err := selectJobs(ctx, runner, o)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		// The guest skips such a job too, and says why.
		if err := n.add(ctx, runner, job); err != nil && !failure.Is[*failure.Unsupported](err) {
			return fmt.Errorf("%s: %w", job.Label(), err)
		}
	}
	n.images = slices.Compact(slices.Sorted(slices.Values(n.images)))
	n.folders = slices.Compact(slices.Sorted(slices.Values(n.folders)))
	return nil
}

func selectJobs(ctx context.Context, runner *local.Runner, o options) ([]run.Job, error) {
	scenarios, err := catalogue.Select(split(o.scenarios), nil, load.Options{})
	if err != nil {
		return nil, err
	}
	selection := run.Selection{Releases: split(o.releases), Runtimes: split(o.runtime), Case: o.caseName}
	for _, word := range selection.Releases {
		if form, _ := release.Classify(word); form == release.Folder {
			return nil, errors.New("a folder of binaries cannot be handed to the guest; name a version")
		}
	}
	cases, err := selection.Cases(scenarios)
	if err != nil {
		return nil, err
	}
	return selection.Jobs(ctx, runner.Resolver, cases)
}

func (n *needs) add(ctx context.Context, runner *local.Runner, job run.Job) error {
	spec, err := runner.Spec(ctx, job)
	if err != nil {
		return err
	}
	plan, err := runner.Kind.Plan(ctx, spec)
	if err != nil {
		return err
	}
	images, folders := plan.Needs()
	n.plans = append(n.plans, plan)
	n.images = append(n.images, images...)
	n.folders = append(n.folders, folders...)
	return nil
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}
