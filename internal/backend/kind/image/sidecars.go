package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/release"
)

const centos, loggerPath = "centos:7", "/usr/bin/logger"

// NFS returns the NFS server's image.
func (b Builder) NFS(ctx context.Context) (Image, error) {
	return b.ensure(ctx, b.onDebian("nfs", "building the NFS server image"))
}

// Registry returns the image of a registry.
func (b Builder) Registry(ctx context.Context) (Image, error) {
	return b.ensure(ctx, b.onDebian("registry", "building the registry's image"))
}

// LoadBalancer returns the image of what stands before several API servers.
func (b Builder) LoadBalancer(ctx context.Context) (Image, error) {
	return b.ensure(ctx, b.onDebian("load-balancer", "building the load balancer's image"))
}

// EL7Host returns centos:7 or, where that cannot be pulled or run, an image with a logger as old and a note that says
// so.
func (b Builder) EL7Host(ctx context.Context) (built Image, standIn string, err error) {
	r := &recipe{name: "el7", parents: map[string]*recipe{"BASE": b.base()}}
	switch info, err := b.Engine.Obtain(ctx, centos); {
	case err != nil:
		r.doing, r.inputs, r.stage = "building an EL7-style host with micromamba, since "+centos+" cannot be pulled",
			[]string{oldUtilLinux}, b.stageCondaLogger
		standIn = "a real util-linux 2.35 logger that was built without --journald"
	case b.Engine.CgroupV2():
		// Its journald exits unless it finds itself in the name=systemd hierarchy.
		r.doing, r.inputs, r.stage = "building a host with the logger of "+centos, []string{info.ID},
			b.stageCentOSLogger
		standIn = "its logger, since its journald cannot start on cgroup v2"
	default:
		return Image{Reference: centos, ID: info.ID}, "", nil
	}
	built, err = b.ensure(ctx, r)
	return built, centos + " is stood in for by Debian 12 with " + standIn, err
}

const oldUtilLinux = "util-linux=2.35"

func (b Builder) stageCondaLogger(ctx context.Context, dir, scratch string) error {
	prefix := filepath.Join(scratch, "prefix")
	_, err := release.Micromamba(ctx, filepath.Join(scratch, "root"), b.Engine.Arch(), "create", "--yes", "--no-deps",
		"--prefix="+prefix, oldUtilLinux)
	if err != nil {
		return err
	}
	return place(filepath.Join(prefix, "bin/logger"), dir, loggerPath)
}

func (b Builder) stageCentOSLogger(ctx context.Context, dir, scratch string) error {
	program, err := readFile(ctx, b.Engine, centos, loggerPath)
	if err != nil {
		return err
	}
	copied := filepath.Join(scratch, "logger")
	return errors.Join(os.WriteFile(copied, []byte(program), 0o755), place(copied, dir, loggerPath))
}
