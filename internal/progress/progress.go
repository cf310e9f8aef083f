// Package progress tells a person what is happening, and measures where the time goes.
package progress

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/printable"
)

// Sink receives each line, with the label of the run that it is about.
type Sink func(label, text string)

type (
	sinkKey   struct{}
	labelKey  struct{}
	phasesKey struct{}
	hushedKey struct{}
	liveKey   struct{}
	filterKey struct{}
)

// Printer returns a sink that writes each line with the seconds since it was made.
func Printer(out io.Writer) Sink {
	var mu sync.Mutex
	start := time.Now()
	return func(label, text string) {
		mu.Lock()
		defer mu.Unlock()
		if label != "" {
			text = "[" + label + "] " + text
		}
		fmt.Fprintf(out, "%6.1fs %s\n", time.Since(start).Seconds(), printable.Text(text))
	}
}

// WithFilter passes each line under ctx, and its label, through filter before any sink gets it.
func WithFilter(ctx context.Context, filter func(string) string) context.Context {
	return context.WithValue(ctx, filterKey{}, filter)
}

func filtered(ctx context.Context, text string) string {
	if filter, ok := ctx.Value(filterKey{}).(func(string) string); ok {
		return filter(text)
	}
	return text
}

// WithSink sends the progress of everything under ctx to sink.
func WithSink(ctx context.Context, sink Sink) context.Context {
	return context.WithValue(ctx, sinkKey{}, sink)
}

// WithLabel marks the lines under ctx.
func WithLabel(ctx context.Context, label string) context.Context {
	return context.WithValue(ctx, labelKey{}, label)
}

func labelOf(ctx context.Context) string {
	label, _ := ctx.Value(labelKey{}).(string)
	return filtered(ctx, label)
}

// Sayf reports one line. That of a run with a live line replaces the one before, unless it is a warning.
func Sayf(ctx context.Context, format string, args ...any) {
	text := filtered(ctx, fmt.Sprintf(format, args...))
	warning := strings.HasPrefix(text, "warning:")
	if phases, ok := ctx.Value(phasesKey{}).(*Phases); ok && !warning {
		text = phases.stage() + text
	}
	if update, live := ctx.Value(liveKey{}).(func(string)); live && !warning {
		update(text)
	} else if sink, ok := ctx.Value(sinkKey{}).(Sink); ok && ctx.Value(hushedKey{}) == nil {
		sink(labelOf(ctx), text)
	}
}

// Busyf reports slow work, and repeats itself until done is called, so that nobody takes it for a hang.
func Busyf(ctx context.Context, format string, args ...any) (done func()) {
	text, start := fmt.Sprintf(format, args...), time.Now()
	Sayf(ctx, "%s", text)
	ctx, cancel := context.WithCancel(ctx)
	go every(ctx, 30*time.Second, func() { Sayf(ctx, "still %s (%s)", text, time.Since(start).Round(time.Second)) })
	return cancel
}

// every calls do after each period, until ctx ends.
func every(ctx context.Context, period time.Duration, do func()) {
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do()
		}
	}
}

// Phases adds up seconds by phase.
type Phases struct {
	mu      sync.Mutex
	seconds map[string]float64
	current string
}

// stages are the phases that a person waits through.
var stages = []string{"images", "cluster", "set-up", "steps", "verdict"}

// stage says where a run is, and so how many stages are left.
func (p *Phases) stage() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(stages, p.current); at >= 0 {
		return fmt.Sprintf("(%d/%d %s) ", at+1, len(stages), p.current)
	}
	return ""
}

// WithPhases starts a fresh count for everything under ctx.
func WithPhases(ctx context.Context) (context.Context, *Phases) {
	phases := &Phases{seconds: map[string]float64{}}
	return context.WithValue(ctx, phasesKey{}, phases), phases
}

// Phase counts the time until done is called towards name.
func Phase(ctx context.Context, name string) (done func()) {
	phases, ok := ctx.Value(phasesKey{}).(*Phases)
	if !ok {
		return func() {}
	}
	start := time.Now()
	phases.mu.Lock()
	defer phases.mu.Unlock()
	phases.current = name
	return func() {
		phases.mu.Lock()
		defer phases.mu.Unlock()
		phases.seconds[name] += time.Since(start).Seconds()
	}
}

// Seconds returns the count so far, to the millisecond.
func (p *Phases) Seconds() map[string]float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	rounded := map[string]float64{}
	for name, seconds := range p.seconds {
		rounded[name] = float64(int64(seconds*1000)) / 1000
	}
	return rounded
}

// Hushed keeps the plain lines of everything under ctx to itself. A search makes too many runs to tell of each.
func Hushed(ctx context.Context) context.Context { return context.WithValue(ctx, hushedKey{}, true) }
