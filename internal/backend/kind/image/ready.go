package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/release"
)

// ReadyRelease reads the release of a ready kind image.
func ReadyRelease(ctx context.Context, e *engine.Engine, reference string) (release.Release, error) {
	info, err := e.Obtain(ctx, reference)
	if err == nil {
		err = checkArch(e, reference, info.Architecture)
	}
	if err != nil {
		return release.Release{}, err
	}
	text, err := readFile(ctx, e, reference, "/kind/version")
	if err != nil {
		return release.Release{}, fmt.Errorf("%s is not a kind node image: reading its /kind/version: %w",
			reference, err)
	}
	version, err := release.ParseVersion(strings.TrimSpace(text))
	return release.Release{Version: version, Origin: reference}, err
}

func readFile(ctx context.Context, e *engine.Engine, reference, path string) (text string, err error) {
	site, err := e.NewSite(ctx, protocol.IPv4Only) // so that the container is swept up if this command is killed
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, site.Remove(ctx)) }()
	reader := site.Container("reader")
	if err := reader.Create(ctx, &container.Config{Image: reference, Cmd: []string{"true"}}, nil); err != nil {
		return "", err
	}
	copied, err := e.API.CopyFromContainer(ctx, reader.Name, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return "", err
	}
	defer copied.Content.Close()
	archive := tar.NewReader(copied.Content)
	if _, err := archive.Next(); err != nil {
		return "", err
	}
	content, err := io.ReadAll(archive)
	return string(content), err
}

// Foreign says whether a release is a ready image that relapse did not build. Such an image has
// its own control-plane images and entrypoint.
func Foreign(ctx context.Context, e *engine.Engine, rel release.Release) (bool, error) {
	if !rel.Ready() {
		return false, nil
	}
	info, err := e.Obtain(ctx, rel.Origin)
	if err != nil {
		return false, err
	}
	return !slices.Equal(info.Config.Entrypoint, []string{protocol.AgentPath, "boot", "/sbin/init"}), nil
}

// ready adds this relapse's agent to a ready image.
func (b Builder) ready(ctx context.Context, rel release.Release) (*recipe, error) {
	info, err := b.Engine.Obtain(ctx, rel.Origin)
	if err != nil {
		return nil, err
	}
	r := &recipe{
		name: "release", doing: "adding the recorder to " + rel.Origin, label: rel.Version.String(),
		args: map[string]string{"BASE": info.ID}, inputs: []string{agentKey()}, stage: b.stageAgent,
	}
	if foreign, err := Foreign(ctx, b.Engine, rel); !foreign {
		return r, err
	}
	r.name, r.args, r.parents = "ready", map[string]string{"READY": info.ID}, map[string]*recipe{"BASE": b.base()}
	r.inputs = append(r.inputs, hashFiles("images/node"))
	r.stage = func(ctx context.Context, dir, scratch string) error {
		for _, path := range []string{
			"files/etc/systemd/system/relapse-registry.socket", "files/etc/systemd/system/relapse-registry.service",
			"files/etc/systemd/journald.conf.d/relapse.conf", "files/kind/manifests/default-storage.yaml",
		} {
			content, err := relapse.Files.ReadFile("images/node/" + path)
			if err = errors.Join(err, cache.WriteFile(filepath.Join(dir, path), content)); err != nil {
				return err
			}
		}
		return b.stageAgent(ctx, dir, scratch)
	}
	return r, nil
}
