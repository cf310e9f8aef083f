// Package cache is relapse's private folder: what was built, who is using it, and what may go.
// Several relapse commands share it through file locks.
package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// Cache is an open cache folder.
type Cache struct {
	Dir string
	// ID marks what this cache owns in an engine that others may use too.
	ID string
}

// Open opens $RELAPSE_CACHE, or relapse in the user's cache folder.
func Open(ctx context.Context) (*Cache, error) {
	dir := os.Getenv("RELAPSE_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("finding a cache folder: %w; set RELAPSE_CACHE", err)
		}
		dir = filepath.Join(base, "relapse")
	}
	return OpenAt(ctx, dir)
}

// OpenAt opens the cache in dir, which it creates if need be.
func OpenAt(ctx context.Context, dir string) (*Cache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	interrupt.MustFinish(ctx) // whatever starts or builds anything has opened the cache
	c := &Cache{Dir: dir}
	path := c.Path(idFile)
	// `clean --all` empties the folder, so it must not be one that the user has other things in.
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !exists(path) && !exists(c.Path(locksDir)) {
		return nil, fmt.Errorf("%s is not empty and is no relapse cache; set RELAPSE_CACHE to a new folder", dir)
	}
	unlock, err := c.Lock(ctx, "id")
	if err != nil {
		return nil, fmt.Errorf("opening the cache: %w", err)
	}
	defer unlock()
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(NewID())
		err = WriteFile(path, id)
	}
	c.ID = string(id)
	return c, err
}

const locksDir, idFile = "relapse-locks", "relapse-cache-id"

// Path joins elements under the cache folder.
func (c *Cache) Path(elements ...string) string {
	return filepath.Join(append([]string{c.Dir}, elements...)...)
}

func (c *Cache) lockFile(name string) *flock.Flock {
	_ = os.MkdirAll(c.Path(locksDir), 0o700) // taking the lock reports a failure
	return flock.New(c.Path(locksDir, fileName(name)))
}

// Lock waits until nobody else, in this process or another, holds name.
func (c *Cache) Lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := c.lockFile(name)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// TryLock takes name if it is free. A lock ends with its process, however that ends.
func (c *Cache) TryLock(name string) (unlock func(), ok bool) {
	lock := c.lockFile(name)
	ok, _ = lock.TryLock()
	return func() { _ = lock.Unlock() }, ok
}

// ShareLock keeps others from taking name until the file is closed, also by each process that has inherited it.
func (c *Cache) ShareLock(name string) (*os.File, error) {
	file, err := os.OpenFile(c.lockFile(name).Path(), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ForgetLock removes the file of a lock whose name is never used again.
func (c *Cache) ForgetLock(name string) { _ = os.Remove(c.lockFile(name).Path()) }

// TempDir makes a scratch folder, which SweepTemp removes if this process dies first.
func (c *Cache) TempDir() (dir string, remove func(), err error) {
	name := "tmp-" + NewID()
	unlock, _ := c.TryLock(name)
	dir = c.Path("tmp", name)
	remove = func() {
		_ = os.RemoveAll(dir)
		c.ForgetLock(name)
		unlock()
	}
	return dir, remove, os.MkdirAll(dir, 0o700)
}

// SweepTemp removes the scratch folders of commands that have ended.
func (c *Cache) SweepTemp() {
	entries, _ := os.ReadDir(c.Path("tmp"))
	for _, entry := range entries {
		if unlock, ok := c.TryLock(entry.Name()); ok {
			_ = os.RemoveAll(c.Path("tmp", entry.Name()))
			c.ForgetLock(entry.Name())
			unlock()
		}
	}
}

// Folder returns the folder at the relative path, having fill make it if it is not there.
// It appears whole or not at all.
func (c *Cache) Folder(ctx context.Context, path string, fill func(dir string) error) (string, error) {
	target := c.Path(path)
	unlock, err := c.Lock(ctx, "fill-"+path)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(target) {
		return target, nil
	}
	dir, remove, err := c.TempDir()
	defer remove()
	if err == nil {
		err = fill(dir)
	}
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return "", err
	}
	return target, os.Rename(dir, target)
}

// WriteFile writes a private file whole or not at all.
func WriteFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.WriteBytes(path, 0o600, content)
}

// Empty removes everything but the locks and the id, which another command may be holding.
func (c *Cache) Empty() error {
	entries, err := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if name := entry.Name(); name != locksDir && name != idFile {
			err = errors.Join(err, os.RemoveAll(c.Path(name)))
		}
	}
	return err
}

// Key hashes everything that went into something.
func Key(inputs ...string) string {
	hash := sha256.New()
	for _, input := range inputs {
		fmt.Fprintf(hash, "%d:%s", len(input), input)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// NewID returns a short random name.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

func fileName(name string) string { return strings.NewReplacer("/", "_", ":", "_").Replace(name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
