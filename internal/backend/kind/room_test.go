package kind

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/failure"
)

func TestNodesWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := newNodeRoom(2)
		enter := func(nodes int) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			return room.enter(ctx, nodes)
		}
		leave, err := enter(1)
		assert.NilError(t, err)
		_, err = enter(2)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		leave()
		leave()
		_, err = enter(3)
		assert.NilError(t, err, "a cluster larger than the room runs alone")
		_, err = enter(1)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestReleasesThatWillNotFitAreRefused(t *testing.T) {
	all := fetch{releases: 300, download: 144e9, cacheRoom: 20e9, free: 14e9}
	assert.Equal(t, all.String(), "about 144.0 GB to download, and 23.0 GB of disk")
	assert.ErrorContains(t, all.check(), "need 23.0 GB of disk, and 14.0 GB is free")
	assert.Check(t, failure.Is[*failure.Input](all.check()))

	assert.Check(t, fetch{releases: 300, cacheRoom: 5e9, free: 14e9}.check())
	assert.Check(t, fetch{releases: 5, cacheRoom: 20e9, free: 14e9}.check())
	assert.Check(t, fetch{releases: 300, cacheRoom: 20e9}.check())
}
