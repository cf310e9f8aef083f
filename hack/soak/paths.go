package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/result"
)

// otherPaths runs each case once on a cold cluster and once on a spare. The repeats are from snapshots.
func otherPaths(ctx context.Context, selection []string, c *count) {
	log.Print("running each case cold, and then on a spare")
	before, listErr := inventory(ctx)
	cold, err := driver.Run(ctx, append(selection, "--cold")...)
	c.add(cold)
	err = errors.Join(err, os.Setenv("RELAPSE_SPARE_IDLE", spareIdle.String()))
	// The cases of a release mostly need the same cluster, so that one run's spare serves the next.
	byRelease := map[string][]result.Result{}
	for _, r := range cold {
		if r.Verdict != judge.Skipped {
			byRelease[r.Kubernetes] = append(byRelease[r.Kubernetes], r)
		}
	}
	var group errgroup.Group
	var counting sync.Mutex
	group.SetLimit(releasesAtOnce)
	for _, cases := range byRelease {
		group.Go(func() error {
			for _, r := range cases {
				results, spareErr := onSpare(ctx, r)
				counting.Lock()
				c.add(results)
				err = errors.Join(err, spareErr)
				counting.Unlock()
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	err = errors.Join(err, waitForSpares(ctx, before))
	c.note("so far", c.String(), errors.Join(listErr, err))
}

// spareIdle is short, so that the spares which nobody takes end by themselves.
const spareIdle = 20 * time.Second

// releasesAtOnce leaves room for the spare of each, since a command removes those that are too many.
const releasesAtOnce = 3

// onSpare returns one run, or two if the first found no spare of its own sort.
func onSpare(ctx context.Context, cold result.Result) (made []result.Result, err error) {
	args := []string{cold.Scenario, "-k", cold.Kubernetes, "--warm"}
	if cold.Case != "" {
		args = append(args, "--case", cold.Case)
	}
	for range 2 {
		results, err := driver.Run(ctx, args...)
		made = append(made, results...)
		if err != nil ||
			slices.ContainsFunc(results, func(r result.Result) bool { return r.Cluster == string(backend.Spare) }) {
			return made, err
		}
	}
	return made, fmt.Errorf("%s got no spare", cold.Label())
}

func waitForSpares(ctx context.Context, before []string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*spareIdle)
	defer cancel()
	return kube.Poll(ctx, time.Second, func() error { return nothingAdded(ctx, before) })
}
