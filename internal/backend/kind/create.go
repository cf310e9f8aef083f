package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/kube"
)

// kind's Create cannot be cancelled, and takes its engine, network and proxy from the environment.
// So it runs in a copy of this process, which has an environment of its own and can be ended.
// The copy is caught here, before main, so that it works in a user's test binary too.
const kindChildEnv = "RELAPSE_INTERNAL_KIND_CREATE"

// kindProviderEnv is the kind command's own variable, which its library does not read.
const kindProviderEnv = "KIND_EXPERIMENTAL_PROVIDER"

func init() {
	dir := os.Getenv(kindChildEnv)
	if dir == "" {
		return
	}
	if err := kindCreate(dir); err != nil {
		if failed := kindexec.RunErrorForError(err); failed != nil {
			_ = os.WriteFile(filepath.Join(dir, kindLog), failed.Output, 0o600) // the error below matters more
			fmt.Fprintln(os.Stderr, command.Tail(stackTrace.ReplaceAllString(string(failed.Output), ""), 3))
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

const kindLog = "kubeadm.log"

// stackTrace matches the frames that kubeadm prints after its error.
var stackTrace = regexp.MustCompile(`(?m)^\S+\n\t\S+:\d+\n`)

func kindCreate(dir string) error {
	var config v1alpha4.Cluster
	if err := json.NewDecoder(os.Stdin).Decode(&config); err != nil {
		return err
	}
	go func() {
		// The input ends only if relapse was killed; the group is this process and its docker commands.
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(0, syscall.SIGTERM)
	}()
	provider := cluster.ProviderWithDocker()
	if os.Getenv(kindProviderEnv) == "podman" {
		provider = cluster.ProviderWithPodman()
	}
	return cluster.NewProvider(provider).Create(filepath.Base(dir), cluster.CreateWithV1Alpha4Config(&config),
		cluster.CreateWithRetain(true), cluster.CreateWithKubeconfigPath(filepath.Join(dir, "kind-kubeconfig")))
}

func (c *Cluster) runKind(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := os.Stat("/proc/self/exe"); err == nil {
		self = "/proc/self/exe" // still ours if the file has been replaced
	}
	env, err := c.site.Engine.ClientEnv()
	if err != nil {
		return err
	}
	env = append(env, kindChildEnv+"="+c.site.Dir(), kindProviderEnv+"="+c.site.Engine.Client(),
		"KIND_EXPERIMENTAL_DOCKER_NETWORK="+c.site.Name, "KIND_EXPERIMENTAL_PODMAN_NETWORK="+c.site.Name,
		// With these empty, kind would take a proxy from the docker command's configuration.
		"DOCKER_CONFIG="+c.site.Dir(),
		"HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY=", "http_proxy=", "https_proxy=", "no_proxy=")
	cmd := command.New(ctx, env, self)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	_ = json.NewEncoder(input).Encode(c.shape.kindConfig(true)) // it fails only if the child has
	if err := cmd.Wait(); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("kind: %w\n%s", err, command.Tail(output.String(), 8)))
	}
	return nil
}

// create has kind make the cluster.
func (c *Cluster) create(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.runKind(groupCtx) })
	group.Go(func() error {
		if err := c.startJoiners(groupCtx); err != nil {
			return err
		}
		if err := kube.Poll(groupCtx, 50*time.Millisecond,
			func() error { return c.findAddresses(groupCtx) }); err != nil {
			return err
		}
		if err := c.startBalancer(groupCtx); err != nil {
			return err
		}
		return c.introduce(groupCtx, nil)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	admin, err := c.nodes[0].Run(ctx, "cat", protocol.AdminKubeconfig)
	if err == nil {
		err = c.connect(ctx, []byte(admin))
	}
	if err == nil && c.shape.balanced() {
		err = c.joinControlPlanes(ctx)
	}
	if err == nil && !c.shape.Foreign {
		err = c.assignPodRanges(ctx)
	}
	if err == nil && c.shape.Version.Minor < 23 {
		err = c.removeStockDNS(ctx)
	}
	if err == nil {
		err = c.CreateNamespace(ctx, firstNamespace)
	}
	if err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

// assignPodRanges tells each Node the ranges that its network uses. The controller that would pick
// one is off: in old releases it keeps every other controller waiting for ten seconds after a start.
func (c *Cluster) assignPodRanges(ctx context.Context) error {
	return c.eachNode(func(i int, node *Node) error {
		var ranges []string
		for _, stack := range c.shape.IPFamily.Stacks() {
			ranges = append(ranges, strconv.Quote(stack.PodRange(i).String()))
		}
		patch := fmt.Appendf(nil, `{"spec": {"podCIDR": %s, "podCIDRs": [%s]}}`, ranges[0], strings.Join(ranges, ","))
		// kubeadm may end before the kubelet has registered.
		return kube.Poll(ctx, 50*time.Millisecond, func() error {
			if _, err := c.api.In(kube.Nodes, "").Patch(ctx, node.NodeName, types.MergePatchType, patch,
				metav1.PatchOptions{}); err != nil {
				return fmt.Errorf("setting its pod range: %w", err)
			}
			return nil
		})
	})
}

func (c *Cluster) removeStockDNS(ctx context.Context) error {
	api, options := c.api.Typed, metav1.DeleteOptions{}
	err := errors.Join(
		kube.IgnoreNotFound(api.AppsV1().Deployments(metav1.NamespaceSystem).Delete(ctx, "coredns", options)),
		kube.IgnoreNotFound(api.CoreV1().Services(metav1.NamespaceSystem).Delete(ctx, "kube-dns", options)))
	if err != nil {
		return fmt.Errorf("removing kubeadm's CoreDNS: %w", err)
	}
	return nil
}
