package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

// test is a folder of testdata. answer is in its object's status once the test has passed.
type test struct{ name, answer string }

var tests = []test{{"pod", `"phase":"Running"`}, {"no-pod", "completionTime"}}

func (t test) folder() string { return filepath.Join("hack/bench/testdata", t.name) }

// start times the ways to a clean cluster.
func (b *bench) start(ctx context.Context) error {
	for _, release := range b.releases {
		for _, t := range tests {
			if err := b.startOn(ctx, release, t); err != nil {
				return err
			}
		}
	}
	for i := range b.starts {
		if _, err := b.timeRun(ctx, backend.Snapshot, tests[0].folder(), "-k", b.releases[0]); err != nil {
			return fmt.Errorf("start %d of %d: %w", i+1, b.starts, err)
		}
	}
	fmt.Printf("\n%d starts from a snapshot in a row succeeded.\n", b.starts)
	return nil
}

func (b *bench) startOn(ctx context.Context, release string, t test) error {
	image, err := driver.UseEngine(ctx, release)
	if err != nil {
		return err
	}
	c, err := cache.Open(ctx)
	if err != nil {
		return err
	}
	run := func(origin backend.Origin, flags ...string) (sample, error) {
		return b.timeRun(ctx, origin, append([]string{t.folder(), "-k", release}, flags...)...)
	}
	works := []*work{{name: "plain kind and kubectl", measure: func() (sample, error) {
		return b.onPlainKind(ctx, image, t.withKubectl)
	}}}
	if chainsaw, err := exec.LookPath(b.chainsaw); err == nil {
		works = append(works, &work{name: "plain kind and chainsaw", measure: func() (sample, error) {
			return b.onPlainKind(ctx, image, t.withChainsaw(chainsaw))
		}})
	} else {
		log.Printf("leaving out chainsaw: %v", err)
	}
	works = append(works,
		&work{name: "the first run on a release", measure: func() (sample, error) {
			if err := driver.ForgetSnapshots(c, release); err != nil {
				return sample{}, err
			}
			return run(backend.Cold)
		}},
		&work{name: "from a snapshot", measure: func() (sample, error) { return run(backend.Snapshot) }},
		&work{name: "`--warm`, repeated", measure: func() (sample, error) {
			const editing = 10 * time.Second // what a person takes between two runs, in which the next spare starts
			if _, err := run(backend.Snapshot, "--warm"); err != nil {
				return sample{}, err
			}
			time.Sleep(editing)
			repeated, err := run(backend.Spare, "--warm")
			if err == nil {
				_, err = run(backend.Spare) // so that the next work finds none
			}
			return repeated, err
		}})
	if err := takeTurns(b.rounds, works...); err != nil {
		return err
	}
	printTable(release+", "+t.name, works[0], works...)
	return nil
}

var errOtherOrigin = errors.New("the run had another sort of cluster")

// timeRun times a whole `relapse run` of one case, which must give fixed on a cluster of that origin.
func (b *bench) timeRun(ctx context.Context, origin backend.Origin, args ...string) (sample, error) {
	args = append([]string{"run", "-o", "json", "--results", b.newFolder()}, args...)
	s, err := timeCommand(driver.Command(ctx, args...))
	if err != nil {
		return s, err
	}
	var answer struct{ Results [1]result.Result }
	if err := json.Unmarshal([]byte(s.output), &answer); err != nil {
		return s, fmt.Errorf("reading the results: %w", err)
	}
	r := answer.Results[0]
	if r.Verdict != judge.Fixed {
		return s, fmt.Errorf("%s is %s: %s", r.Label(), r.Verdict, r.Reason)
	}
	if r.Cluster != string(origin) {
		return s, fmt.Errorf("%w: %s, not %s", errOtherOrigin, r.Cluster, origin)
	}
	s.phases = r.Phases
	s.phases["start and teardown"] = s.seconds - r.Seconds
	return s, nil
}

// commands times those that need no cluster.
func (b *bench) commands(ctx context.Context) error {
	quick := func(args ...string) *work {
		return &work{name: args[0], measure: func() (sample, error) { return timeCommand(driver.Command(ctx, args...)) }}
	}
	works := []*work{quick("list"), quick("validate", "scenarios/nfs-bad-export")}
	if err := takeTurns(b.rounds, works...); err != nil {
		return err
	}
	printTable("command", nil, works...)
	return nil
}
