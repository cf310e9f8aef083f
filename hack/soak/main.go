// Command soak looks for wrong verdicts and leaks. It repeats the quick cases, half of the time with
// every core loaded, runs them cold and on spares, and then breaks things under runs and interrupts them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/result"
)

// count is the outcome of some runs.
type count struct{ runs, wrong, undecided, problems int }

func (c *count) add(results []result.Result) {
	for _, r := range results {
		switch c.runs++; {
		case r.Contradicts():
			c.wrong++
		case r.Undecided():
			c.undecided++
		default:
			continue
		}
		log.Printf("%s is %s, and %s was expected: %s (%s)", r.Label(), r.Verdict, r.Expected, r.Reason, r.Dir)
	}
}

func (c *count) note(name, outcome string, err error) {
	if err != nil {
		c.problems++
		outcome = "PROBLEM: " + err.Error() + "; " + outcome
	}
	log.Printf("%s: %s", name, outcome)
}

func (c *count) String() string {
	return fmt.Sprintf("%d runs, %d wrong, %d undecided, %d hangs or leaks", c.runs, c.wrong, c.undecided, c.problems)
}

func main() {
	rounds := flag.Int("rounds", 10, "how often to run each case")
	selection := flag.String("select", "--tag quick", "the arguments of `relapse run` that select the cases")
	paths := flag.Bool("paths", true, "also run each case on a cold cluster and on a spare")
	breaking := flag.Bool("break", true, "also break things under runs, and interrupt them")
	engine := flag.Bool("kill-engine", true, "kill the engine too, if it is relapse's private one")
	flag.Parse()
	ctx := context.Background()
	image, err := driver.UseEngine(ctx, release)
	if err != nil {
		log.Fatal(err)
	}
	var unbroken, broken count
	for i, load := range []int{0, runtime.NumCPU()} {
		if share := (*rounds + 1 - i) / 2; share > 0 {
			repeat(ctx, strings.Fields(*selection), share, load, &unbroken)
		}
	}
	if *paths {
		otherPaths(ctx, strings.Fields(*selection), &unbroken)
	}
	if *breaking {
		broken = breakThings(ctx, image, *engine)
	}
	fmt.Printf("unbroken: %s\nbroken or interrupted: %s\n", &unbroken, &broken)
	if unbroken.wrong+unbroken.problems+broken.wrong+broken.problems > 0 || 100*unbroken.undecided > unbroken.runs {
		os.Exit(1)
	}
}

func repeat(ctx context.Context, selection []string, rounds, load int, c *count) {
	log.Printf("running each case %d times, with %d cores loaded", rounds, load)
	defer driver.LoadCores(ctx, load)()
	before, listErr := inventory(ctx)
	results, err := driver.Run(ctx, append(selection, fmt.Sprint("--repeat=", rounds))...)
	c.add(results)
	c.note("so far", c.String(), errors.Join(listErr, err, nothingAdded(ctx, before)))
}
