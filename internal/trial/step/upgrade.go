package step

import (
	"context"
	"fmt"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
)

// upgrade goes in the order of Kubernetes' version skew policy. Each component is healthy before the next begins.
func upgrade(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	plan, nodes := env.Scenario.Cluster.UpgradeOf(step), env.Cluster.Nodes()
	if plan.ControlPlane {
		for _, component := range []string{"apiserver", "controller-manager", "scheduler"} {
			if err := upgradeComponent(ctx, env, nodes[0], component); err != nil {
				return Result{}, err
			}
		}
		for _, node := range nodes {
			if err := env.Cluster.Upgrade(ctx, node, scenario.KubeProxy); err != nil {
				return Result{}, fmt.Errorf("upgrading kube-proxy on %s: %w", node.Info().Name, err)
			}
		}
	}
	for _, name := range plan.Kubelets {
		node, err := backend.FindNode(env.Cluster, name)
		if err != nil {
			return Result{}, err
		}
		if err := upgradeComponent(ctx, env, node, "kubelet"); err != nil {
			return Result{}, err
		}
	}
	env.Monitor.Refresh(ctx)
	return Result{}, nil
}

func upgradeComponent(ctx context.Context, env *Env, node backend.Machine, component string) error {
	progress.Sayf(ctx, "upgrading the %s on %s", component, node.Info().Name)
	err := env.Faults.Replace(ctx, node, component, func(ctx context.Context) error {
		return env.Cluster.Upgrade(ctx, node, component)
	})
	if err != nil {
		return fmt.Errorf("upgrading the %s on %s: %w", component, node.Info().Name, err)
	}
	env.Monitor.ExpectRestart(node.Info().Name, env.Faults.StartedAnewBy(node, component))
	return nil
}
