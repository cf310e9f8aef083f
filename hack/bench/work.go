package main

import (
	"fmt"
	"log"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/command"
)

// sample is what one try took.
type sample struct {
	seconds float64
	// mebibytes is the most memory that the command held, or 0 if that was not measured.
	mebibytes float64
	phases    map[string]float64
	// output is what the command printed.
	output string
}

func (s *sample) time(phase string, do func() error) error {
	start := time.Now()
	err := do()
	if s.phases == nil {
		s.phases = map[string]float64{}
	}
	s.phases[phase] = time.Since(start).Seconds()
	s.seconds += s.phases[phase]
	return err
}

// timeCommand runs a command that must succeed.
func timeCommand(cmd *exec.Cmd) (s sample, err error) {
	start := time.Now()
	if s.output, err = command.Output(cmd); err != nil {
		return s, fmt.Errorf("%s: %w\n%s", cmd, err, command.Tail(s.output, 20))
	}
	s.seconds = time.Since(start).Seconds()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && runtime.GOOS == "linux" {
		s.mebibytes = float64(usage.Maxrss) / 1024
	}
	return s, nil
}

// work is one row of a table.
type work struct {
	name    string
	measure func() (sample, error)
	samples []sample
}

func (w *work) median(of func(sample) float64) float64 {
	var values []float64
	for _, s := range w.samples {
		values = append(values, of(s))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (w *work) seconds() float64 { return w.median(func(s sample) float64 { return s.seconds }) }

// takeTurns measures each work so many times. They take turns, so that a slow minute hits them alike.
func takeTurns(rounds int, works ...*work) error {
	for range max(1, rounds) {
		for _, w := range works {
			s, err := w.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			log.Printf("%s: %.1f s", w.name, s.seconds)
			w.samples = append(w.samples, s)
		}
	}
	return nil
}

// printTable prints medians. If there is a baseline, each row says how many times faster it is.
func printTable(title string, baseline *work, works ...*work) {
	fmt.Printf("\n| %s | seconds | times faster | MiB | seconds by phase |\n| --- | --- | --- | --- | --- |\n", title)
	for _, w := range works {
		var ratio, memory string
		if baseline != nil {
			ratio = fmt.Sprintf("%.1f", baseline.seconds()/w.seconds())
		}
		if peak := w.median(func(s sample) float64 { return s.mebibytes }); peak > 0 {
			memory = fmt.Sprintf("%.0f", peak)
		}
		var phases []string
		for _, phase := range slices.Sorted(maps.Keys(w.samples[0].phases)) {
			if seconds := w.median(func(s sample) float64 { return s.phases[phase] }); seconds >= 0.05 {
				phases = append(phases, fmt.Sprintf("%s %.1f", phase, seconds))
			}
		}
		fmt.Printf("| %s | %.2f | %s | %s | %s |\n", w.name, w.seconds(), ratio, memory, strings.Join(phases, ", "))
	}
}
