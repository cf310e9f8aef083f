package kind

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/relapse-project/relapse/fixtures/provisioner"
	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
)

//go:embed storage.yaml
var storageManifests string

// startStorage adds the default StorageClass, and waits until its provisioner runs on every node.
func (c *Cluster) startStorage(ctx context.Context) error {
	defer progress.Busyf(ctx, "starting the storage provisioner")()
	err := c.whileProgressing(ctx, func(ctx context.Context) error {
		manifests := fmt.Sprintf(storageManifests, scenario.StorageClass, provisioner.Name, provisioner.Root,
			protocol.APIHostEnv, c.shape.apiHost())
		if err := c.api.ApplyYAML(ctx, manifests); err != nil {
			return err
		}
		return kube.Poll(ctx, 100*time.Millisecond, func() error {
			var set appsv1.DaemonSet
			err := c.api.Get(ctx, "/apis/apps/v1/namespaces/kube-system/daemonsets/relapse-storage", &set)
			if ready := int(set.Status.NumberReady); err == nil && ready < len(c.nodes) {
				err = fmt.Errorf("it runs on %d of %d nodes", ready, len(c.nodes))
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("starting the storage provisioner: %w", err)
	}
	return nil
}
