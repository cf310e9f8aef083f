package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/command"
)

// printWork prints a table of one row.
func printWork(name string, rounds int, measure func() (sample, error)) error {
	w := &work{name: name, measure: measure}
	if err := takeTurns(rounds, w); err != nil {
		return err
	}
	printTable("work", nil, w)
	return nil
}

// withImagesBuilt times a command's second run. The first builds the images and snapshots.
func (b *bench) withImagesBuilt(ctx context.Context, name string, args ...string) error {
	measure := func() (sample, error) {
		return timeCommand(driver.Command(ctx, append(args, "--results", b.newFolder())...))
	}
	if _, err := measure(); err != nil {
		return err
	}
	return printWork(name, 1, measure)
}

func (b *bench) bisect(ctx context.Context) error {
	return b.withImagesBuilt(ctx, "a bisect over all releases", "bisect", "env-multibyte", "--good=1.17.2",
		"--bad=1.34.3", "--fresh")
}

func (b *bench) rehearsal(ctx context.Context) error {
	for _, release := range []string{"1.31.4", "1.32.3", "1.33.4", "1.34.3"} {
		if _, err := driver.UseEngine(ctx, release); err != nil {
			return err
		}
	}
	for _, from := range []string{"1.33.4", "1.31.4"} {
		err := printWork(fmt.Sprintf("a rehearsal from %s to 1.34.3", from), 1, func() (sample, error) {
			return timeCommand(driver.Command(ctx, "compare", "examples/upgrades/sound", "--upgrade",
				"--from", from, "--to", "1.34.3", "--results", b.newFolder()))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// firstRun has caches and a private engine of its own, so it takes root on Debian.
func (b *bench) firstRun(ctx context.Context) error {
	if _, err := driver.Docker(ctx, "--context=default", "version"); err == nil {
		return errors.New("the host's engine may have the images already; stop it, or leave out this part")
	}
	return printWork("`make e2e SCENARIO=nfs-bad-export` from empty caches", 1, func() (sample, error) {
		empty := b.newFolder()
		env := []string{
			"DOCKER_HOST=", "RELAPSE_NO_PULL=1", "RELAPSE_CACHE=" + empty + "/relapse",
			"RELAPSE_RESULTS=" + empty + "/results",
			"GOCACHE=" + empty + "/build", "GOMODCACHE=" + empty + "/modules", "GOFLAGS=-modcacherw",
		}
		took, err := timeCommand(command.New(ctx, env, "make", "e2e", "SCENARIO=nfs-bad-export"))
		took.mebibytes = 0 // that of the largest compiler
		_, cleanErr := timeCommand(command.New(context.WithoutCancel(ctx), env, "bin/relapse", "clean", "--all"))
		return took, errors.Join(err, cleanErr, os.RemoveAll(empty))
	})
}
