package kind

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/fixtures/deviceplugin"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
)

//go:embed devices.yaml
var deviceManifests string

const devicesNote = "a device plugin gave each node invented devices, as " + deviceplugin.Resource

// startDevicePlugin runs it on every node, and waits until the scheduler can know of all its devices.
func (c *Cluster) startDevicePlugin(ctx context.Context) error {
	defer progress.Busyf(ctx, "starting the device plugin")()
	err := c.whileProgressing(ctx, func(ctx context.Context) error {
		if err := c.api.ApplyYAML(ctx, fmt.Sprintf(deviceManifests, deviceplugin.HealthDir)); err != nil {
			return err
		}
		return kube.Poll(ctx, 200*time.Millisecond, func() error {
			nodes, err := c.listNodes(ctx)
			for _, node := range nodes {
				if devices := node.Status.Allocatable[deviceplugin.Resource]; devices.Value() != deviceplugin.Count {
					return fmt.Errorf("node %s has %d of %d devices", node.Name, devices.Value(), deviceplugin.Count)
				}
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("starting the device plugin: %w", err)
	}
	return nil
}
