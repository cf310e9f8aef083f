// Package image builds the images of nodes and side containers from the recipes in images/.
//
// An image's tag is a hash of its recipe, its inputs and its parents' tags. It is known before
// anything is fetched, so a cached image costs one look.
package image

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
)

// Image is a built image.
type Image struct {
	Reference string
	ID        string
}

// Builder builds images, and keeps those that it hands out from being evicted until Lease is closed.
type Builder struct {
	Engine *engine.Engine
	Lease  *cache.Lease
}

// These keep builds, and the downloads and compilers for them, from starving the clusters that run beside them.
var (
	buildSlots = semaphore.NewWeighted(int64(runtime.NumCPU()))
	stageSlots = semaphore.NewWeighted(int64(runtime.NumCPU()))
)

type recipe struct {
	// name is the folder under images/.
	name string
	// doing describes the build for a person; label starts the tag.
	doing, label string
	// parents are passed to the Dockerfile as build arguments.
	parents map[string]*recipe
	args    map[string]string
	// inputs is whatever else decides the content.
	inputs []string
	// stage adds to the build's folder, and may keep files in scratch.
	stage func(ctx context.Context, dir, scratch string) error
	// produce replaces the Dockerfile build.
	produce func(ctx context.Context, scratch, reference string) error
}

func (r *recipe) reference() string {
	inputs := append([]string{hashFiles("images/" + r.name), fmt.Sprint(r.args)}, r.inputs...)
	for _, arg := range slices.Sorted(maps.Keys(r.parents)) {
		inputs = append(inputs, r.parents[arg].reference())
	}
	label := strings.ReplaceAll(r.label, "+", "_")
	return fmt.Sprintf("localhost/relapse-%s:%s", r.name, strings.TrimPrefix(label+"-"+cache.Key(inputs...), "-"))
}

// hold takes an image before its parents, which so count as used later and are evicted later.
func (b Builder) hold(ctx context.Context, r *recipe) error {
	err := b.Lease.Hold(ctx, r.reference())
	for _, parent := range r.parents {
		if err == nil {
			err = b.hold(ctx, parent)
		}
	}
	return err
}

func (b Builder) ensure(ctx context.Context, r *recipe) (Image, error) {
	if err := b.hold(ctx, r); err != nil {
		return Image{}, err
	}
	return b.buildMissing(ctx, r)
}

func (b Builder) buildMissing(ctx context.Context, r *recipe) (Image, error) {
	reference := r.reference()
	info, found, err := b.Engine.Image(ctx, reference)
	if found || err != nil {
		return Image{Reference: reference, ID: info.ID}, err
	}
	unlock, err := b.Engine.Cache.Lock(ctx, "build-"+reference)
	if err != nil {
		return Image{}, err
	}
	defer unlock()
	if info, found, err = b.Engine.Image(ctx, reference); found || err != nil {
		return Image{Reference: reference, ID: info.ID}, err
	}
	scratch, remove, err := b.Engine.Cache.TempDir()
	defer remove()
	if err != nil {
		return Image{}, err
	}
	defer progress.Busyf(ctx, "%s", r.doing)()
	args, shared, err := b.gather(ctx, r, scratch)
	if err != nil {
		return Image{}, err
	}
	// Entered first, so that no image is ever there without its entry.
	if err := b.Engine.Cache.Record(cache.Entry{Name: reference, Image: true}); err != nil {
		return Image{}, err
	}
	if err := b.build(ctx, r, scratch, args); err != nil {
		return Image{}, fmt.Errorf("%s: %w", r.doing, err)
	}
	if info, _, err = b.Engine.Image(ctx, reference); err != nil {
		return Image{}, err
	}
	size, err := b.Engine.DiskSize(ctx, reference)
	if err != nil {
		return Image{}, err
	}
	entry := cache.Entry{Name: reference, Image: true, Bytes: max(0, size-shared)}
	if err := b.Engine.Cache.Record(entry); err != nil {
		return Image{}, err
	}
	return Image{Reference: reference, ID: info.ID}, Evict(ctx, b.Engine)
}

func contextIn(scratch string) string { return filepath.Join(scratch, "context") }

// gather builds a recipe's parents while its own files are downloaded or compiled. It returns the build's arguments,
// and the size of the largest parent.
func (b Builder) gather(
	ctx context.Context, r *recipe, scratch string,
) (args map[string]string, shared int64, err error) {
	args = map[string]string{}
	maps.Copy(args, r.args)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := b.stage(ctx, r, scratch); err != nil {
			return fmt.Errorf("%s: %w", r.doing, err)
		}
		return nil
	})
	group.Go(func() error {
		for arg, parent := range r.parents {
			built, err := b.buildMissing(ctx, parent)
			if err != nil {
				return err
			}
			size, err := b.Engine.DiskSize(ctx, built.Reference)
			if err != nil {
				return err
			}
			args[arg], shared = built.Reference, max(shared, size)
		}
		return nil
	})
	err = group.Wait()
	return args, shared, err
}

func (b Builder) stage(ctx context.Context, r *recipe, scratch string) error {
	if r.produce != nil {
		return nil
	}
	if err := extract("images/"+r.name, contextIn(scratch)); err != nil || r.stage == nil {
		return err
	}
	if err := stageSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer stageSlots.Release(1)
	return r.stage(ctx, contextIn(scratch), scratch)
}

func (b Builder) build(ctx context.Context, r *recipe, scratch string, args map[string]string) error {
	if err := buildSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer buildSlots.Release(1)
	if r.produce != nil {
		return r.produce(ctx, scratch, r.reference())
	}
	return b.Engine.Build(ctx, contextIn(scratch), r.reference(), args)
}

// Evict brings the cache under its size limit.
func Evict(ctx context.Context, e *engine.Engine) error {
	limit, err := cache.Limit()
	if err != nil {
		return err
	}
	for _, entry := range e.Cache.Evict(limit, func(reference string) error { return e.RemoveImage(ctx, reference) }) {
		progress.Sayf(ctx, "evicted %s (%d MB) to stay within RELAPSE_CACHE_LIMIT", entry.Name, entry.Bytes/1e6)
	}
	return nil
}

// extract copies an embedded folder to disk.
func extract(folder, dir string) error {
	files, err := fs.Sub(relapse.Files, folder)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// hashFiles hashes embedded files and folders, tests aside. One that is not there adds nothing.
func hashFiles(roots ...string) string {
	var inputs []string
	for _, root := range roots {
		_ = fs.WalkDir(relapse.Files, root, func(path string, _ fs.DirEntry, _ error) error {
			if content, err := relapse.Files.ReadFile(path); err == nil && !strings.HasSuffix(path, "_test.go") {
				inputs = append(inputs, path, string(content))
			}
			return nil
		})
	}
	return cache.Key(inputs...)
}

// place links a host file into a build's files/, which the Dockerfile copies to the root.
func place(source, dir, target string) error {
	path := filepath.Join(dir, "files", target)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.Symlink(source, path)
}
