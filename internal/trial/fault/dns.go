package fault

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

//nolint:unparam // it is a row of planners
func spoilDNS(_ context.Context, in *Injector, r request) (*effect, error) {
	var relays keepers
	for _, node := range in.cluster.Nodes() {
		if r.Node == "" || node == r.node {
			spec := protocol.DNS{Name: r.DNS.Name, Answer: r.DNS.Answer, Address: node.Info().Address}
			relays = append(relays, keeper{node, fmt.Sprint(r.serial), protocol.Chaos{DNS: &spec}})
		}
	}
	asked := in.audienceOf()
	look := func(ctx context.Context) (sighting, error) {
		if _, err := asked.find(ctx, nil); err != nil {
			return sighting{}, err
		}
		report, err := relays.report(ctx, in)
		seen := counted("met", report.Met, "query", "queries")
		seen.advice, seen.lapsed = "check that a pod looks up that name while the fault lasts", report.Lapsed
		for _, pod := range asked.pods {
			// Its queries are the node's own, which go past the relay.
			if pod.Spec.HostNetwork && pod.Spec.DNSPolicy == corev1.DNSClusterFirstWithHostNet &&
				(r.Node == "" || pod.Spec.NodeName == r.node.Info().Name) {
				seen.spared = max(seen.spared, "pod/"+pod.Name+" has hostNetwork, and so does not feel it")
			}
		}
		var met []types.UID
		for address, pod := range asked.at {
			if report.By[address.String()] > 0 {
				met = append(met, pod)
			}
		}
		return asked.qualify(seen, met), err
	}
	return &effect{
		machine: r.node, apply: relays.start, undo: relays.stop, witness: look, overlap: overlap{volatile: true},
	}, nil
}
