package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	kind "sigs.k8s.io/kind/pkg/cluster"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/kube"
)

// plainCluster is a cluster that kind has made, with none of relapse's tuning.
type plainCluster struct{ name, kubeconfig string }

// onPlainKind times `kind create cluster`, a test, and `kind delete cluster`. It calls the functions behind the kind
// command.
func (b *bench) onPlainKind(
	ctx context.Context, image driver.Image, test func(context.Context, plainCluster, *sample) error,
) (s sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	c := plainCluster{name: "relapse-bench-" + cache.NewID(), kubeconfig: filepath.Join(b.scratch, "kubeconfig")}
	// Not the user's own network named kind.
	if _, err := driver.Docker(ctx, "network", "create", c.name); err != nil {
		return s, err
	}
	//nolint:errcheck // a leftover shows in `docker network ls`
	defer driver.Docker(context.WithoutCancel(ctx), "network", "rm", c.name)
	if err := os.Setenv("KIND_EXPERIMENTAL_DOCKER_NETWORK", c.name); err != nil {
		return s, err
	}
	defer os.Unsetenv("KIND_EXPERIMENTAL_DOCKER_NETWORK")
	provider := kind.NewProvider(kind.ProviderWithDocker())
	err = s.time("create", func() error {
		return provider.Create(c.name, kind.CreateWithConfigFile(image.KindConfigPath),
			kind.CreateWithKubeconfigPath(c.kubeconfig))
	})
	if err == nil {
		err = test(ctx, c, &s)
	}
	err = errors.Join(err, s.time("delete", func() error { return provider.Delete(c.name, c.kubeconfig) }))
	return s, err
}

// until runs the node's own kubectl until it succeeds and prints want.
func (c plainCluster) until(ctx context.Context, want string, input []byte, args ...string) error {
	return kube.Poll(ctx, 250*time.Millisecond, func() error {
		cmd := command.New(ctx, nil, "docker",
			append([]string{"exec", "-i", c.name + "-control-plane", "kubectl"}, args...)...)
		cmd.Stdin = bytes.NewReader(input)
		output, err := command.Output(cmd)
		if err == nil && !strings.Contains(output, want) {
			return fmt.Errorf("kubectl %s printed %q, without %q", args[0], output, want)
		}
		return err
	})
}

// withKubectl is the test as a script would have it.
func (t test) withKubectl(ctx context.Context, c plainCluster, s *sample) error {
	manifest, err := os.ReadFile(filepath.Join(t.folder(), "object.yaml"))
	if err != nil {
		return err
	}
	// The default service account is not there at once.
	if err := s.time("apply", func() error { return c.until(ctx, "", manifest, "apply", "-f", "-") }); err != nil {
		return err
	}
	// kubectl takes standard input for a list, even if it has one object.
	return s.time("wait", func() error {
		return c.until(ctx, t.answer, manifest, "get", "-f", "-", "-o", "jsonpath={.items[*].status}")
	})
}

// withChainsaw skips chainsaw's clean-up, since the cluster goes anyway.
func (t test) withChainsaw(program string) func(context.Context, plainCluster, *sample) error {
	return func(ctx context.Context, c plainCluster, s *sample) error {
		// chainsaw does not try a refused pod again.
		if err := s.time("wait",
			func() error { return c.until(ctx, "", nil, "get", "serviceaccount", "default") }); err != nil {
			return err
		}
		return s.time("chainsaw", func() error {
			_, err := timeCommand(command.New(ctx, []string{"KUBECONFIG=" + c.kubeconfig}, program,
				"test", t.folder(), "--skip-delete", "--namespace=default", "--assert-timeout=2m"))
			return err
		})
	}
}
