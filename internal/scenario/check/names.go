package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/scenario"
)

// A mistyped name never matches, and so would satisfy an absence. These checks refuse what cannot be there.

// inertKinds make no pod, nor give anything the right to.
var inertKinds = strings.Fields("ConfigMap Secret Service PersistentVolume PersistentVolumeClaim PodDisruptionBudget")

var (
	podOwners  = strings.Fields("CronJob DaemonSet Deployment Job ReplicaSet ReplicationController StatefulSet")
	staticPods = strings.Fields("etcd kube-apiserver kube-controller-manager kube-scheduler")
)

// staticPodOf returns the control plane's pod that a component's name means, or nothing.
func staticPodOf(component string) string {
	for _, pod := range staticPods {
		if pod == component || pod == "kube-"+component {
			return pod
		}
	}
	return ""
}

// inventory is what the cases of a scenario make.
type inventory struct {
	manifests []scenario.Manifest
	// pods has the pods that are written as manifests, by name.
	pods map[string]scenario.Manifest
	// opaque is set if a step or a side container could make objects that no manifest shows.
	opaque bool
	// controlled is set if a manifest could lead to more pods.
	controlled bool
	// namespaces are those that the run creates besides its own.
	namespaces []string
}

func inventoryOf(variants []*scenario.Scenario) inventory {
	made := inventory{pods: map[string]scenario.Manifest{}}
	for _, s := range variants {
		made.manifests = append(made.manifests, s.Manifests()...)
		made.namespaces = append(made.namespaces, s.KeptNamespaces()...)
		made.opaque = made.opaque || slices.ContainsFunc(s.AllSteps(), scenario.Step.Opaque) ||
			slices.ContainsFunc(s.Sidecars, func(side scenario.Sidecar) bool { return side.APIAccess })
	}
	for _, m := range made.manifests {
		if m.Kind == "Pod" && m.Name != "" && !scenario.HasVariable(m.Name) {
			made.pods[m.Name] = m
		} else if !slices.Contains(inertKinds, m.Kind) {
			made.controlled = true
		}
	}
	return made
}

// Names refuses an object that no case can have.
func Names(p Problems, variants []*scenario.Scenario) {
	made := inventoryOf(variants)
	for _, s := range variants {
		for _, step := range s.AllSteps() {
			for _, subject := range step.Subjects() {
				if step.Fault != nil && made.meansTheComponent(subject) {
					p.Addf(step.Line, "the scenario has no DaemonSet kube-proxy; name the component, like "+
						"`kill: kube-proxy`, `stop: kube-proxy` or `api: {client: kube-proxy}`")
				} else {
					made.check(p, step.Line, subject)
				}
			}
		}
		for _, o := range s.Observations() {
			made.check(p, o.Line, o.Need().Subject)
		}
	}
}

// meansTheComponent says whether s looks for the cluster's kube-proxy among the scenario's workloads. A command could
// make a DaemonSet of that name, but that is far less likely than this mistake.
func (made inventory) meansTheComponent(s scenario.Subject) bool {
	mayBeIt := func(m scenario.Manifest) bool {
		return m.Kind == "DaemonSet" && (m.Name == scenario.KubeProxy || scenario.HasVariable(m.Name))
	}
	return s.Owner.IsKind("DaemonSet") && s.Owner.Name == scenario.KubeProxy && scenario.IsOwnNamespace(s.Namespace) &&
		!slices.ContainsFunc(made.manifests, mayBeIt)
}

func (made inventory) check(p Problems, line int, s scenario.Subject) {
	if !scenario.IsOwnNamespace(s.Namespace) {
		made.checkNamespace(p, line, s)
		return
	}
	if elsewhere := made.elsewhere(cmp.Or(s.Owner, s.Ref)); elsewhere != "" {
		p.Addf(line, "%s is made in the namespace %s; add `namespace: %[2]s`", s, elsewhere)
		return
	}
	staysEmpty := !made.opaque && !slices.ContainsFunc(made.manifests,
		func(m scenario.Manifest) bool { return m.Home == "" && !m.Ref().ClusterWide() })
	if staysEmpty && len(made.namespaces) > 0 && s.Ref.BuiltIn() && !s.Ref.ClusterWide() {
		p.Addf(line, "no manifest lands in the run's own namespace, so %s is not there; add one, like `namespace: %s`",
			s, made.namespaces[0])
		return
	}
	if s.Owner.Kind != "" {
		made.checkOwner(p, line, s.Owner)
		return
	}
	if !s.Ref.IsKind("Pod") || !s.Ref.BuiltIn() {
		return
	}
	name := s.Ref.Name
	if pod, written := made.pods[name]; written {
		checkContainer(p, line, pod, s.Container)
		return
	}
	owner := slices.IndexFunc(made.manifests,
		func(m scenario.Manifest) bool { return m.Name == name && slices.Contains(podOwners, m.Kind) })
	switch base, _, _ := strings.Cut(strings.TrimSuffix(name, "-"+protocol.ControlPlane), "*"); {
	case made.opaque, name == "":
	case owner >= 0:
		p.Addf(line, "%s is a %s, whose pods have longer names; write %[1]s-*", name, made.manifests[owner].Kind)
	case slices.Contains(staticPods, strings.TrimSuffix(base, "-")) && !made.has(base):
		p.Addf(line, "the pod %s is in kube-system; add `namespace: kube-system`", name)
	case !made.controlled && len(made.pods) > 0 && namesOne(s):
		p.Addf(line, "no manifest has a pod %q%s", name, scenario.SuggestKey(name, made.pods))
	}
}

// elsewhere is the namespace of the manifest that a reference names, if none of that name lands in the run's own.
func (made inventory) elsewhere(ref scenario.Ref) (namespace string) {
	for _, m := range made.manifests {
		if ref.Name == "" || m.Name != ref.Name || !ref.Means(m.APIVersion, m.Kind) || ref.ClusterWide() {
			continue
		}
		if m.Home == "" {
			return ""
		}
		namespace = m.Home
	}
	return namespace
}

func (made inventory) checkOwner(p Problems, line int, owner scenario.Ref) {
	var names []string
	for _, m := range made.manifests {
		// An operator, or a workload of another kind, could make it.
		if !m.Ref().BuiltIn() || m.Name == "" || scenario.HasVariable(m.Name) || m.Kind == "CronJob" ||
			owner.IsKind("ReplicaSet") {
			return
		}
		if owner.IsKind(m.Kind) {
			names = append(names, m.Name)
		}
	}
	if !made.opaque && !scenario.HasVariable(owner.Name) && !slices.Contains(names, owner.Name) {
		p.Addf(line, "no manifest has a %s %q%s", owner.Kind, owner.Name, scenario.Suggest(owner.Name, names))
	}
}

// has says whether a manifest could make a pod whose name starts so.
func (made inventory) has(prefix string) bool {
	return slices.ContainsFunc(made.manifests, func(m scenario.Manifest) bool {
		return strings.HasPrefix(m.Name, prefix) || strings.HasPrefix(prefix, m.Name) || !m.Ref().BuiltIn()
	})
}

// checkNamespace refuses a namespace that the manifests were moved out of, or that nothing makes.
func (made inventory) checkNamespace(p Problems, line int, s scenario.Subject) {
	if s.Ref.ClusterWide() || scenario.HasVariable(s.Namespace) || made.opaque {
		return
	}
	known := append([]string{"default", "kube-node-lease", "kube-public", "kube-system"}, made.namespaces...)
	mayMakeMore := false
	for _, m := range made.manifests {
		moved := m.Namespace == s.Namespace && m.Home == "" && !m.Ref().ClusterWide()
		if moved && !alsoInDefault(s, m) &&
			(scenario.MatchName(s.Ref.Name, m.Name) || strings.HasPrefix(s.Ref.Name, m.Name)) {
			p.Addf(line, "%s/%s is applied in the run's own namespace, not in %s; remove `namespace` from this line",
				strings.ToLower(m.Kind), m.Name, s.Namespace)
			return
		}
		if m.Kind == "Namespace" {
			known = append(known, m.Name)
		}
		mayMakeMore = mayMakeMore || m.Kind == "ClusterRoleBinding" ||
			m.Kind == "Namespace" && (m.Name == "" || scenario.HasVariable(m.Name))
	}
	if !mayMakeMore && !slices.Contains(known, s.Namespace) {
		p.Addf(line, "nothing in the scenario makes a namespace %q%s", s.Namespace,
			scenario.Suggest(s.Namespace, known))
	}
}

// alsoInDefault says whether s is about what every cluster has in default, and not about m or what m leads to.
func alsoInDefault(s scenario.Subject, m scenario.Manifest) bool {
	kinds := []string{"ConfigMap", "Endpoints", "EndpointSlice", "Service", "ServiceAccount"}
	return s.Namespace == "default" && slices.ContainsFunc(kinds, s.Ref.IsKind) && !s.Ref.IsKind(m.Kind) &&
		m.Kind != "Service"
}

func checkContainer(p Problems, line int, pod scenario.Manifest, name string) {
	if name == "" || scenario.HasVariable(name) {
		return
	}
	var names []string
	for _, key := range []string{"initContainers", "containers"} {
		for _, container := range scenario.Child(scenario.Child(pod.Body.Node(), "spec"), key).Content {
			names = append(names, scenario.Child(container, "name").Value)
		}
	}
	if !slices.Contains(names, name) {
		p.Addf(line, "pod %s has no container %q%s", pod.Name, name, scenario.Suggest(name, names))
	}
}

func namesOne(s scenario.Subject) bool {
	return s.Ref.Name != "" && !strings.ContainsAny(s.Ref.Name, "*?[(")
}
