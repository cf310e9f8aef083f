package probe

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// maxWorkers is what a laptop can be asked for.
const maxWorkers = 5

// workersFor is the fewest workers on which a drain does to an application what it would on a large cluster.
func workersFor(s *scenario.Scenario) int {
	workers := 2
	for _, m := range workloads(s) {
		replicas, _ := strconv.Atoi(field(m, "spec", "replicas").Value) // none means one
		switch {
		case replicas < 2:
		case needsNodeEach(m):
			workers = max(workers, replicas, 3)
		case !slices.ContainsFunc(s.Manifests(), func(other scenario.Manifest) bool { return isBudgetOf(other, m) }):
			workers = max(workers, 3) // of two, the second would have all replicas when its turn comes
		}
	}
	return min(workers, maxWorkers)
}

// needsNodeEach says whether the replicas cannot share a node, or cannot leave theirs as their volumes are on it.
func needsNodeEach(m scenario.Manifest) bool {
	pod := field(m, "spec", "template", "spec")
	apart := field(m, "spec", "template", "spec", "affinity", "podAntiAffinity")
	needs := len(field(m, "spec", "volumeClaimTemplates").Content) > 0 ||
		len(scenario.Child(apart, "requiredDuringSchedulingIgnoredDuringExecution").Content) > 0
	scenario.EachValue(pod, func(node *yaml.Node) { needs = needs || scenario.Child(node, "hostPort").Value != "" })
	return needs
}

func isBudgetOf(budget, workload scenario.Manifest) bool {
	wanted := field(budget, "spec", "selector", "matchLabels").Content
	if budget.Kind != "PodDisruptionBudget" || budget.Home != workload.Home || len(wanted) == 0 {
		return false
	}
	for pair := range slices.Chunk(wanted, 2) {
		if field(workload, "spec", "template", "metadata", "labels", pair[0].Value).Value != pair[1].Value {
			return false
		}
	}
	return true
}
