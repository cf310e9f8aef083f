package pool_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/pool"
)

// planOf returns a plan whose key depends on an image.
func planOf(ctx context.Context, b *fake.Backend, image string) (backend.Plan, error) {
	return b.Prepare(ctx, backend.Spec{Nodes: make([]backend.NodeSpec, 1), Images: []string{image}})
}

func get(ctx context.Context, b *fake.Backend, slot *pool.Slot, image string) (backend.Cluster, error) {
	plan, err := planOf(ctx, b, image)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	return slot.Get(ctx, plan, true, "")
}

func mustGet(t *testing.T, b *fake.Backend, slot *pool.Slot) backend.Cluster {
	t.Helper()
	cluster, err := get(t.Context(), b, slot, "app")
	assert.NilError(t, err)
	return cluster
}

// useAll has a cluster for each image for a while, side by side.
func useAll(ctx context.Context, b *fake.Backend, p *pool.Pool, images ...string) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, image := range images {
		slot := p.Reserve(ctx, 1)
		running.Go(func() {
			defer slot.Leave(ctx)
			if _, err := get(ctx, b, slot, image); err == nil {
				time.Sleep(10 * time.Second)
			}
		})
		time.Sleep(10 * time.Millisecond)
	}
}

func TestWhatBecomesOfACluster(t *testing.T) {
	for name, c := range map[string]struct {
		options              pool.Options
		retired, interrupted bool
		want                 fake.Ledger
	}{
		"by default":         {want: fake.Ledger{Deleted: 1}},
		"reuse":              {options: pool.Options{Reuse: true}, want: fake.Ledger{Parked: 1}},
		"reuse, retired":     {options: pool.Options{Reuse: true}, retired: true, want: fake.Ledger{Deleted: 1}},
		"reuse, interrupted": {options: pool.Options{Reuse: true}, interrupted: true, want: fake.Ledger{Deleted: 1}},
		"keep":               {options: pool.Options{Keep: true}, want: fake.Ledger{Kept: 1}},
		"keep, retired":      {options: pool.Options{Keep: true}, retired: true, want: fake.Ledger{Kept: 1}},
		"keep, interrupted":  {options: pool.Options{Keep: true}, interrupted: true, want: fake.Ledger{Deleted: 1}},
		"keep, reuse, retired": {
			options: pool.Options{Keep: true, Reuse: true}, retired: true, want: fake.Ledger{Kept: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				b := fake.New(t)
				c.options.Limit, c.want.Peak = 1, 1
				slot := pool.New(b, c.options).Reserve(ctx, 1)
				mustGet(t, b, slot)
				if c.retired {
					slot.Retire()
				}
				if c.interrupted {
					cancel()
				}
				slot.Leave(ctx)
				assert.Equal(t, b.Ledger(), c.want)
			})
		})
	}
}

func TestASharedClusterStartsOnceAndLastsForItsLastUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		slot := pool.New(b, pool.Options{Limit: 2}).Reserve(t.Context(), 3)
		var users sync.WaitGroup
		for range 2 {
			users.Go(func() {
				defer slot.Leave(t.Context())
				_, err := get(t.Context(), b, slot, "app")
				assert.Check(t, err)
			})
		}
		users.Wait()
		assert.Equal(t, b.Ledger(), fake.Ledger{Up: 1, Peak: 1})
		slot.Leave(t.Context())
		assert.Equal(t, b.Ledger(), fake.Ledger{Deleted: 1, Peak: 1})
	})
}

func TestAnUnfitClusterIsReplacedUnlessOthersAreOnIt(t *testing.T) {
	for name, spoil := range map[string]func(*fake.Backend, *pool.Slot){
		"retired": func(_ *fake.Backend, slot *pool.Slot) { slot.Retire() },
		"rebuilt": func(b *fake.Backend, _ *pool.Slot) { b.Rebuild("app") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := fake.New(t)
				p := pool.New(b, pool.Options{Limit: 1})
				own := p.Reserve(t.Context(), 1)
				first := mustGet(t, b, own)
				spoil(b, own)
				second := mustGet(t, b, own)
				assert.Check(t, second != first && mustGet(t, b, own) == second)
				own.Leave(t.Context())

				shared := p.Reserve(t.Context(), 2)
				mustGet(t, b, shared)
				spoil(b, shared)
				_, err := get(t.Context(), b, shared, "app")
				assert.ErrorIs(t, err, pool.ErrUnfit)
				shared.Leave(t.Context())
				shared.Leave(t.Context())
				assert.Equal(t, b.Ledger(), fake.Ledger{Deleted: 3, Peak: 1})
			})
		})
	}
}

func TestASlotThatNeverGotRoomStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		p := pool.New(b, pool.Options{Limit: 1})
		defer p.Reserve(t.Context(), 1).Leave(t.Context())
		waiting, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		late := p.Reserve(waiting, 1)
		defer late.Leave(t.Context())
		_, err := get(t.Context(), b, late, "app")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, b.Ledger(), fake.Ledger{})
	})
}

func TestParkedClustersCountTowardsTheLimit(t *testing.T) {
	for _, slow := range []string{"Unpark", "TrimParked", "Park"} {
		t.Run(slow+" is slow", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := fake.New(t)
				b.Intercept = func(_ context.Context, call fake.Call) error {
					if call.Name == slow {
						time.Sleep(time.Second)
					}
					return nil
				}
				for _, images := range [][]string{{"a", "b"}, {"c", "b"}, {"b", "d", "e", "b", "a"}} {
					useAll(t.Context(), b, pool.New(b, pool.Options{Limit: 2, Reuse: true}), images...)
					assert.Equal(t, b.Ledger().Peak, 2, "after %s", images)
				}
				assert.Equal(t, b.Ledger().Parked, 2)
			})
		})
	}
}

func TestNoMishapLeaksAClusterOrLosesRoom(t *testing.T) {
	for _, options := range []pool.Options{{Limit: 2}, {Limit: 2, Reuse: true}, {Limit: 2, Keep: true}} {
		t.Run(fmt.Sprintf("%+v", options), func(t *testing.T) {
			mishaps := []fake.Mishap{fake.Fail, fake.FailFrom, fake.Cancel}
			fake.Sweep(t, mishaps, func(ctx context.Context, t *testing.T, round fake.Round) {
				p := pool.New(round.Backend, options)
				useAll(ctx, round.Backend, p, "a", "b", "a", "c")
				assert.Check(t, round.Ledger().Peak <= options.Limit, "%+v", round.Ledger())
				for range options.Limit {
					p.Reserve(t.Context(), 1) // the bubble fails if this blocks
				}
			})
		})
	}
}
