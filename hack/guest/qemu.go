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

	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/progress"
)

const qemu = "qemu-system-x86_64"

// processor is quick to emulate. On later ones, programs copy memory in a way that is emulated byte by byte.
const processor = "Westmere"

// checkTools installs the emulator where that is possible, as relapse brings its own Docker.
func checkTools(ctx context.Context) error {
	if debian.Codename() == "" || os.Geteuid() != 0 || runtime.GOARCH != "amd64" {
		return errors.New("building the guest takes root on Debian, on amd64")
	}
	_, noQEMU := exec.LookPath(qemu)
	_, noMkfs := exec.LookPath("mkfs.ext4")
	if noQEMU == nil && noMkfs == nil {
		return nil
	}
	defer progress.Busyf(ctx, "installing qemu-system-x86 and e2fsprogs")()
	if _, err := command.Output(command.New(ctx, nil, "apt-get", "update")); err != nil {
		return err
	}
	_, err := command.Output(command.New(ctx, []string{"DEBIAN_FRONTEND=noninteractive"},
		"apt-get", "install", "--yes", "--no-install-recommends", "qemu-system-x86", "e2fsprogs"))
	return err
}

// boot runs the guest until it powers off. Its job prints to our standard output, and its console goes into results.
func boot(ctx context.Context, dir, shared, results string) error {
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
	cmd := command.New(ctx, nil, qemu,
		"-accel", "tcg,thread=multi,tb-size=2048", "-cpu", processor, "-m", "8G",
		"-smp", strconv.Itoa(min(4, runtime.NumCPU())),
		"-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-device", "virtio-rng-pci",
		"-kernel", filepath.Join(dir, kernelFile), "-initrd", filepath.Join(dir, initrdFile),
		// The processor's flaws are not emulated, and guarding against them would double the time.
		"-append", "root=/dev/vda rw console=ttyS0 mitigations=off systemd.debug_shell=ttyS2",
		"-drive", "if=virtio,format=raw,cache=unsafe,discard=unmap,file="+filepath.Join(dir, diskFile),
		"-virtfs", fmt.Sprintf(share, "share", shared),
		"-virtfs", fmt.Sprintf(share+",readonly=on", "go", strings.TrimSpace(goRoot)),
		"-serial", "file:"+filepath.Join(results, "console.log"), "-serial", "stdio",
		"-serial", "unix:"+shell+",server=on,wait=off")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the guest: %w", err)
	}
	return nil
}
