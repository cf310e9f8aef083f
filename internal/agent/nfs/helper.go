//go:build linux

package nfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// UsedMarker exists on a node that has tried a mount through this helper, so that results can say so.
const UsedMarker = "/run/relapse-nfs-helper"

// FailureCode is the exit status of a mount that failed.
const FailureCode = 32

const mounted = "mounted"

// Helper is mount.nfs. It starts Serve in the background and relays its first answer.
func Helper(ctx context.Context, argv []string) error {
	if kernelHasNFS() {
		return HandOver(argv)
	}
	if err := os.WriteFile(UsedMarker, nil, 0o644); err != nil {
		return err
	}
	daemon := exec.CommandContext(context.WithoutCancel(ctx), protocol.AgentPath,
		append([]string{"nfs-serve"}, argv[1:]...)...)
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := daemon.StdoutPipe()
	if err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return err
	}
	answer, err := io.ReadAll(output)
	if string(answer) == mounted {
		return nil
	}
	return errors.Join(errors.New(string(answer)), err)
}

// HandOver becomes nfs-utils' own helper, which the image has moved aside. That one program is
// mount.nfs4 and umount.nfs too, and tells them apart by the name that it is called.
func HandOver(argv []string) error {
	return syscall.Exec("/sbin/mount.nfs.distrib", argv, os.Environ())
}

// kernelHasNFS tries a mount that cannot succeed, which also loads the module where there is one.
func kernelHasNFS() bool {
	_ = syscall.Mount("none", filepath.Dir(UsedMarker), "nfs", 0, "")
	filesystems, _ := os.ReadFile("/proc/filesystems")
	return strings.Contains(string(filesystems), "\tnfs\n")
}

// Serve mounts the export, says on answer how that went, and serves until it is unmounted.
func Serve(ctx context.Context, args []string, answer io.WriteCloser) error {
	server, text := mount(ctx, args)
	_, err := fmt.Fprint(answer, text)
	if err = errors.Join(err, answer.Close()); server != nil {
		server.Wait()
	}
	return err
}

func mount(ctx context.Context, args []string) (*fuse.Server, string) {
	r, err := parseRequest(args)
	if err != nil {
		return nil, err.Error()
	}
	root, err := r.open(ctx)
	if err != nil {
		return nil, r.word(err)
	}
	server, err := fs.Mount(r.target, &inode{file: root}, &fs.Options{MountOptions: fuse.MountOptions{
		FsName: r.source(), Name: "nfs", AllowOther: true, DirectMountStrict: true, DirectMountFlags: syscall.MS_RDONLY,
	}})
	if err != nil {
		return nil, "mounting through FUSE: " + err.Error()
	}
	return server, mounted
}
