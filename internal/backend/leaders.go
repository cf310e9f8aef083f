package backend

import (
	"context"
	"fmt"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/relapse-project/relapse/internal/kube"
)

// LeasedComponents choose their leader by a Lease, in a cluster with several control-plane nodes.
var LeasedComponents = []string{"controller-manager", "scheduler"}

// Lease returns that of one of the LeasedComponents, and the node that holds it or last did.
func Lease(ctx context.Context, api *kube.Client, component string) (lease coordinationv1.Lease, node string, _ error) {
	err := api.Get(ctx, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-"+component, &lease)
	if err != nil {
		return lease, "", fmt.Errorf("getting the Lease of the %s: %w", component, err)
	}
	if lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" || lease.Spec.RenewTime == nil {
		return lease, "", fmt.Errorf("the %s has no leader", component)
	}
	node, _, _ = strings.Cut(*lease.Spec.HolderIdentity, "_")
	return lease, node, nil
}
