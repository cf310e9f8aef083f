package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
)

// setUp makes the trial's namespace, variables and side containers.
func (t *Trial) setUp(ctx context.Context) error {
	defer progress.Phase(ctx, "set-up")()
	s, c := t.config.Scenario, t.config.Cluster
	if !s.Shares() && c.Info().Can.GoClusterWide && (c.Info().Origin == backend.Reused || s.Attempts > 1) {
		if err := t.waitForEarlierPods(ctx); err != nil {
			t.ClusterFailed = true
			return err
		}
	}
	if err := t.checkRuntimes(ctx); err != nil {
		return err
	}
	t.vars = scenario.Vars{"kubernetes": t.config.Kubernetes}
	if workloads, err := backend.FindNode(c, ""); err == nil {
		t.vars["node"] = workloads.Info().Name
	}
	for _, node := range c.Nodes() {
		t.noteAddresses("node", node.Info())
	}
	err := inOrder(ctx, t.noteObjects, t.createNamespaces, t.startSidecars)
	if err != nil && ctx.Err() == nil {
		// Other runs may be on this cluster, and one's bad luck says nothing of it.
		t.ClusterFailed = c.Health(ctx, time.Now()).Err() != nil
	}
	return err
}

func (t *Trial) noteAddresses(kind string, machine backend.MachineInfo) {
	t.vars[kind+"."+machine.Name+".ip"] = machine.Address.String()
	if address := machine.AddressIn(protocol.IPv6); address.IsValid() {
		t.vars[kind+"."+machine.Name+".ipv6"] = address.String()
	}
}

// noteObjects notes what Reset is to leave.
func (t *Trial) noteObjects(ctx context.Context) (err error) {
	if t.config.Reset {
		t.before, err = takeInventory(ctx, t.config.Cluster.API())
	}
	return err
}

func (t *Trial) createNamespaces(ctx context.Context) (err error) {
	if t.env.Namespace, t.begun, err = t.config.Cluster.NewNamespace(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(2*time.Minute))
	defer cancel()
	names := t.config.Scenario.KeptNamespaces()
	if own := t.config.Scenario.OwnNamespace(); own != "" {
		t.env.Namespace, names = own, append(names, own)
	}
	t.vars["namespace"] = t.env.Namespace
	for _, name := range names {
		if err := t.config.Cluster.CreateNamespace(ctx, name); err != nil {
			return fmt.Errorf("creating the namespace %s: %w", name, err)
		}
	}
	return nil
}

func (t *Trial) startSidecars(ctx context.Context) error {
	started := make([]backend.Sidecar, len(t.config.Scenario.Sidecars))
	var group errgroup.Group
	for i, spec := range t.config.Scenario.Sidecars {
		progress.Sayf(ctx, "starting side container %s", spec.Name)
		group.Go(func() (err error) {
			started[i], err = t.config.Cluster.StartSidecar(ctx, scenario.Filled(spec, t.vars), t.env.Namespace)
			return err
		})
	}
	err := group.Wait()
	t.env.Sidecars = slices.DeleteFunc(started, func(s backend.Sidecar) bool { return s == nil })
	for _, side := range t.env.Sidecars {
		t.noteAddresses("sidecar", side.Info())
	}
	return err
}

// waitForEarlierPods waits until the pods of earlier trials are gone, and so write no more to the journal.
func (t *Trial) waitForEarlierPods(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(30*time.Second))
	defer cancel()
	return kube.Poll(ctx, 100*time.Millisecond, func() error {
		pods, err := t.config.Cluster.API().In(kube.Pods, "").List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("listing the pods of earlier runs: %w", err)
		}
		for _, pod := range pods.Items {
			if strings.HasPrefix(pod.GetNamespace(), "run-") {
				return fmt.Errorf("pod %s of an earlier run is still there", pod.GetName())
			}
		}
		return nil
	})
}

// CleanUp makes room for other trials: it deletes the objects that the steps applied, and then the pods,
// which get a second and not their grace period. Deleting the namespace itself costs the API server more
// than a trial does, so that is only for a cluster that will stay up.
func (t *Trial) CleanUp(ctx context.Context, deleteNamespace bool) error {
	if t.env.Namespace == "" {
		return nil
	}
	defer t.clock.Hold()()
	ctx, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(10*time.Second))
	defer cancel()
	api := t.config.Cluster.API()
	var problems error
	if deleteNamespace || t.env.Unlisted.Load() {
		problems = api.In(kube.Namespaces, "").Delete(ctx, t.env.Namespace, metav1.DeleteOptions{})
	}
	for _, kind := range slices.Concat(t.env.Applied, []kube.Resource{kube.Pods}) {
		err := api.In(kind, t.env.Namespace).DeleteCollection(ctx, promptly, metav1.ListOptions{})
		problems = errors.Join(problems, err)
	}
	return problems
}
