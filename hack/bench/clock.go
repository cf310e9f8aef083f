package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// timed is one `relapse run`.
type timed struct {
	seconds float64
	results []result.Result
}

// runWith runs a command with one clock. With none, each scenario has its own.
func (b *bench) runWith(ctx context.Context, clock string, args ...string) (timed, error) {
	began := time.Now()
	results, err := driver.Run(ctx, slices.Concat(args, []string{"--clock", clock, "--results", b.newFolder()})...)
	return timed{time.Since(began).Seconds(), results}, err
}

// disagreements lists the runs whose verdict is not that of the same run in reference.
func (t timed) disagreements(reference timed) (lines []string) {
	for _, r := range t.results {
		at := slices.IndexFunc(reference.results, func(other result.Result) bool { return other.Label() == r.Label() })
		if at >= 0 && reference.results[at].Verdict != r.Verdict {
			lines = append(lines,
				fmt.Sprintf("%s: %s, not %s. %s", r.Label(), r.Verdict, reference.results[at].Verdict, r.Reason))
		}
	}
	return lines
}

// againstRealClock times a command on the real clock and on another, and fails if a verdict differs.
func (b *bench) againstRealClock(
	ctx context.Context, name, clock string, args ...string,
) (onReal, other timed, err error) {
	if other, err = b.runWith(ctx, clock, args...); err == nil {
		onReal, err = b.runWith(ctx, scenario.RealClock, args...)
	}
	if err != nil {
		return onReal, other, err
	}
	differing := other.disagreements(onReal)
	fmt.Printf("\n%s: %.0f s on the real clock, and %.0f s with skipping. %d of %d verdicts differ.\n",
		name, onReal.seconds, other.seconds, len(differing), len(other.results))
	if len(differing) > 0 {
		err = fmt.Errorf("the clock has changed a verdict:\n%s", strings.Join(differing, "\n"))
	}
	return onReal, other, err
}

func (b *bench) idleHour(ctx context.Context) error {
	run, err := b.runWith(ctx, scenario.SkipClock, "e2e/testdata/clock/idle-hour", "-k", b.releases[0])
	if err != nil {
		return err
	}
	r := run.results[0]
	if r.Contradicts() || r.Undecided() {
		return fmt.Errorf("the cluster is not well afterwards: %s", r.Reason)
	}
	fmt.Printf("\nAn idle hour takes %.0f s, and the whole command %.0f s.\n", r.Phases["steps"], run.seconds)
	return nil
}

func (b *bench) crashLoop(ctx context.Context) error {
	onReal, skipping, err := b.againstRealClock(ctx, "20 minutes of a crash loop and a CronJob", scenario.SkipClock,
		"e2e/testdata/clock/crash-loop", "-k", b.releases[0])
	if err == nil {
		fmt.Printf("On the real clock: %q\nWith skipping: %q\n",
			onReal.results[0].Evidence, skipping.results[0].Evidence)
	}
	return err
}

func (b *bench) nfs(ctx context.Context) error {
	if _, err := b.runWith(ctx, "", "nfs-bad-export", "--case", "good-export"); err != nil { // it builds the images
		return err
	}
	_, _, err := b.againstRealClock(ctx, "nfs-bad-export", "", "nfs-bad-export")
	return err
}

// catalogue skips first, so that any image or snapshot that is still to be built counts against skipping.
func (b *bench) catalogue(ctx context.Context) error {
	args, err := b.chosenScenarios()
	if err != nil {
		return err
	}
	_, _, err = b.againstRealClock(ctx, "The catalogue on "+b.releases[0], "", append(args, "-k", b.releases[0])...)
	return err
}

// clockVerdicts runs each case with both clocks, and then a sample with skipping while each core is loaded.
func (b *bench) clockVerdicts(ctx context.Context) error {
	all, err := b.chosenScenarios()
	if err != nil {
		return err
	}
	onReal, _, err := b.againstRealClock(ctx, "Each case of the catalogue", scenario.SkipClock, all...)
	if len(onReal.results) == 0 {
		return err
	}
	return errors.Join(err, b.sampleUnderLoad(ctx, onReal))
}

func (b *bench) sampleUnderLoad(ctx context.Context, onReal timed) error {
	const sampleSize = 20
	names, cases := map[string]bool{}, 0
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(onReal.results)) {
		if name := onReal.results[i].Scenario; cases < sampleSize && !names[name] {
			names[name] = true
			for _, r := range onReal.results {
				if r.Scenario == name {
					cases++
				}
			}
		}
	}
	defer driver.LoadCores(ctx, runtime.NumCPU())()
	loaded, err := b.runWith(ctx, scenario.SkipClock, slices.Sorted(maps.Keys(names))...)
	if err != nil {
		return err
	}
	differing := loaded.disagreements(onReal)
	fmt.Printf("With each core loaded, %d of the %d cases of %d scenarios differ.\n",
		len(differing), len(loaded.results), len(names))
	if len(differing) > 0 {
		return fmt.Errorf("under load, the clock has changed a verdict:\n%s", strings.Join(differing, "\n"))
	}
	return nil
}

// chosenScenarios by default leaves out those that would take ten minutes or more on the real clock.
func (b *bench) chosenScenarios() (names []string, err error) {
	if b.scenarios != "" {
		return strings.Split(b.scenarios, ","), nil
	}
	all, err := catalogue.All()
	for _, s := range all {
		if !slices.Contains(s.Tags, "slow") {
			names = append(names, s.Name)
		}
	}
	return names, err
}
