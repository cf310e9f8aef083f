// Package progress tells a person what is happening, and measures where the time goes.
package progress

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Sink receives each line, with the label of the run that it is about.
type Sink func(label, text string)

type (
	sinkKey   struct{}
	labelKey  struct{}
	phasesKey struct{}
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
		fmt.Fprintf(out, "%6.1fs %s\n", time.Since(start).Seconds(), strings.ReplaceAll(text, "\x1b", ""))
	}
}

// WithSink sends the progress of everything under ctx to sink.
func WithSink(ctx context.Context, sink Sink) context.Context {
	return context.WithValue(ctx, sinkKey{}, sink)
}

// WithLabel marks the lines under ctx.
func WithLabel(ctx context.Context, label string) context.Context {
	return context.WithValue(ctx, labelKey{}, label)
}

// Sayf reports one line.
func Sayf(ctx context.Context, format string, args ...any) {
	if sink, ok := ctx.Value(sinkKey{}).(Sink); ok {
		label, _ := ctx.Value(labelKey{}).(string)
		sink(label, fmt.Sprintf(format, args...))
	}
}

// Busyf reports slow work, and repeats itself until done is called, so that nobody takes it for a hang.
func Busyf(ctx context.Context, format string, args ...any) (done func()) {
	text, start := fmt.Sprintf(format, args...), time.Now()
	Sayf(ctx, "%s", text)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(30 * time.Second):
				Sayf(ctx, "still %s (%s)", text, time.Since(start).Round(time.Second))
			}
		}
	}()
	return cancel
}

// Phases adds up seconds by phase.
type Phases struct {
	mu      sync.Mutex
	seconds map[string]float64
}

// WithPhases starts a fresh count for everything under ctx.
func WithPhases(ctx context.Context) (context.Context, *Phases) {
	phases := &Phases{seconds: map[string]float64{}}
	return context.WithValue(ctx, phasesKey{}, phases), phases
}

// Phase counts the time until done is called towards name.
func Phase(ctx context.Context, name string) (done func()) {
	start := time.Now()
	return func() {
		if phases, ok := ctx.Value(phasesKey{}).(*Phases); ok {
			phases.mu.Lock()
			defer phases.mu.Unlock()
			phases.seconds[name] += time.Since(start).Seconds()
		}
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
