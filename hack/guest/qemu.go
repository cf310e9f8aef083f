package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/progress"
)

// processor is quick to emulate. On later ones, programs copy memory in a way that is emulated byte by byte.
const processor = "Westmere"

func checkTools() error {
	if debian.Codename() == "" || os.Geteuid() != 0 || runtime.GOARCH != "amd64" {
		return errors.New("building the guest takes root on Debian, on amd64")
	}
	if _, err := exec.LookPath("mkfs.ext4"); err != nil {
		return errors.New("mkfs.ext4 is not on PATH; run: apt-get install e2fsprogs")
	}
	return nil
}

// emulator returns a command for Debian 13's QEMU, which runs from the cache with its own libraries. With two
// processors, Debian 12's can run code that the kernel has just patched out, and the kernel then panics.
func emulator(ctx context.Context, c *cache.Cache, args ...string) (*exec.Cmd, error) {
	root, err := c.Folder(ctx, "tools/qemu-trixie", func(dir string) error {
		defer progress.Busyf(ctx, "unpacking QEMU from Debian 13")()
		return debian.Bootstrap(ctx, c, "trixie", dir, "--variant=extract", "--include=qemu-system-x86")
	})
	if err != nil {
		return nil, fmt.Errorf("unpacking QEMU: %w", err)
	}
	libraries := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
	args = append([]string{
		"--library-path", libraries, filepath.Join(root, "usr/bin/qemu-system-x86_64"),
		"-L", filepath.Join(root, "usr/share/qemu"), "-L", filepath.Join(root, "usr/share/seabios"),
	}, args...)
	env := []string{"QEMU_MODULE_DIR=" + filepath.Join(libraries, "qemu")}
	return command.New(ctx, env, filepath.Join(libraries, "ld-linux-x86-64.so.2"), args...), nil
}

// boot runs the guest until it powers off. Its job prints to our standard output, and its console goes into results.
func boot(ctx context.Context, c *cache.Cache, dir, shared, results string) error {
	if err := os.MkdirAll(results, 0o755); err != nil {
		return err
	}
	goRoot, err := command.Output(command.New(ctx, nil, "go", "env", "GOROOT"))
	if err != nil {
		return err
	}
	shell := filepath.Join(dir, "shell")
	progress.Sayf(ctx, "booting the guest; for a root shell in it: socat - unix:%s", shell)
	const share = "local,security_model=none,mount_tag=%s,path=%s"
	cmd, err := emulator(ctx, c,
		"-accel", "tcg,thread=multi,tb-size=2048", "-cpu", processor, "-m", "8G",
		"-smp", strconv.Itoa(min(4, runtime.NumCPU())),
		"-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-device", "virtio-rng-pci",
		"-kernel", filepath.Join(dir, kernelFile), "-initrd", filepath.Join(dir, initrdFile),
		// The processor's flaws are not emulated, and guarding against them would double the time. Nor is memory
		// cleared twice. On a busy host the kernel would distrust the TSC, and take a clock that is far slower to read.
		"-append", "root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off init_on_alloc=0 tsc=reliable "+
			"systemd.debug_shell=ttyS2",
		"-drive", "if=virtio,format=raw,cache=unsafe,discard=unmap,file="+filepath.Join(dir, diskFile),
		"-virtfs", fmt.Sprintf(share, "share", shared),
		"-virtfs", fmt.Sprintf(share+",readonly=on", "go", strings.TrimSpace(goRoot)),
		"-serial", "file:"+filepath.Join(results, "console.log"), "-serial", "stdio",
		"-serial", "unix:"+shell+",server=on,wait=off")
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the guest: %w", err)
	}
	return nil
}
