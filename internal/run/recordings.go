package run

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/result"
)

// recordings holds timelines with their secrets, in a scratch folder of the private cache.
type recordings struct {
	cache *cache.Cache

	mu     sync.Mutex
	dir    string
	remove func()
}

// keep moves the timeline out of a trial's folder, and returns its new path. That is empty if there is none.
func (r *recordings) keep(trialDir string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remove == nil {
		r.dir, r.remove, _ = r.cache.TempDir() // the move reports a failure
	}
	path := filepath.Join(r.dir, cache.NewID()+"-"+result.TimelineFile)
	if os.Rename(filepath.Join(trialDir, result.TimelineFile), path) != nil {
		return ""
	}
	return path
}

func (r *recordings) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remove != nil {
		r.remove()
		r.remove = nil
	}
}
