package cache

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func open(t *testing.T) *Cache {
	t.Helper()
	c, err := OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	return c
}

func TestAFolderAppearsWholeAndOnce(t *testing.T) {
	c := open(t)
	_, err := c.Folder(t.Context(), "a/b", func(dir string) error {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, "half"), nil, 0o600))
		return syscall.ENOSPC
	})
	assert.ErrorIs(t, err, syscall.ENOSPC)
	scratch, _ := os.ReadDir(c.Path("tmp"))
	assert.Check(t, !exists(c.Path("a/b")) && len(scratch) == 0)

	var fills atomic.Int32
	var commands sync.WaitGroup
	for range 4 {
		commands.Go(func() {
			_, err := (&Cache{Dir: c.Dir}).Folder(t.Context(), "a/b", func(string) error { fills.Add(1); return nil })
			assert.Check(t, err)
		})
	}
	commands.Wait()
	assert.Equal(t, fills.Load(), int32(1))
}

func TestEvictionTakesTheLeastRecentlyUsedThatIsFree(t *testing.T) {
	c := open(t)
	for i, name := range []string{"used-again", "held", "old", "new"} {
		assert.NilError(t, c.Record(Entry{Name: name, Image: true, Bytes: 10}))
		assert.NilError(t, os.Chtimes(c.entryPath(name), time.Time{}, time.Unix(int64(1+i), 0)))
	}
	finished, running := c.NewLease(), c.NewLease()
	assert.NilError(t, finished.Hold(t.Context(), "used-again"))
	finished.Close()
	assert.NilError(t, running.Hold(t.Context(), "held"))
	defer running.Close()
	var removed []string
	c.Evict(30, func(name string) error { removed = append(removed, name); return nil })
	assert.DeepEqual(t, removed, []string{"old"})
}

func TestAFolderCountsWithWhatItsFilesTake(t *testing.T) {
	c := open(t)
	lease := c.NewLease()
	_, err := lease.Folder(t.Context(), "workloads/a", func(dir string) error {
		assert.NilError(t, WriteFile(filepath.Join(dir, "blobs", "layer"), make([]byte, 1000)))
		return WriteFile(filepath.Join(dir, "tag"), make([]byte, 24))
	})
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(c.Evict(0, nil), 0), "it is held")
	lease.Close()
	assert.Check(t, cmp.Len(c.Evict(1024, nil), 0))
	assert.Check(t, cmp.Len(c.Evict(1023, nil), 1))
}

func TestAFolderOfTheUsersIsNoCache(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "thesis"), nil, 0o600))
	_, err := OpenAt(t.Context(), dir)
	assert.Check(t, cmp.ErrorContains(err, "is no relapse cache"))
}

func TestTheCacheIsNotEmptiedUnderACommand(t *testing.T) {
	c, err := OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	lease, err := c.MarkInUse(t.Context())
	assert.NilError(t, err)
	_, alone := c.TryLockAll()
	assert.Check(t, !alone)
	lease.Close()
	unlock, alone := c.TryLockAll()
	defer unlock()
	assert.Check(t, alone)
}
