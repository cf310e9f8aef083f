package release

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/command"
)

// folder is a build of the user's own.
type folder struct {
	dir   string
	paths map[string]string
	hash  string
}

// FromFolder reads a folder of Linux binaries, a Kubernetes checkout or an unpacked server archive.
func FromFolder(ctx context.Context, dir, arch string) (Release, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Release{}, err
	}
	f := &folder{dir: dir, paths: map[string]string{}}
	for _, below := range []string{
		"", "bin", "server/bin", "local/bin/linux/" + arch, "_output/local/bin/linux/" + arch,
		"_output/dockerized/bin/linux/" + arch,
	} {
		if len(f.paths) == 0 {
			findBinaries(filepath.Join(absolute, below), Binaries, f.paths)
		}
	}
	if err := missing(f.paths, []string{"kubelet"}, dir); err != nil {
		return Release{}, err
	}
	hash := sha256.New()
	for _, name := range Binaries {
		if file, err := os.Open(f.paths[name]); err == nil {
			_, err = io.Copy(hash, file)
			if file.Close(); err != nil {
				return Release{}, err
			}
		}
	}
	f.hash = fmt.Sprintf("%x", hash.Sum(nil))
	version, err := f.version(ctx)
	return Release{Version: version, Source: f, Origin: dir}, err
}

func (f *folder) version(ctx context.Context) (Version, error) {
	text, err := command.Output(command.New(ctx, nil, f.paths["kubelet"], "--version"))
	if err != nil {
		// Linux binaries do not run on macOS.
		file := filepath.Join(filepath.Dir(f.paths["kubelet"]), "version")
		content, readErr := os.ReadFile(file)
		if readErr != nil {
			return Version{}, fmt.Errorf(
				"asking %s for its version: %w\nif it cannot run on this host, write the version into %s",
				f.paths["kubelet"], err, file)
		}
		text = string(content)
	}
	return ParseVersion(strings.TrimSpace(strings.TrimPrefix(text, "Kubernetes")))
}

func (f *folder) ID() string { return "folder/" + f.hash }

func (f *folder) Fetch(_ context.Context, _ Version, names []string, _ string) (map[string]string, error) {
	return f.paths, missing(f.paths, names, f.dir)
}

func findBinaries(dir string, names []string, into map[string]string) {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			into[name] = filepath.Join(dir, name)
		}
	}
}

func missing(paths map[string]string, names []string, where string) error {
	absent := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return paths[name] != "" })
	if len(absent) == 0 {
		return nil
	}
	return fmt.Errorf("%s is missing from %s; a Kubernetes checkout builds it with: make WHAT='cmd/%s'",
		strings.Join(absent, ", "), where, strings.Join(absent, " cmd/"))
}
