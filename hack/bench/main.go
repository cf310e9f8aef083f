// Command bench times relapse against plain kind on the same node image, and prints Markdown tables.
// It wants a quiet machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
)

// sample is seconds by phase.
type sample map[string]float64

const total = "total"

func (s sample) time(phase string, do func() error) error {
	start := time.Now()
	err := do()
	s[phase] = time.Since(start).Seconds()
	s[total] += s[phase]
	return err
}

type work struct {
	name string
	// clusters is how many baselines it stands for.
	clusters int
	measure  func() (sample, error)
	samples  []sample
}

func (w *work) median(phase string) float64 {
	var values []float64
	for _, s := range w.samples {
		values = append(values, s[phase])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func main() {
	releases := flag.String("kubernetes", "1.34.3,1.25.3", "the releases to measure")
	rounds := flag.Int("rounds", 5, "how many times to take each figure")
	starts := flag.Int("starts", 50, "how many starts from a snapshot to make in a row, on the first release")
	flag.Parse()
	if err := bench(context.Background(), strings.Split(*releases, ","), *rounds, *starts); err != nil {
		log.Fatal(err)
	}
}

func bench(ctx context.Context, releases []string, rounds, starts int) error {
	scratch, err := os.MkdirTemp("", "relapse-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, release := range releases[:len(releases)*min(rounds, 1)] {
		if err := benchRelease(ctx, release, rounds, scratch); err != nil {
			return err
		}
	}
	for i := range starts {
		if _, err := relapse(ctx, releases[0], scratch, "snapshot"); err != nil {
			return fmt.Errorf("start %d of %d: %w", i+1, starts, err)
		}
	}
	fmt.Printf("\n%d starts from a snapshot in a row succeeded.\n", starts)
	for _, args := range [][]string{{"list"}, {"validate", "scenarios/nfs-bad-export"}} {
		w := work{}
		for range 5 {
			s := sample{}
			if err := s.time(args[0], func() error { _, err := command.Output(driver.Command(ctx, args...)); return err }); err != nil {
				return err
			}
			w.samples = append(w.samples, s)
		}
		fmt.Printf("`relapse %s` takes %.3f s.\n", strings.Join(args, " "), w.median(total))
	}
	return nil
}

// relapse times a whole command, which must get its verdicts on a cluster of that origin, if one is named.
func relapse(ctx context.Context, release, scratch, origin string, flags ...string) (sample, error) {
	start := time.Now()
	results, err := driver.Run(ctx, append([]string{"env-multibyte", "-k", release, "--results", filepath.Join(scratch, cache.NewID())}, flags...)...)
	seconds, slowest := time.Since(start).Seconds(), 0
	for i, r := range results {
		if !r.Verdict.Decided() || r.Contradicts() || (origin != "" && r.Cluster != origin) {
			return nil, fmt.Errorf("%s is %s on a %s cluster: %s", r.Label(), r.Verdict, r.Cluster, r.Reason)
		} else if r.Seconds > results[slowest].Seconds {
			slowest = i
		}
	}
	if err != nil {
		return nil, err
	}
	s := sample(results[slowest].Phases)
	s[total], s["start and teardown"] = seconds, seconds-results[slowest].Seconds
	return s, nil
}

func benchRelease(ctx context.Context, release string, rounds int, scratch string) error {
	image, err := driver.UseEngine(ctx, release)
	c, cacheErr := cache.Open(ctx)
	if err = errors.Join(err, cacheErr); err != nil {
		return err
	}
	works := []*work{
		{name: "baseline: plain kind", clusters: 1, measure: func() (sample, error) { return baseline(ctx, image, scratch) }},
		{name: "first run on a release", clusters: 1, measure: func() (s sample, err error) {
			if err := driver.ForgetSnapshots(c, release); err != nil {
				return nil, err
			}
			return relapse(ctx, release, scratch, "cold")
		}},
		{name: "fresh cluster from a snapshot", clusters: 1, measure: func() (sample, error) { return relapse(ctx, release, scratch, "snapshot") }},
		{name: "ten copies, against ten baselines", clusters: 10, measure: func() (sample, error) {
			return relapse(ctx, release, scratch, "snapshot", "--repeat=10")
		}},
		{name: "with `--reuse`", clusters: 1, measure: func() (sample, error) { return relapse(ctx, release, scratch, "reused", "--reuse") }},
	}
	// The works take turns, so that a slow minute hits them alike. The cluster for --reuse is up only for its own.
	for i := range rounds * (len(works) - 1) {
		err = errors.Join(err, works[i%(len(works)-1)].take())
	}
	keptBefore, _ := filepath.Glob(c.Path("clusters", "*"))
	kept, keepErr := driver.Run(ctx, "env-multibyte", "-k", release, "--reuse", "--results", filepath.Join(scratch, cache.NewID()))
	for range rounds * len(kept) {
		time.Sleep(3 * time.Second) // as a person would, who edits between runs
		err = errors.Join(err, works[len(works)-1].take())
	}
	if err = errors.Join(err, keepErr, removeKept(ctx, c, keptBefore)); err == nil {
		printTable(release, works)
	}
	return err
}

// removeKept removes the cluster that was left for --reuse. `relapse clean` would take the user's own with it.
func removeKept(ctx context.Context, c *cache.Cache, before []string) error {
	e, err := engine.Find(ctx, c)
	if err != nil {
		return err
	}
	now, _ := filepath.Glob(c.Path("clusters", "*"))
	for _, dir := range now {
		if site, free := e.ClaimSite(filepath.Base(dir)); free && !slices.Contains(before, dir) {
			err = errors.Join(err, site.Remove(ctx))
		} else if free {
			site.Release()
		}
	}
	return err
}

func (w *work) take() error {
	s, err := w.measure()
	log.Printf("%s: %.1f s", w.name, s[total])
	w.samples = append(w.samples, s)
	return err
}

func printTable(release string, works []*work) {
	fmt.Printf("\n| %s | seconds | times faster | seconds by phase |\n| --- | --- | --- | --- |\n", release)
	for _, w := range works {
		var phases []string
		for _, phase := range slices.Sorted(maps.Keys(w.samples[0])) {
			if seconds := w.median(phase); phase != total && seconds >= 0.05 {
				phases = append(phases, fmt.Sprintf("%s %.1f", phase, seconds))
			}
		}
		fmt.Printf("| %s | %.1f | %.1f | %s |\n", w.name, w.median(total), float64(w.clusters)*works[0].median(total)/w.median(total), strings.Join(phases, ", "))
	}
}
