package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/progress"
)

// Debian 12's Docker asks for every capability, and so starts no privileged container on a host
// that withholds one; Debian 13's asks for those it has. Debian 13's runc needs a newer C library.
var privatePackages = debian.Packages{
	Trixie: []string{"docker.io", "docker-cli", "containerd"},
	Host:   []string{"runc", "iptables"},
}

// A socket's path is limited to about a hundred bytes, so these do not live in the cache.
func runDir(c *cache.Cache) string { return "/run/relapse-" + c.ID }

// PrivateHost is where the private engine listens, once it runs.
func PrivateHost(c *cache.Cache) string { return "unix://" + runDir(c) + "/docker.sock" }

func defaultBridge(c *cache.Cache) *netlink.Bridge {
	return &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "rl-" + c.ID, TxQLen: -1}}
}

func privatePath(c *cache.Cache) string {
	root := c.Path("engine", "root")
	return strings.Join([]string{root + "/usr/sbin", root + "/usr/bin", os.Getenv("PATH"), "/usr/sbin", "/sbin"}, ":")
}

// MayStartPrivate says whether this host and user can have a private engine.
func MayStartPrivate() bool { return os.Geteuid() == 0 && debian.Codename() != "" }

func startPrivate(ctx context.Context, c *cache.Cache) (*Engine, error) {
	if !MayStartPrivate() {
		return nil, fmt.Errorf("%w; start Docker or Podman's socket, or set DOCKER_HOST "+
			"(relapse starts one of its own only as root on Debian)", ErrNone)
	}
	unlock, err := c.Lock(ctx, "engine")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if e, err := connect(ctx, c, PrivateHost(c)); err == nil {
		return e, nil
	}
	defer progress.Busyf(ctx,
		"starting a private Docker in %s, since no engine is running; `relapse clean --all` removes it", c.Dir)()
	daemon, err := privateDaemon(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("preparing the private engine: %w", err)
	}
	logPath := c.Path("engine", "dockerd.log")
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	daemon.Stdout, daemon.Stderr = log, log
	closeInheritedOnExec()
	if err := daemon.Start(); err != nil {
		return nil, fmt.Errorf("starting the private engine: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	exited := make(chan struct{})
	go func() { _ = daemon.Wait(); stop(); close(exited) }()
	var e *Engine
	if wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			e, err = connect(ctx, c, PrivateHost(c))
			return err == nil, nil
		}) != nil {
		// Left half started, it would be in the way of the next command's.
		_ = daemon.Process.Signal(syscall.SIGTERM) // it may have exited
		select {
		case <-exited:
		case <-time.After(removeGrace):
		}
		text, _ := os.ReadFile(logPath)
		return nil, fmt.Errorf("the private engine did not start; %s ends:\n%s", logPath, command.Tail(string(text), 5))
	}
	return e, nil
}

func privateDaemon(ctx context.Context, c *cache.Cache) (*exec.Cmd, error) {
	root, err := debian.Unpack(ctx, c, "docker", privatePackages)
	if err != nil {
		return nil, err
	}
	config, link := c.Path("engine", "daemon.json"), c.Path("engine", "root")
	if err := errors.Join(cache.WriteFile(config, []byte("{}")), os.RemoveAll(link),
		os.Symlink(root, link)); err != nil {
		return nil, err
	}
	_ = os.Symlink("iptables-nft", root+"/usr/sbin/iptables") // what installing would have linked; it may be there
	// A bridge of our own, because dockerd takes over or deletes a docker0 that it finds.
	if err := netlink.LinkAdd(defaultBridge(c)); err != nil && !errors.Is(err, syscall.EEXIST) {
		return nil, fmt.Errorf("creating its bridge: %w", err)
	}
	env := []string{"PATH=" + privatePath(c)}
	if extensions, _ := filepath.Glob(root + "/usr/lib/*/xtables"); len(extensions) > 0 {
		env = append(env, "XTABLES_LIBDIR="+extensions[0], "LD_LIBRARY_PATH="+filepath.Dir(extensions[0]))
	}
	// The host's firewall and forwarding stay as they are: nothing here is routed anywhere.
	daemon := command.New(context.WithoutCancel(ctx), env, root+"/usr/sbin/dockerd",
		"--config-file", config, "--data-root", c.Path("engine", "data"), "--exec-root", runDir(c),
		"--pidfile", filepath.Join(runDir(c), dockerdPIDFile), "--host", PrivateHost(c), "--group", "0",
		"--bridge", defaultBridge(c).Name, "--iptables=false", "--ip-forward=false", "--ip-masq=false",
		"--containerd-namespace", "relapse-"+c.ID, "--shutdown-timeout", "1")
	daemon.Dir, daemon.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	return daemon, errors.Join(os.MkdirAll(runDir(c), 0o700), removeStalePIDFiles(runDir(c)))
}

// SignalPrivate sends a signal to this cache's private engine, which must be running.
func SignalPrivate(c *cache.Cache, signal syscall.Signal) error {
	pid := readPID(runDir(c), dockerdPIDFile)
	if !runsIn(pid, runDir(c)) {
		return errors.New("the private engine is not running")
	}
	return syscall.Kill(pid, signal)
}

// StopPrivate ends this cache's private engine, if it runs, and removes what it has outside the cache.
func StopPrivate(ctx context.Context, c *cache.Cache) error {
	if pid := readPID(runDir(c), dockerdPIDFile); runsIn(pid, runDir(c)) {
		ended := func(context.Context) (bool, error) { return !runsIn(pid, runDir(c)), nil }
		if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
			return fmt.Errorf("stopping the private engine: %w", err)
		}
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, ended); err != nil {
			return fmt.Errorf("waiting for the private engine to stop: %w", err)
		}
	}
	// None of these need exist. dockerd leaves the host's network namespace mounted after a build.
	_ = netlink.LinkDel(defaultBridge(c))
	_ = syscall.Unmount(runDir(c)+"/netns/default", 0)
	_ = syscall.Unmount(c.Path("engine", "data"), 0)
	return os.RemoveAll(runDir(c))
}

// HasPrivate says whether this cache has ever started a private engine.
func HasPrivate(c *cache.Cache) bool {
	_, err := os.Stat(c.Path("engine", "data"))
	return err == nil
}

// closeInheritedOnExec keeps the engine from holding a lock or a pipe that relapse's caller passed down.
func closeInheritedOnExec() {
	open, _ := os.ReadDir("/dev/fd") // it then keeps them
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
