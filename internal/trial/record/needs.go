package record

import (
	"cmp"
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// allNamespaces stands for a namespace that only a later step will name.
const allNamespaces = "*"

// wantedKind is a kind that a scenario mentions.
type wantedKind struct {
	ref scenario.Ref
	// namespace is where to watch it. It is empty for a kind that only has to exist.
	namespace string
	// required is set if a signature or a wait reads it.
	required bool
}

// needs is what a trial listens to: what its observations need, and what an edited one is likely to.
type needs struct {
	kinds []wantedKind
	// events and logs list namespaces.
	events, logs []string
	journal      bool
}

// needsOf keeps to the trial's own namespace unless it can go cluster-wide.
func needsOf(s *scenario.Scenario, vars scenario.Vars, can backend.Abilities) needs {
	own := vars["namespace"]
	// Events about nodes and other cluster-wide objects are in default.
	n := needs{events: []string{own, "default"}}
	namespaces := append(s.KeptNamespaces(), own)
	if s.HasCommand() {
		namespaces = []string{allNamespaces} // it makes its own, and may delete them before it ends
	}
	for _, namespace := range namespaces {
		n.want(scenario.Ref{Kind: "pod"}, namespace, true)
	}
	widest := own
	if !can.GoClusterWide {
		n.events = []string{own}
	} else if !s.Shares() {
		widest = allNamespaces
		n.events, n.logs, n.journal = []string{allNamespaces}, namespaces, true
		n.want(scenario.Ref{Kind: "node"}, own, true)
	}
	if can.ChooseServices && !s.NeedsServices() && s.Cluster.Services == nil && s.Makings().Anything {
		for _, namespace := range namespaces {
			n.want(scenario.Ref{Kind: "service"}, namespace, false) // one that a command makes would not work
		}
	}
	// An operator, or a chart that asks the cluster, may make one that nothing would enforce.
	hasChart := slices.ContainsFunc(s.AllSteps(), func(step scenario.Step) bool { return step.Helm != nil })
	if hasChart || s.Makings().Anything {
		n.want(scenario.Ref{Kind: "networkpolicy"}, widest, false)
	}
	for _, kind := range s.Cluster.Record {
		n.want(scenario.ParseRef(kind), allNamespaces, true)
	}
	for _, m := range s.Manifests() {
		if home := cmp.Or(m.Home, own); m.Kind != "Event" && slices.Contains(namespaces, home) {
			n.want(m.Ref(), home, false)
		}
	}
	for _, step := range s.AllSteps() {
		// The values of a Secret that a step prints must be known, to be taken out of what is saved.
		if step.Get != nil && step.Get.Subject().Ref.IsKind("Secret") {
			n.want(step.Get.Subject().Ref, placeOf(vars.Expand(step.Get.Namespace), own), false)
		}
	}
	for _, o := range s.Observations() {
		need := scenario.Filled(o, vars).Need()
		namespace := placeOf(need.Namespace, own)
		for _, labelled := range need.Labels() {
			n.want(labelled.Ref, namespace, true)
		}
		switch need.Source {
		case scenario.Objects:
			n.want(need.Ref, namespace, true)
		case scenario.Events:
			n.events = append(n.events, namespace)
			if need.Ref.Kind != "" && !need.Ref.IsKind("Event") && can.ChooseServices {
				n.want(need.Ref, namespace, false) // to know that there was something for events to be about
			}
			if need.Ref.Group != "" {
				n.want(need.Ref, "", true) // nothing else would notice a mistyped custom kind
			}
		case scenario.PodLogs:
			n.logs = append(n.logs, namespace)
			n.want(scenario.Ref{Kind: "pod"}, namespace, true) // to know that its containers have run
		default: // probes start by themselves, and the rest is recorded wherever a scenario may ask for it
		}
	}
	n.events, n.logs = distinct(n.events), distinct(n.logs)
	return n
}

func placeOf(namespace, own string) string {
	if scenario.HasVariable(namespace) {
		return allNamespaces
	}
	return cmp.Or(namespace, own)
}

func (n *needs) want(ref scenario.Ref, namespace string, required bool) {
	ref.Name = ""
	if kind := (wantedKind{ref, namespace, required}); !slices.Contains(n.kinds, kind) {
		n.kinds = append(n.kinds, kind)
	}
}

// namespacesOf lists where to watch a resource. No two overlap, or their entries would interleave.
func (n *needs) namespacesOf(resource kube.Resource) []string {
	var namespaces []string
	for _, kind := range n.kinds {
		if kind.namespace != "" && kind.means(resource) {
			namespaces = append(namespaces, kind.namespace)
		}
	}
	if len(namespaces) > 0 && !resource.Namespaced {
		return []string{allNamespaces}
	}
	return distinct(namespaces)
}

func (k wantedKind) means(resource kube.Resource) bool {
	return k.ref.Means(resource.GroupVersion().String(), resource.Kind)
}

func distinct(namespaces []string) []string {
	if slices.Contains(namespaces, allNamespaces) {
		return []string{allNamespaces}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
