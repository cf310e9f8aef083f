package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/result"
)

// bystander makes a network and a container that look like relapse's and are not. leave removes
// them, and so fails if relapse has.
func bystander(ctx context.Context, image string) (leave func() error, err error) {
	network := "relapse-run-" + cache.NewID()
	container := network + "-control-plane"
	_, networkErr := driver.Docker(ctx, "network", "create", network)
	_, err = driver.Docker(ctx, "create", "--name", container, "--network", network, "--label",
		"io.x-k8s.kind.cluster="+network, image)
	return func() error {
		_, containerErr := driver.Docker(ctx, "rm", "--volumes", container)
		_, networkErr := driver.Docker(ctx, "network", "rm", network)
		return errors.Join(containerErr, networkErr)
	}, errors.Join(networkErr, err)
}

// inCompany starts two runs at once that both have to make the same snapshot, while a third command sweeps up.
func inCompany(ctx context.Context, own *cache.Cache, c *count) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	before, err := inventory(ctx)
	if err = errors.Join(err, driver.ForgetSnapshots(own, release)); err != nil {
		return err
	}
	var answers [2][]result.Result
	var failures [3]error
	var runs, sweeps sync.WaitGroup
	for i := range answers {
		runs.Go(func() {
			answers[i], failures[i] = driver.Run(ctx, victim, "--results",
				filepath.Join("relapse-results", "soak-"+cache.NewID()))
		})
	}
	ended := make(chan struct{})
	sweeps.Go(func() {
		for failures[2] == nil {
			select {
			case <-ended:
				return
			case <-time.After(2 * time.Second):
				// Unlike `clean`, this leaves the clusters that the user has kept.
				_, failures[2] = command.Output(driver.Command(ctx, "image", "-k", release))
			}
		}
	})
	runs.Wait()
	close(ended)
	sweeps.Wait()
	if err := errors.Join(failures[:]...); err != nil {
		return err
	}
	first, second := answers[0][0], answers[1][0]
	if c.add([]result.Result{first, second}); first.Undecided() || second.Undecided() ||
		first.Cluster == second.Cluster {
		return fmt.Errorf("one is %s on a %s cluster, and the other %s on a %s one",
			first.Verdict, first.Cluster, second.Verdict, second.Cluster)
	}
	return nothingAdded(ctx, before)
}
