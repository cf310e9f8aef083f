package image

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/store"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/imageref"
)

const ownRepositories = "docker.io/relapse/"

// CoreDNSImage is the name under which pods find the image that CoreDNS returns.
const CoreDNSImage = ownRepositories + "coredns"

// Workload returns a folder that, unpacked at a node's root, lets pods pull an image of the engine's.
func (b Builder) Workload(ctx context.Context, name string) (string, error) {
	return b.WorkloadAs(ctx, name, name)
}

// WorkloadAs is Workload for an image that pods know by another name than the engine.
func (b Builder) WorkloadAs(ctx context.Context, name, alias string) (string, error) {
	ref, err := imageref.Parse(alias)
	if err != nil {
		return "", err
	}
	return b.storeAs(ctx, name, ref.Repository, ref.Stored().Tag)
}

func (b Builder) storeAs(ctx context.Context, name, repository, tag string) (string, error) {
	info, err := b.Engine.Obtain(ctx, name)
	if err != nil {
		return "", err
	}
	return b.storeFolder(ctx, cache.Key(repository+":"+tag, info.ID), func(s store.Store) error {
		if err := b.export(ctx, info.ID, s, repository, tag); err != nil {
			return fmt.Errorf("exporting image %s: %w", name, err)
		}
		return nil
	})
}

func (b Builder) export(ctx context.Context, id string, s store.Store, repository, tag string) error {
	scratch, remove, err := b.Engine.Cache.TempDir()
	defer remove()
	if err != nil {
		return err
	}
	saved, err := b.Engine.API.ImageSave(ctx, []string{id})
	if err != nil {
		return err
	}
	defer saved.Close()
	file := filepath.Join(scratch, "image.tar")
	if err := writeFile(file, saved); err != nil {
		return err
	}
	loaded, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return err
	}
	config, err := loaded.ConfigFile()
	if err != nil {
		return err
	}
	layers, err := loaded.Layers()
	if err != nil {
		return err
	}
	stored := make([]v1.Descriptor, len(layers))
	for i, layer := range layers {
		content, err := layer.Uncompressed()
		if err != nil {
			return err
		}
		stored[i], err = s.AddLayer(content)
		if err = errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return s.AddImage(*config, stored, tag, repository)
}

// CoreDNS is Workload for the cluster's DNS server.
func (b Builder) CoreDNS(ctx context.Context) (string, error) {
	return b.programImage(ctx, thirdParty("coredns", "."))
}

// programImage is Workload for an image that has only the program, and is named relapse/PROGRAM.
func (b Builder) programImage(ctx context.Context, p program) (string, error) {
	binary, err := b.compile(ctx, p)
	if err != nil {
		return "", err
	}
	return b.storeFolder(ctx, cache.Key(binary), func(s store.Store) error {
		archive := engine.Archive(filepath.Dir(binary))
		defer archive.Close()
		layer, err := s.AddLayer(archive)
		if err != nil {
			return err
		}
		config := v1.ConfigFile{
			OS: "linux", Architecture: b.Engine.Arch(), Config: v1.Config{Entrypoint: []string{"/" + p.name}},
		}
		return s.AddImage(config, []v1.Descriptor{layer}, store.AnyTag, ownRepositories+p.name)
	})
}

// NetworkPolicies returns a folder that has only the controller which enforces them.
func (b Builder) NetworkPolicies(ctx context.Context) (string, error) {
	binary, err := b.compile(ctx, thirdParty(protocol.PolicyProgram, "."))
	return filepath.Dir(binary), err
}

func (b Builder) storeFolder(ctx context.Context, key string, fill func(store.Store) error) (string, error) {
	return b.Lease.Folder(ctx, "workloads/"+key,
		func(dir string) error { return fill(store.Store(filepath.Join(dir, protocol.StoreDir))) })
}
