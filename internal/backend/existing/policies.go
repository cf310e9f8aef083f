package existing

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
)

// enforcers are the DaemonSets of the networks that enforce NetworkPolicies as they come.
var enforcers = []string{
	"anetd", "antrea-agent", "azure-npm", "calico-node", "canal", "cilium", "kube-network-policies", "ovnkube-node",
}

const vouch = "if you know that it does, add `cluster: {networkPolicies: false}`"

// findEnforcer names what enforces NetworkPolicies, or returns a *failure.Unsupported.
func (b *Backend) findEnforcer(ctx context.Context) (string, error) {
	api, err := kube.New(b.config)
	if err != nil {
		return "", err
	}
	defer api.Close()
	var sets appsv1.DaemonSetList
	err = api.Get(ctx, "/apis/apps/v1/daemonsets", &sets)
	if apierrors.IsForbidden(err) {
		return "", failure.Unsupportedf("the run has a NetworkPolicy, and the context may not list DaemonSets "+
			"to see whether the cluster enforces it; %s", vouch)
	} else if err != nil {
		return "", fmt.Errorf("looking for what enforces NetworkPolicies: %w", err)
	}
	for _, set := range sets.Items {
		everywhere := set.Status.NumberReady > 0 && set.Status.NumberReady == set.Status.DesiredNumberScheduled
		if everywhere && slices.Contains(enforcers, set.Name) {
			return set.Name, nil
		}
	}
	return "", failure.Unsupportedf("the run has a NetworkPolicy, and the cluster is not known to enforce it; %s",
		vouch)
}
