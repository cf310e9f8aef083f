//go:build linux

// Command relapse-agent is everything of ours that runs inside nodes, side containers and pods.
// relapse builds it from embedded source; users never call it.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/fixtures/configdaemon"
	"github.com/relapse-project/relapse/fixtures/csidriver"
	"github.com/relapse-project/relapse/fixtures/deviceplugin"
	"github.com/relapse-project/relapse/fixtures/kubeapi"
	"github.com/relapse-project/relapse/fixtures/provisioner"
	"github.com/relapse-project/relapse/fixtures/udp"
	"github.com/relapse-project/relapse/fixtures/webhook"
	"github.com/relapse-project/relapse/internal/agent/apiproxy"
	"github.com/relapse-project/relapse/internal/agent/chaos"
	"github.com/relapse-project/relapse/internal/agent/follow"
	"github.com/relapse-project/relapse/internal/agent/nfs"
	"github.com/relapse-project/relapse/internal/agent/node"
	"github.com/relapse-project/relapse/internal/agent/probe"
	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/seal"
	"github.com/relapse-project/relapse/internal/agent/store"
	"github.com/relapse-project/relapse/internal/agent/tracer"
)

func main() {
	ctx := context.Background()
	switch name := filepath.Base(os.Args[0]); name {
	case "mount.nfs", "mount.nfs4":
		exit(name, nfs.FailureCode, nfs.Helper(ctx, os.Args))
	case "umount.nfs", "umount.nfs4":
		exit(name, nfs.FailureCode, nfs.HandOver(os.Args))
	case "runc":
		exit(name, 1, node.Runc(os.Args[1:]))
	default:
		exit("relapse-agent", 1, dispatch(ctx, os.Args[1:]))
	}
}

func exit(name string, code int, err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(code)
	}
}

// conversations talk with relapse until their input ends.
var conversations = map[string]func(context.Context, io.Reader, io.Writer) error{
	"follow": follow.Run, "probe": probe.Serve, "traffic": probe.Traffic, "api-proxy": apiproxy.Serve,
}

// podPrograms are the fixtures that end with status 0 when their pod is deleted.
var podPrograms = map[string]func(context.Context, []string, io.Writer) error{
	"webhook": webhook.Run, "device-plugin": deviceplugin.Run, "csi-driver": csidriver.Run,
	"udp-server": udp.Serve, "udp-client": udp.Ask,
}

func dispatch(ctx context.Context, argv []string) error {
	if len(argv) == 0 {
		return errors.New("no command given")
	}
	switch command, args := argv[0], argv[1:]; {
	case command == "build-images":
		return node.BuildImages(ctx, len(args) == 0)
	case (command == "boot" || command == "boot-ready") && len(args) > 0:
		return node.Boot(ctx, command == "boot-ready", args)
	case command == "before-kubelet":
		return node.BeforeKubelet(ctx)
	case command == "clock" && len(args) == 2 && args[0] == "trace":
		return tracer.Dir(args[1]).Trace(ctx)
	case command == "clock" && len(args) == 1 && args[0] == "relay":
		node.LeaveRootCgroup()
		return tracer.Own.Relay(ctx, os.Stdin, os.Stdout)
	case command == "clock" && len(args) > 1 && args[0] == "run":
		const cannotRun = 127 // as the engine says of a command that it cannot start
		exit("relapse-agent", cannotRun, tracer.Own.Run(ctx, args[1:]))
	case command == "try-ipv6" && len(args) == 1:
		return node.TryIPv6(ctx, args[0])
	case command == "try-disks":
		return csidriver.TryHost()
	case command == "wake":
		return node.Wake(ctx)
	case command == "registry":
		return node.ServeRegistry()
	case command == "push" && len(args) == 3:
		return store.Store(protocol.StoreDir).Push(ctx, ownRegistry(), args[0], args[1], args[2])
	case command == "mirror":
		return node.MirrorRegistries(ctx)
	case command == "name-etcd-peers":
		return node.NameEtcdPeers(ctx)
	case command == "suspend-etcd":
		return node.SuspendEtcd()
	case command == "save":
		return node.Save(os.Stdout)
	case command == "status" && len(args) == 2:
		return printStatus(ctx, args[0], args[1])
	case conversations[command] != nil:
		node.LeaveRootCgroup()
		return conversations[command](ctx, os.Stdin, os.Stdout)
	case command == "chaos" && len(args) > 0:
		if args[0] != "burn" {
			node.LeaveRootCgroup()
		}
		return chaos.Run(ctx, args)
	case command == "upgrade" && len(args) >= 2:
		return node.Upgrade(ctx, args[0], args[1], args[2:])
	case podPrograms[command] != nil:
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
		defer stop()
		return podPrograms[command](ctx, args, os.Stdout)
	case command == "seal" && len(args) > 0:
		return seal.Exec(ctx, args)
	case command == "dial" && len(args) == 1:
		return dial(ctx, args[0])
	case command == "nfs-serve":
		return nfs.Serve(ctx, args, os.Stdout)
	case command == "nfs-server" && len(args) == 1:
		var exports []protocol.Export
		if err := json.Unmarshal([]byte(args[0]), &exports); err != nil {
			return err
		}
		return nfs.RunServer(ctx, exports, os.Stdout)
	case command == "provisioner" && len(args) == 1, command == "config-daemon" && len(args) == 2:
		return runFixture(ctx, command, args)
	}
	return fmt.Errorf("unknown command or wrong arguments: %q", argv)
}

// printStatus takes how long to wait for a component that has a problem, and how long for one answer.
func printStatus(ctx context.Context, waitText, timeoutText string) error {
	wait, waitErr := time.ParseDuration(waitText)
	timeout, timeoutErr := time.ParseDuration(timeoutText)
	if err := errors.Join(waitErr, timeoutErr); err != nil {
		return err
	}
	node.LeaveRootCgroup()
	return json.NewEncoder(os.Stdout).Encode(node.Status(ctx, wait, timeout))
}

func runFixture(ctx context.Context, command string, args []string) error {
	api, err := kubeapi.New("https://" + cmp.Or(os.Getenv(protocol.APIHostEnv), protocol.ControlPlane) + ":6443")
	if err != nil {
		return err
	}
	if command == "provisioner" {
		return provisioner.Run(ctx, api, args[0])
	}
	return configdaemon.Sync(ctx, api, args[0], configdaemon.Behaviour(args[1]))
}

// ownRegistry is that of the side container which this runs in.
func ownRegistry() *url.URL {
	registry := &url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", protocol.RegistryPort)}
	if user := os.Getenv(protocol.RegistryUserEnv); user != "" {
		registry.User = url.UserPassword(user, os.Getenv(protocol.RegistryPasswordEnv))
	}
	return registry
}

// dial sends the packet by which a network fault is seen to bite.
func dial(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: 300 * time.Millisecond}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
