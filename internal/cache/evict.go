package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Entry is an image in the engine or a folder in the cache that counts towards the size limit.
type Entry struct {
	// Name is an image reference, or a path relative to the cache.
	Name  string `json:"name"`
	Image bool   `json:"image,omitempty"`
	// Bytes leaves out what an image shares with its parent.
	Bytes int64 `json:"bytes"`

	used time.Time
}

// Limit is $RELAPSE_CACHE_LIMIT in bytes.
func Limit() (int64, error) {
	text := os.Getenv("RELAPSE_CACHE_LIMIT")
	if text == "" {
		return 20 << 30, nil
	}
	limit, err := resource.ParseQuantity(text)
	if err != nil || limit.Sign() <= 0 {
		return 0, fmt.Errorf("RELAPSE_CACHE_LIMIT=%s is not a size; write it like 10Gi or 500M", text)
	}
	return limit.Value(), nil
}

func (c *Cache) entryPath(name string) string { return c.Path("entries", fileName(name)+".json") }

// Record enters something newly built.
func (c *Cache) Record(entry Entry) error {
	content, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return WriteFile(c.entryPath(entry.Name), content)
}

// EntryFolder is Folder for one that counts towards the size limit, with what its files take.
func (c *Cache) EntryFolder(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	return c.Folder(ctx, name, func(dir string) error {
		if err := fill(dir); err != nil {
			return err
		}
		entry := Entry{Name: name}
		err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				entry.Bytes += info.Size()
			}
			return err
		})
		if err != nil {
			return err
		}
		return c.Record(entry)
	})
}

// Entries lists what is cached, least recently used first.
func (c *Cache) Entries() []Entry {
	files, _ := os.ReadDir(c.Path("entries"))
	var entries []Entry
	for _, file := range files {
		var entry Entry
		content, _ := os.ReadFile(c.Path("entries", file.Name()))
		if info, err := file.Info(); err == nil && json.Unmarshal(content, &entry) == nil {
			entry.used = info.ModTime()
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.used.Compare(b.used) })
	return entries
}

// Evict removes the least recently used entries that no Lease holds until the rest fit in limit.
func (c *Cache) Evict(limit int64, removeImage func(reference string) error) (evicted []Entry) {
	entries := c.Entries()
	var total int64
	for _, entry := range entries {
		total += entry.Bytes
	}
	for _, entry := range entries {
		if total <= limit {
			break
		}
		unlock, free := c.TryLock("use-" + entry.Name)
		if !free {
			continue
		}
		var err error
		if entry.Image {
			err = removeImage(entry.Name)
		} else {
			err = c.discard(entry.Name)
		}
		if err == nil && os.Remove(c.entryPath(entry.Name)) == nil {
			total -= entry.Bytes
			evicted = append(evicted, entry)
		}
		unlock()
	}
	return evicted
}

// Lease keeps entries from being evicted while a run needs them.
type Lease struct {
	cache   *Cache
	mu      sync.Mutex
	release []func()
	names   []string
}

// NewLease returns a lease on nothing.
func (c *Cache) NewLease() *Lease { return &Lease{cache: c} }

// Hold adds an entry, which need not exist yet.
func (l *Lease) Hold(ctx context.Context, name string) error {
	lock := l.cache.lockFile("use-" + name)
	if _, err := lock.TryRLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, name)
	l.release = append(l.release, func() {
		now := time.Now()
		_ = os.Chtimes(l.cache.entryPath(name), now, now) // it may never have been built
		_ = lock.Unlock()
	})
	return nil
}

// Folder holds an entry, and returns its EntryFolder.
func (l *Lease) Folder(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	if err := l.Hold(ctx, name); err != nil {
		return "", err
	}
	return l.cache.EntryFolder(ctx, name, fill)
}

// Names lists what has been held.
func (l *Lease) Names() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.names)
}

// Close marks the entries as used, in the order held, and lets them go.
func (l *Lease) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, release := range l.release {
		release()
	}
	l.release = nil
}

const wholeCache = "everything"

// MarkInUse keeps TryLockAll from succeeding until the lease is closed, or the process ends.
func (c *Cache) MarkInUse(ctx context.Context) (*Lease, error) {
	lease := c.NewLease()
	return lease, lease.Hold(ctx, wholeCache)
}

// TryLockAll succeeds if no command has marked the cache as in use, and then makes new ones wait.
func (c *Cache) TryLockAll() (unlock func(), ok bool) { return c.TryLock("use-" + wholeCache) }

// discard removes a folder so that it is never seen half removed.
func (c *Cache) discard(path string) error {
	bin, remove, err := c.TempDir()
	defer remove()
	if err != nil || !exists(c.Path(path)) {
		return err
	}
	return os.Rename(c.Path(path), bin+"/discarded")
}

// HasClusters says whether any cluster has a folder here.
func (c *Cache) HasClusters() bool {
	clusters, _ := os.ReadDir(c.Path("clusters"))
	return len(clusters) > 0
}
