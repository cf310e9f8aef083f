package image

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
)

// toolFiles is where a node has the programs of each tool.
var toolFiles = map[string][]string{
	"containerd": {"/usr/bin/containerd", "/usr/bin/containerd-shim-runc-v2", "/usr/bin/ctr"},
	"runc":       {"/usr/sbin/runc"},
	"etcd":       {"/usr/local/bin/etcd"},
}

// withRuntime replaces containerd or runc: with its makers' release or, if downloads are off, with Debian's.
func (b Builder) withRuntime(node *recipe, tool release.Tool) *recipe {
	if release.ToolSource() != "" {
		return b.withDownload(node, tool)
	}
	return withPackage(node, b.onDebian("debian-runtime", "fetching containerd 2 and runc"), tool.Name)
}

func withPackage(node, packages *recipe, tool string) *recipe {
	return &recipe{
		name: "debian-tool", doing: fmt.Sprintf("adding another %s to the node image", tool), label: node.label,
		parents: map[string]*recipe{"NODE": node, "PACKAGES": packages}, args: map[string]string{"TOOL": tool},
	}
}

// withContainerd is withRuntime for an exact version.
func (b Builder) withContainerd(node *recipe, version string) *recipe {
	tool := release.ContainerdAt(version)
	if release.ToolSource() != "" {
		return b.withDownload(node, tool)
	}
	packages := b.onDebian("debian-containerd", "fetching "+tool.String())
	packages.args = map[string]string{"VERSION": version}
	return withPackage(node, packages, tool.Name)
}

// explainContainerd returns a *failure.Unsupported if a build has failed because nobody has that version.
func explainContainerd(version string, err error) error {
	if version == "" || err == nil || !strings.Contains(err.Error(), "for 'containerd' was not found") {
		return err
	}
	return failure.Unsupportedf("Debian has no containerd %s, and downloads are off; "+
		"unset RELAPSE_NO_PULL, or set RELAPSE_GITHUB_URL", version)
}

func (b Builder) withDownload(node *recipe, tool release.Tool) *recipe {
	key := cache.Key(release.ToolSource(), tool.String(), b.Engine.Arch())
	return &recipe{
		name: "release", doing: fmt.Sprintf("adding %s to the node image", tool), label: node.label,
		parents: map[string]*recipe{"BASE": node}, inputs: []string{key},
		stage: func(ctx context.Context, dir, _ string) error {
			programs, err := b.Lease.Folder(ctx, "programs/"+tool.Name+"-"+key,
				func(dir string) error { return b.download(ctx, tool, dir) })
			if err != nil {
				return err
			}
			for _, target := range toolFiles[tool.Name] {
				err = errors.Join(err, place(filepath.Join(programs, path.Base(target)), dir, target))
			}
			return err
		},
	}
}

// download puts the tool's programs into dir.
func (b Builder) download(ctx context.Context, tool release.Tool, dir string) error {
	if !tool.Packed() {
		return tool.Download(ctx, b.Engine.Arch(), filepath.Join(dir, tool.Name))
	}
	archive := filepath.Join(dir, tool.Name+".tar.gz")
	defer os.Remove(archive)
	if err := tool.Download(ctx, b.Engine.Arch(), archive); err != nil {
		return err
	}
	if err := unpackPrograms(archive, dir, toolFiles[tool.Name]); err != nil {
		return fmt.Errorf("unpacking %s: %w", tool, err)
	}
	return nil
}

// unpackPrograms takes the files that are named like targets out of a .tar.gz, in whatever folder they are.
func unpackPrograms(archive, dir string, targets []string) error {
	packed, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	for files, left := tar.NewReader(unpacked), slices.Clone(targets); len(left) > 0; {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("looking for %s: %w", path.Base(left[0]), err)
		}
		name := path.Base(header.Name)
		at := slices.IndexFunc(left, func(target string) bool { return path.Base(target) == name })
		if at < 0 || header.Typeflag != tar.TypeReg {
			continue
		}
		if err := writeFile(filepath.Join(dir, name), files); err != nil {
			return err
		}
		left = slices.Delete(left, at, at+1)
	}
	return nil
}

// writeFile makes a file that only its owner may read and run.
func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
