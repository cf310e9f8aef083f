package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// CRIOMinor is the Kubernetes minor that the cri-o pinned in images/crio/module is made for.
const CRIOMinor = 34

func (b Builder) crio(node *recipe) *recipe {
	const module = "github.com/cri-o/cri-o"
	p := thirdParty("crio", module+"/cmd/crio")
	p.tags = "containers_image_openpgp,exclude_graphdriver_btrfs," +
		"exclude_graphdriver_devicemapper,containers_image_ostree_stub"
	// pinns is cri-o's C helper; the image compiles it.
	p.collect = func(ctx context.Context, dir, result string) error {
		source, err := b.goCommand(ctx, dir, "list", "-m", "-f", "{{.Dir}}", module)
		if err != nil {
			return err
		}
		return os.CopyFS(filepath.Join(result, "pinns"), os.DirFS(filepath.Join(strings.TrimSpace(source), "pinns")))
	}
	return &recipe{
		name: "crio", doing: "building the cri-o node image for " + node.label, label: node.label,
		parents: map[string]*recipe{"NODE": node, "DEBIAN": b.debian()},
		stage: func(ctx context.Context, dir, _ string) error {
			binary, err := b.compile(ctx, p)
			if err != nil {
				return err
			}
			return errors.Join(place(binary, dir, "/usr/local/bin/crio"),
				os.CopyFS(filepath.Join(dir, "pinns"), os.DirFS(filepath.Join(filepath.Dir(binary), "pinns"))))
		},
	}
}
