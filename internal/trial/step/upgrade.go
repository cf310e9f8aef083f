package step

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// componentLimit is how long one component may take to be replaced and healthy.
const componentLimit = 3 * time.Minute

// upgrader takes a cluster to one release.
type upgrader struct {
	*Env
	how scenario.Upgrade
	to  release.Version
	// obstacles has what has kept a drain from its end.
	obstacles []timeline.Answer
}

// upgrade fails if a drain cannot finish, but only once each node is upgraded, so that later steps can go on.
func upgrade(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	if env.upgrades == nil {
		env.upgrades = &scenario.UpgradePath{Releases: env.Cluster.Info().Upgrades}
	}
	u := &upgrader{Env: env, how: *step.Upgrade}
	for _, u.to = range env.upgrades.Take(u.how) {
		if err := u.run(ctx); err != nil {
			return Result{}, err
		}
	}
	env.Monitor.Refresh(ctx)
	return answered(u.obstacles), nil
}

// run goes in the order of Kubernetes' version skew policy. Each component is healthy before the next begins.
func (u *upgrader) run(ctx context.Context) error {
	kubelets := u.how.Kubelets(u.Scenario.Cluster)
	if u.how.ControlPlane() {
		controlPlanes := u.Cluster.Nodes()[:u.Scenario.Cluster.ControlPlanes()]
		u.begin("upgrade of the control plane")
		for _, node := range controlPlanes {
			for _, component := range []string{"apiserver", "controller-manager", "scheduler"} {
				if err := u.replace(ctx, node, component); err != nil {
					return err
				}
			}
		}
		// Those nodes' new kubelets may restart the API server, and kube-proxy should start after the last time.
		for i := 0; u.how.ByMinor() && i < len(controlPlanes); i++ {
			if err := u.upgradeNode(ctx, kubelets[0]); err != nil {
				return err
			}
			kubelets = kubelets[1:]
		}
		if err := u.upgradeProxies(ctx); err != nil {
			return err
		}
	}
	for _, name := range kubelets {
		if err := u.upgradeNode(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (u *upgrader) begin(stage string) {
	u.Out.Add(timeline.Entry{Upgrade: &timeline.Upgrade{Stage: fmt.Sprint(stage, " to ", u.to), To: u.to.String()}})
}

func (u *upgrader) upgradeProxies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, u.Scenario.Stretch(componentLimit))
	defer cancel()
	u.begin("upgrade of kube-proxy")
	for _, node := range u.Cluster.Nodes() {
		if err := u.Cluster.Upgrade(ctx, node, scenario.KubeProxy, u.to); err != nil {
			return fmt.Errorf("upgrading kube-proxy on %s: %w", node.Info().Name, err)
		}
	}
	if !u.how.Drain {
		return nil
	}
	return u.awaitClients(ctx)
}

func (u *upgrader) upgradeNode(ctx context.Context, name string) error {
	node, err := backend.FindNode(u.Cluster, name)
	if err != nil {
		return err
	}
	replace := func() error { return u.replace(ctx, node, "kubelet") }
	if !u.how.Drain {
		u.begin("upgrade of node " + name)
		return replace()
	}
	u.begin("drain and upgrade of node " + name)
	d := &drainer{Env: u.Env, node: name, limit: u.Scenario.PodLimit(u.how)}
	err = d.around(ctx, replace)
	u.obstacles = append(u.obstacles, d.obstacles...)
	return err
}

func (u *upgrader) replace(ctx context.Context, node backend.Machine, component string) error {
	ctx, cancel := context.WithTimeout(ctx, u.Scenario.Stretch(componentLimit))
	defer cancel()
	progress.Sayf(ctx, "upgrading the %s on %s to %s", component, node.Info().Name, u.to)
	err := u.Faults.Replace(ctx, node, component, func(ctx context.Context) error {
		install := func() error { return u.Cluster.Upgrade(ctx, node, component, u.to) }
		endsAPI := component == "apiserver" || len(u.Faults.StartedAnewBy(node, component)) > 0
		if u.how.Drain && endsAPI && !u.Scenario.Cluster.Balanced() {
			return u.holdingClients(ctx, install)
		}
		return install()
	})
	if err != nil {
		return fmt.Errorf("upgrading the %s on %s: %w", component, node.Info().Name, err)
	}
	u.Monitor.ExpectRestart(node.Info().Name, u.Faults.StartedAnewBy(node, component))
	return nil
}
