package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/progress"
)

//go:embed files
var files embed.FS

// user runs relapse in the guest.
const user = "tester"

// stockPackages is a Debian server, with what it would have by default and the engines recommend.
var stockPackages = []string{
	"linux-image-amd64", "systemd", "systemd-sysv", "udev", "dbus", "dbus-user-session", "libpam-systemd",
	"apparmor", "kmod", "procps", "iproute2", "iptables", "nftables", "ca-certificates",
}

// system is the part of a guest that depends on its engine. A guest has one engine only.
type system struct {
	packages []string
	// group lets the user reach the engine.
	group string
	unit  string
}

var (
	dockerSystem = system{packages: []string{"docker.io", "docker-cli"}, group: "docker", unit: "docker.service"}
	podmanSystem = system{
		packages: []string{"podman", "crun", "netavark", "aardvark-dns", "passt", "uidmap", "catatonit"},
		group:    "podman", unit: "podman.socket",
	}
)

// The files of a guest's folder.
const diskFile, kernelFile, initrdFile = "disk.raw", "vmlinuz", "initrd.img"

// folder returns the guest's folder in the cache, which it builds the first time. The disk keeps
// its images and relapse's cache from one run to the next.
func (s system) folder(ctx context.Context, c *cache.Cache) (string, error) {
	packages := strings.Join(slices.Concat(stockPackages, s.packages), ",")
	inputs := []string{packages}
	_ = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error { // embedded, so it cannot fail
		content, _ := files.ReadFile(path)
		inputs = append(inputs, path, string(content))
		return nil
	})
	return c.Folder(ctx, "guests/"+s.group+"-"+cache.Key(inputs...), func(dir string) error {
		defer progress.Busyf(ctx, "building a Debian 13 guest with %s", s.group)()
		scratch, remove, err := c.TempDir()
		defer remove()
		if err != nil {
			return err
		}
		if err := s.bootstrap(ctx, c, packages, scratch, dir); err != nil {
			return fmt.Errorf("building the guest: %w", err)
		}
		return nil
	})
}

func (s system) bootstrap(ctx context.Context, c *cache.Cache, packages, scratch, dir string) error {
	if err := os.CopyFS(scratch, files); err != nil {
		return err
	}
	root := filepath.Join(scratch, "root")
	args := []string{"--include=" + packages}
	for _, hook := range []string{
		"sync-in " + filepath.Join(scratch, "files") + " /",
		`mkdir -p "$1/share" "$1/usr/local/go"`,
		`chroot "$1" groupadd --force --system ` + s.group,
		`chroot "$1" useradd --create-home --groups ` + s.group + " " + user,
		`chroot "$1" systemctl enable job.service ` + s.unit,
		"download /vmlinuz " + filepath.Join(dir, kernelFile),
		"download /initrd.img " + filepath.Join(dir, initrdFile),
	} {
		args = append(args, "--customize-hook="+hook)
	}
	if err := debian.Bootstrap(ctx, c, "trixie", root, args...); err != nil {
		return err
	}
	// The file is sparse.
	_, err := command.Output(command.New(ctx, nil, "mkfs.ext4", "-q", "-d", root, filepath.Join(dir, diskFile), "24G"))
	return err
}
