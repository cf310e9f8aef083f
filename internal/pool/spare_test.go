package pool_test

import (
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/pool"
)

func TestAClusterStartedAheadIsUsedOrDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, ctx := fake.New(t), t.Context()
		p := pool.New(b, pool.Options{Limit: 3})
		// One is asked for twice, and the last finds no room.
		for _, image := range []string{"app", "app", "other", "third"} {
			plan, err := planOf(ctx, b, image)
			assert.NilError(t, err)
			p.StartAhead(ctx, plan, "")
			plan.Close()
		}
		useAll(ctx, b, p, "app")
		assert.Equal(t, b.Ledger(), fake.Ledger{Up: 1, Deleted: 1, Peak: 2})
		assert.NilError(t, p.DropAhead(ctx))
		assert.Equal(t, b.Ledger(), fake.Ledger{Deleted: 2, Peak: 2})
	})
}

func TestOnlyOneCommandGetsASpare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, ctx := fake.New(t), t.Context()
		command := func() *pool.Pool { return pool.New(b, pool.Options{Limit: 2}) }
		plan, err := planOf(ctx, b, "app")
		assert.NilError(t, err)
		defer plan.Close()
		assert.NilError(t, command().LeaveSpare(ctx, plan, ""))
		spare := b.Clusters()[0]
		first, second := command().Reserve(ctx, 1), command().Reserve(ctx, 1)
		defer first.Leave(ctx)
		defer second.Leave(ctx)
		assert.Check(t, mustGet(t, b, first) == spare)
		assert.Check(t, mustGet(t, b, second) != spare)
	})
}
