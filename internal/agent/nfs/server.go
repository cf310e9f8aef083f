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
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const ganeshaConfig = `NFS_CORE_PARAM { Protocols = 3, 4; Enable_NLM = false; Enable_RQUOTA = false;
  Bind_Addr = 0.0.0.0; }
NFSV4 { Graceless = true; }
NFS_KRB5 { Active_krb5 = false; }
`

// RunServer is the NFS side container: it lays out the exports and runs nfs-ganesha over them.
func RunServer(ctx context.Context, exports []protocol.Export, log io.Writer) error {
	var config strings.Builder
	config.WriteString(ganeshaConfig)
	for i, export := range exports {
		for name, content := range export.Files {
			path := filepath.Join(export.Path, name)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
			if err != nil {
				return err
			}
		}
		clients := "*"
		if len(export.Clients) > 0 {
			clients = strings.Join(export.Clients, ", ")
		}
		fmt.Fprintf(&config,
			"EXPORT { Export_Id = %d; Path = %q; Pseudo = %[2]q; Filesystem_Id = %[1]d.1; Access_Type = None; "+
				"Squash = No_Root_Squash; SecType = sys; FSAL { Name = VFS; } "+
				"CLIENT { Clients = %[3]s; Access_Type = RW; } }\n",
			i+1, export.Path, clients)
	}
	const configPath = "/etc/ganesha/ganesha.conf"
	if err := os.MkdirAll("/run/ganesha", 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(configPath, []byte(config.String()), 0o644); err != nil {
		return err
	}
	if err := limitFiles(); err != nil {
		return fmt.Errorf("limiting open files: %w", err)
	}
	if err := startRPCBind(ctx, log); err != nil {
		return fmt.Errorf("starting rpcbind: %w", err)
	}
	const ganesha = "/usr/bin/ganesha.nfsd"
	return syscall.Exec(ganesha, []string{ganesha, "-F", "-L", "STDOUT", "-f", configPath}, os.Environ())
}

// limitFiles undoes an engine's "no limit", which is a billion files on a current systemd.
// rpcbind and ganesha size their tables by it.
func limitFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	most := min(limit.Max, 1<<16)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: most, Max: most})
}

// startRPCBind returns once it answers: ganesha registers once, and gives up if nobody is listening.
func startRPCBind(ctx context.Context, log io.Writer) error {
	rpcbind := exec.CommandContext(ctx, "rpcbind", "-f")
	rpcbind.Stdout, rpcbind.Stderr = log, log
	if err := rpcbind.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- rpcbind.Wait() }()
	portmap := program{host: "127.0.0.1", port: 111, number: portmapProgram, version: 2}
	for {
		if _, err := portmap.call(ctx, 0, new(xdr)); err == nil {
			return nil
		}
		select {
		case err := <-exited:
			return errors.Join(errors.New("it has exited"), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
