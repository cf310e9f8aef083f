package main

import (
	"context"
	"errors"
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

// baseline is what `kind create cluster`, `kubectl apply`, a wait for the answer and `kind delete cluster` take.
// It calls the functions behind the kind command, and the node's own kubectl.
func baseline(ctx context.Context, image driver.Image, scratch string) (s sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	name, kubeconfig := "relapse-bench-"+cache.NewID(), filepath.Join(scratch, "kubeconfig")
	// Not the user's own network named kind.
	if _, err := driver.Docker(ctx, "network", "create", name); err != nil {
		return nil, err
	}
	defer driver.Docker(context.WithoutCancel(ctx), "network", "rm", name) //nolint:errcheck // a leftover shows in `docker network ls`
	manifest, err := os.ReadFile("scenarios/env-multibyte/pod.yaml")
	if err = errors.Join(err, os.Setenv("KIND_EXPERIMENTAL_DOCKER_NETWORK", name)); err != nil {
		return nil, err
	}
	kubectl := func(args ...string) (string, error) {
		cmd := command.New(ctx, nil, "docker", append([]string{"exec", "-i", name + "-control-plane", "kubectl"}, args...)...)
		cmd.Stdin = strings.NewReader(string(manifest))
		return command.Output(cmd)
	}
	provider := kind.NewProvider(kind.ProviderWithDocker())
	s = sample{}
	err = s.time("create", func() error {
		return provider.Create(name, kind.CreateWithConfigFile(image.KindConfigPath), kind.CreateWithKubeconfigPath(kubeconfig))
	})
	if err == nil {
		// The default service account is not there at once.
		err = s.time("apply", func() error {
			return kube.Poll(ctx, 250*time.Millisecond, func() error { _, err := kubectl("apply", "-f", "-"); return err })
		})
	}
	if err == nil {
		err = s.time("wait", func() error {
			return kube.Poll(ctx, 250*time.Millisecond, func() error {
				state, err := kubectl("get", "pod", "web")
				if !strings.Contains(state, "Running") && !strings.Contains(state, "CreateContainerError") {
					return errors.Join(errors.New(state), err)
				}
				return nil
			})
		})
	}
	return s, errors.Join(err, s.time("delete", func() error { return provider.Delete(name, kubeconfig) }))
}
