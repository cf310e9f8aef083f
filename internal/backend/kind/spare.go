package kind

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
)

// parkings reads the marks of all parked clusters, by their sites' names, without asking the engine or taking a lock.
func parkings(c *cache.Cache) map[string]parking {
	paths, _ := filepath.Glob(c.Path("clusters", "*", parkedFile)) // the pattern is valid
	found := map[string]parking{}
	for _, path := range paths {
		var mark parking
		if content, err := os.ReadFile(path); err == nil {
			_ = json.Unmarshal(content, &mark) // one from another version of relapse matches no plan
			found[filepath.Base(filepath.Dir(path))] = mark
		}
	}
	return found
}

// ExpireSpares removes each spare cluster once it has been idle for so long, and returns when there is none.
func ExpireSpares(ctx context.Context, c *cache.Cache, idle time.Duration) error {
	for ctx.Err() == nil {
		spares := 0
		for name, mark := range parkings(c) {
			if !mark.Spare {
				continue
			}
			if spares++; time.Since(mark.Since) >= idle {
				if err := removeSpare(ctx, c, name); err != nil {
					return err
				}
			}
		}
		if spares == 0 {
			return nil
		}
		time.Sleep(time.Second)
	}
	return ctx.Err()
}

func removeSpare(ctx context.Context, c *cache.Cache, name string) error {
	e, err := engine.Find(ctx, c)
	if err != nil {
		return err
	}
	site, free := e.ClaimSite(name)
	if !free {
		return nil
	}
	if !parkings(c)[name].Spare { // a command has taken it meanwhile
		site.Release()
		return nil
	}
	return errors.Join(os.Remove(filepath.Join(site.Dir(), parkedFile)), site.Resume(), site.Remove(ctx))
}
