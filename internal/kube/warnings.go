package kube

import (
	"context"
	"slices"
	"sync"
)

// Warnings gathers the API server's warnings about the requests made with one context.
type Warnings struct {
	mu    sync.Mutex
	texts []string
}

type warningsKey struct{}

// WithWarnings returns a context whose requests have their warnings gathered.
func WithWarnings(ctx context.Context) (context.Context, *Warnings) {
	w := &Warnings{}
	return context.WithValue(ctx, warningsKey{}, w), w
}

// List returns the warnings so far.
func (w *Warnings) List() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.texts)
}

// Warn enters a warning for whoever gathers those of ctx, unless it is there already.
func Warn(ctx context.Context, text string) {
	w, gathered := ctx.Value(warningsKey{}).(*Warnings)
	if !gathered {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}

type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	Warn(ctx, text)
}
