package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Equip implements backend.Workbench.
func (c *Cluster) Equip(ctx context.Context, dir string) (tools backend.Tools, err error) {
	bench := workbench{dir: dir, cluster: c.site.Name}
	tools = backend.Tools{
		Bin: filepath.Join(dir, "bin"), Admin: c.kubeconfig(), Kubeconfig: bench.kubeconfig(),
		Context: contextOf(c.site.Name), Refused: bench.refused,
	}
	if tools.Kubectl, err = c.hostKubectl(ctx); err != nil {
		return tools, fmt.Errorf("getting the release's kubectl for this host: %w", err)
	}
	if tools.Env, err = c.site.Engine.ClientEnv(); err != nil {
		return tools, err
	}
	// kubebuilder's scaffold reads the first name, and kind itself the second.
	tools.Env = append(tools.Env, "KIND_CLUSTER="+c.site.Name, "KIND_CLUSTER_NAME="+c.site.Name,
		workbenchEnv+"="+filepath.Join(dir, c.site.Name))
	if c.site.Engine.Podman {
		tools.Env = append(tools.Env, kindProviderEnv+"=podman")
	}
	self, err := os.Executable()
	if err == nil {
		err = errors.Join(os.MkdirAll(tools.Bin, 0o700), os.Symlink(self, filepath.Join(tools.Bin, "kind")))
	}
	if err != nil {
		return tools, fmt.Errorf("giving the command its kind: %w", err)
	}
	return tools, c.pullImages(ctx)
}

// pullImages does what `kind load` would have, so that imagePullPolicy: Never finds them.
func (c *Cluster) pullImages(ctx context.Context) error {
	return c.eachNode(func(_ int, node *Node) error {
		if node.Runtime == scenario.CRIO {
			return nil
		}
		for _, name := range c.plan.spec.Images {
			if err := node.pull(ctx, name); err != nil {
				return fmt.Errorf("loading image %s: %w", name, err)
			}
		}
		return nil
	})
}

// hostKubectl is the node's own where that can run here, and otherwise the official download.
func (c *Cluster) hostKubectl(ctx context.Context) (string, error) {
	rel := c.plan.spec.Release
	if upgrades := c.plan.spec.Upgrades; len(upgrades) > 0 {
		rel = upgrades[len(upgrades)-1]
	}
	key := cache.Key(c.shape.Nodes[0].Image.ID)
	fetch := func(target string) error { return c.nodes[0].saveKubectl(ctx, target) }
	switch runsHere := runtime.GOOS == "linux" && runtime.GOARCH == c.site.Engine.Arch(); {
	case runsHere && len(c.plan.spec.Upgrades) > 0:
		key = cache.Key(c.site.Name) // the steps may have replaced that of the image
	case runsHere:
	case rel.Origin != "" && !rel.Ready():
		return "", failure.Unsupportedf("the kubectl in %s does not run on %s", rel.Origin, runtime.GOOS)
	default:
		key = cache.Key(rel.Version.String(), runtime.GOOS, runtime.GOARCH)
		fetch = func(target string) error {
			return release.DownloadKubectl(ctx, rel.Version, runtime.GOOS, runtime.GOARCH, target)
		}
	}
	dir, err := c.plan.lease.Folder(ctx, "programs/kubectl-"+key,
		func(dir string) error { return fetch(filepath.Join(dir, "kubectl")) })
	return filepath.Join(dir, "kubectl"), err
}

func (n *Node) saveKubectl(ctx context.Context, target string) error {
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	var complaint strings.Builder
	code, err := n.Exec(ctx, machines.Streams{Stdout: file, Stderr: &complaint}, "sh", "-c",
		`cat "$(command -v kubectl)"`)
	if err == nil && code != 0 {
		err = &machines.ExitError{Code: code, Output: complaint.String()}
	}
	return errors.Join(err, file.Close())
}
