package scenario

// NeedsPolicies says whether it is known beforehand that NetworkPolicies must be enforced: the manifests have one,
// and a pod for it to act on.
func (s *Scenario) NeedsPolicies() bool {
	if s.Cluster.NetworkPolicies != nil {
		return *s.Cluster.NetworkPolicies
	}
	var policy, pod bool
	for _, m := range s.Manifests() {
		policy = policy || IsNetworkPolicy(m.APIVersion, m.Kind)
		pod = pod || len(m.Images()) > 0
	}
	return policy && pod
}

// IsNetworkPolicy tells Kubernetes' own kind from others of its name, such as Calico's.
func IsNetworkPolicy(apiVersion, kind string) bool {
	return kind == "NetworkPolicy" && GroupOf(apiVersion) == "networking.k8s.io"
}
