package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/progress"
)

// program is a Go program that is built for the engine's Linux from embedded, pinned source.
type program struct {
	name, pkg, tags string
	// key hashes the source.
	key string
	// unpack writes the module into a folder.
	unpack func(dir string) error
	// ready, if set, writes a copy that was compiled earlier, or returns fs.ErrNotExist.
	ready func(arch, path string) error
	// collect may copy more into the result, while the module is there.
	collect func(ctx context.Context, module, result string) error
}

var agentSource = []string{"cmd/relapse-agent", "internal/agent", "fixtures"}

var agentKey = sync.OnceValue(func() string { return hashFiles(append([]string{"go.mod"}, agentSource...)...) })

// Agent returns the path of the agent, the one binary of ours that runs inside containers.
func (b Builder) Agent(ctx context.Context) (string, error) {
	return b.compile(ctx, program{
		name: "agent", pkg: "./cmd/relapse-agent", key: agentKey(), ready: unpackAgent,
		unpack: func(dir string) error { return os.CopyFS(dir, relapse.Files) },
	})
}

// thirdParty is a program whose module files are in images/NAME/module, each with .txt added,
// because go:embed skips a folder that has a go.mod.
func thirdParty(name, pkg string) program {
	folder := "images/" + name + "/module"
	return program{name: name, pkg: pkg, key: hashFiles(folder), unpack: func(dir string) error {
		err := extract(folder, dir)
		paths, _ := filepath.Glob(filepath.Join(dir, "*.txt"))
		for _, path := range paths {
			err = errors.Join(err, os.Rename(path, path[:len(path)-len(".txt")]))
		}
		return err
	}}
}

func (b Builder) compile(ctx context.Context, p program) (string, error) {
	entry := fmt.Sprintf("programs/%s-%s", p.name, cache.Key(p.key, p.tags, b.Engine.Arch()))
	dir, err := b.Lease.Folder(ctx, entry, func(result string) error {
		binary := filepath.Join(result, p.name)
		if p.ready != nil {
			if err := p.ready(b.Engine.Arch(), binary); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return b.goBuild(ctx, p, binary)
	})
	if err != nil {
		return "", fmt.Errorf("compiling %s: %w", p.name, err)
	}
	return filepath.Join(dir, p.name), nil
}

func (b Builder) goBuild(ctx context.Context, p program, binary string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the go command is not on PATH; install Go")
	}
	defer progress.Busyf(ctx, "compiling %s", p.name)()
	module, remove, err := b.Engine.Cache.TempDir()
	defer remove()
	if err = errors.Join(err, p.unpack(module)); err != nil {
		return err
	}
	_, err = b.goCommand(ctx, module, "build", "-buildvcs=false", "-tags="+p.tags, "-ldflags=-s -w",
		"-o", binary, p.pkg)
	if err == nil && p.collect != nil {
		err = p.collect(ctx, module, filepath.Dir(binary))
	}
	return err
}

func (b Builder) goCommand(ctx context.Context, module string, args ...string) (string, error) {
	cmd := command.New(ctx,
		[]string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + b.Engine.Arch(), "GOWORK=off", "GOFLAGS=-mod=readonly"},
		"go", args...)
	cmd.Dir = module
	return command.Output(cmd)
}
