package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// awaitPolicies puts in force all that has been done so far to NetworkPolicies and labels. While a fault has
// something down, a node may have to go on with what it knows, as in any cluster.
func (t *Trial) awaitPolicies(ctx context.Context) error {
	if !t.config.Cluster.Info().NetworkPolicies {
		return nil
	}
	limit, disturbed := 90*time.Second, len(t.env.Faults.State().Down) > 0
	if disturbed {
		limit = time.Second
	}
	for _, node := range t.config.Cluster.Nodes() {
		limited, cancel := context.WithTimeout(ctx, t.config.Scenario.Stretch(limit))
		err := backend.AwaitPolicies(limited, node)
		cancel()
		if err != nil && !disturbed {
			return fmt.Errorf("waiting for node %s to enforce the NetworkPolicies: %w", node.Info().Name, err)
		}
	}
	return nil
}

// unenforcedPolicy ends a run that has come to have a pod and a NetworkPolicy, which relapse did not foresee.
func (t *Trial) unenforcedPolicy(object *timeline.Object) error {
	if t.config.Cluster.Info().NetworkPolicies || t.config.Scenario.Cluster.NetworkPolicies != nil {
		return nil
	}
	t.sawPod = t.sawPod || object.Kind == "Pod"
	t.sawPolicy = t.sawPolicy || scenario.IsNetworkPolicy(object.APIVersion, object.Kind)
	if !t.NeedsPolicies() {
		return nil
	}
	return errors.New("the run has made a NetworkPolicy, and this cluster enforces none; " +
		"to start with one that does, add `cluster: {networkPolicies: true}`")
}

// NeedsPolicies says whether the trial must be run again on a cluster that enforces NetworkPolicies.
func (t *Trial) NeedsPolicies() bool { return t.sawPod && t.sawPolicy }

// missingProxy ends a run in which a command has made a Service that relapse did not foresee. Nothing would reach it.
func (t *Trial) missingProxy(object *timeline.Object) error {
	s := t.config.Scenario
	if object.Kind != "Service" || object.APIVersion != "v1" || object.Name == "kubernetes" ||
		s.Cluster.Services != nil ||
		!t.config.Cluster.Info().Can.ChooseServices || s.NeedsServices() {
		return nil
	}
	return fmt.Errorf("something has made the Service %s, and this cluster has no kube-proxy or CoreDNS; "+
		"add `cluster: {services: true}`", object.Name)
}
