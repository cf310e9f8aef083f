package release

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/command"
)

// conda is conda-forge's builds, through micromamba.
type conda struct {
	arch      string
	catalogue *Catalogue
}

// hasKubectl says whether a release has a package of it, which a few lack.
func (c *conda) hasKubectl(ctx context.Context, v Version) (bool, error) {
	versions, err := c.catalogue.versions(ctx, c.ID()+"/clients", func(ctx context.Context) ([]Version, error) {
		root, remove, err := c.catalogue.cache.TempDir()
		defer remove()
		if err != nil {
			return nil, err
		}
		return c.search(ctx, root, "kubernetes-client")
	})
	if err != nil {
		return false, fmt.Errorf("looking for kubectl %s: %w", v, err)
	}
	return slices.Contains(versions, v), nil
}

// ID has a revision, so that no image is taken from the cache whose packages were picked in another way.
func (c *conda) ID() string { return "conda-forge/" + c.arch + "/2" }

// Micromamba runs micromamba on conda-forge alone, with root as its own so that the user's is left be.
func Micromamba(ctx context.Context, root, arch string, args ...string) (string, error) {
	platform := map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}[arch]
	env := []string{
		"MAMBA_ROOT_PREFIX=" + root, "CONDA_PKGS_DIRS=" + filepath.Join(root, "pkgs"), "MAMBA_REGISTER_ENVS=false",
	}
	return command.Output(command.New(ctx, env, "micromamba",
		append(args, "--override-channels", "--channel=conda-forge", "--platform="+platform)...))
}

// list leaves out a release that lacks one of its packages, as a few do.
func (c *conda) list(ctx context.Context) ([]Version, error) {
	root, remove, err := c.catalogue.cache.TempDir()
	defer remove()
	if err != nil {
		return nil, err
	}
	servers, err := c.search(ctx, root, "kubernetes-server")
	if err != nil {
		return nil, err
	}
	nodes, err := c.search(ctx, root, "kubernetes-node")
	return slices.DeleteFunc(servers, func(v Version) bool { return !slices.Contains(nodes, v) }), err
}

func (c *conda) search(ctx context.Context, root, name string) ([]Version, error) {
	output, err := Micromamba(ctx, root, c.arch, "search", "--json", name)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Result struct {
			Packages []struct{ Version string } `json:"pkgs"`
		}
	}
	if err := json.Unmarshal([]byte(output), &answer); err != nil {
		return nil, fmt.Errorf("reading micromamba's answer: %w", err)
	}
	var versions []Version
	for _, found := range answer.Result.Packages {
		if v, err := ParseVersion(found.Version); err == nil {
			versions = append(versions, v)
		}
	}
	return versions, nil
}

func (c *conda) Fetch(ctx context.Context, v Version, names []string, scratch string) (map[string]string, error) {
	// Each package is installed by itself: they pin one another.
	packages := []string{fmt.Sprintf("kubernetes-node==%s", v)}
	if !slices.Equal(names, []string{"kubelet"}) {
		client := fmt.Sprintf("kubernetes-client==%s", v)
		if own, err := c.hasKubectl(ctx, v); err != nil {
			return nil, err
		} else if !own {
			client = fmt.Sprintf("kubernetes-client=1.%d", v.Minor) // enough for kind, but for no kubectl step
		}
		packages = append(packages, fmt.Sprintf("kubernetes-server==%s", v), client)
	}
	paths := map[string]string{}
	for i, spec := range packages {
		prefix := filepath.Join(scratch, fmt.Sprint("prefix", i))
		if _, err := Micromamba(ctx, filepath.Join(scratch, "root"), c.arch, "create", "--yes", "--no-deps",
			"--prefix="+prefix, spec); err != nil {
			return nil, fmt.Errorf("installing %s: %w", spec, err)
		}
		findBinaries(filepath.Join(prefix, "bin"), names, paths)
	}
	return paths, missing(paths, names, "conda-forge's packages")
}
