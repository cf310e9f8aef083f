package fake

import (
	"context"
	"sync"
	"time"
)

// lag holds back what is streamed, so that a reader who does not catch up misses it.
const lag = 20 * time.Millisecond

// stream is a list that only grows.
type stream[T any] struct {
	mu    sync.Mutex
	items []T
	grown chan struct{}
}

func (s *stream[T]) add(item T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
	if s.grown != nil {
		close(s.grown)
		s.grown = nil
	}
}

// from returns the items from an index on, and a channel that is closed once there are more.
func (s *stream[T]) from(index int) ([]T, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grown == nil {
		s.grown = make(chan struct{})
	}
	return s.items[min(index, len(s.items)):], s.grown
}

func (s *stream[T]) len() int {
	all, _ := s.from(0)
	return len(all)
}

// follow sends the items from an index on, until ctx ends.
func (s *stream[T]) follow(ctx context.Context, index int, send func(T)) {
	for ctx.Err() == nil {
		items, grown := s.from(index)
		for _, item := range items {
			send(item)
		}
		index += len(items)
		select {
		case <-ctx.Done():
		case <-grown:
			sleep(ctx, lag)
		}
	}
}
