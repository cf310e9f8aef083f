package scenario

import (
	"path"
	"regexp"
	"strings"
)

// Ref is KIND or KIND/NAME, with the kind in any form that kubectl takes.
type Ref struct {
	// Kind is in lower case, with a short name spelled out. Group is what followed its first dot.
	Kind, Group, Name string
}

var shortNames = map[string]string{
	"cj": "cronjob", "cm": "configmap", "crd": "customresourcedefinition", "csr": "certificatesigningrequest",
	"deploy": "deployment", "ds": "daemonset", "ep": "endpoints", "ev": "event", "hpa": "horizontalpodautoscaler",
	"ing": "ingress", "limits": "limitrange", "netpol": "networkpolicy", "no": "node", "ns": "namespace",
	"pc": "priorityclass", "pdb": "poddisruptionbudget", "po": "pod", "pv": "persistentvolume",
	"pvc": "persistentvolumeclaim", "quota": "resourcequota", "rc": "replicationcontroller", "rs": "replicaset",
	"sa": "serviceaccount", "sc": "storageclass", "sts": "statefulset", "svc": "service",
}

// builtInKind is a kind that Kubernetes itself serves.
type builtInKind struct {
	kind, group string
	clusterWide bool
}

var builtInKinds = func() (all []builtInKind) {
	for _, row := range []struct{ group, namespaced, clusterWide string }{
		{"", `configmap endpoints event limitrange persistentvolumeclaim pod podtemplate replicationcontroller
			resourcequota secret service serviceaccount`, "namespace node persistentvolume"},
		{"admissionregistration.k8s.io", "", `mutatingwebhookconfiguration validatingadmissionpolicy
			validatingadmissionpolicybinding validatingwebhookconfiguration`},
		{"apiextensions.k8s.io", "", "customresourcedefinition"},
		{"apiregistration.k8s.io", "", "apiservice"},
		{"apps", "controllerrevision daemonset deployment replicaset statefulset", ""},
		{"autoscaling", "horizontalpodautoscaler", ""},
		{"batch", "cronjob job", ""},
		{"certificates.k8s.io", "", "certificatesigningrequest"},
		{"coordination.k8s.io", "lease", ""},
		{"discovery.k8s.io", "endpointslice", ""},
		{"flowcontrol.apiserver.k8s.io", "", "flowschema prioritylevelconfiguration"},
		{"networking.k8s.io", "ingress networkpolicy", "ingressclass ipaddress servicecidr"},
		{"node.k8s.io", "", "runtimeclass"},
		{"policy", "poddisruptionbudget", "podsecuritypolicy"},
		{"rbac.authorization.k8s.io", "role rolebinding", "clusterrole clusterrolebinding"},
		{"resource.k8s.io", "resourceclaim resourceclaimtemplate", "deviceclass resourceslice"},
		{"scheduling.k8s.io", "", "priorityclass"},
		{"storage.k8s.io", "csistoragecapacity",
			"csidriver csinode storageclass volumeattachment volumeattributesclass"},
	} {
		for kind := range strings.FieldsSeq(row.namespaced) {
			all = append(all, builtInKind{kind, row.group, false})
		}
		for kind := range strings.FieldsSeq(row.clusterWide) {
			all = append(all, builtInKind{kind, row.group, true})
		}
	}
	return all
}()

// ParseRef splits a reference.
func ParseRef(text string) Ref {
	kind, name, _ := strings.Cut(text, "/")
	kind, group, _ := strings.Cut(strings.ToLower(kind), ".")
	if long, ok := shortNames[kind]; ok {
		kind = long
	}
	// kubectl also takes a version, as in deployments.v1.apps. A custom group may itself start with v1.
	if plain := (Ref{kind, leadingVersion.ReplaceAllString(group, ""), name}); plain.Group != group && plain.BuiltIn() {
		return plain
	}
	return Ref{Kind: kind, Group: group, Name: name}
}

var leadingVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`)

// GroupOf returns the group of an apiVersion. That of v1 is empty.
func GroupOf(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}

// KindName is the kind as it was written, with its group.
func (r Ref) KindName() string { return strings.TrimSuffix(r.Kind+"."+r.Group, ".") }

// IsKind says whether the reference is to a kind, such as NetworkPolicy, in the singular or plural.
func (r Ref) IsKind(kind string) bool {
	// Judging asks this several times for each entry, so it makes no new strings.
	spells := func(stem, ending string) bool {
		rest, found := strings.CutSuffix(r.Kind, ending)
		return found && strings.EqualFold(rest, stem)
	}
	if extra := len(r.Kind) - len(kind); extra < 0 || extra > len("ies") || kind == "" {
		return false
	}
	return spells(kind, "") || spells(kind, "s") || spells(kind, "es") ||
		strings.HasSuffix(r.Kind, "ies") && spells(strings.TrimSuffix(strings.ToLower(kind), "y"), "ies")
}

// builtIn finds the built-in kind that the reference means. As with kubectl, a name with no group
// means that one, whatever custom kinds share the name.
func (r Ref) builtIn() (builtInKind, bool) {
	for _, known := range builtInKinds {
		if r.IsKind(known.kind) && strings.HasPrefix(known.group, r.Group) {
			return known, true
		}
	}
	return builtInKind{}, false
}

// BuiltIn says whether the kind is one that Kubernetes itself serves.
func (r Ref) BuiltIn() bool {
	_, found := r.builtIn()
	return found
}

// ClusterWide says whether the kind is a built-in one that has no namespace.
func (r Ref) ClusterWide() bool {
	known, _ := r.builtIn()
	return known.clusterWide
}

// InGroup says whether the reference can mean a kind of that API group. A group may be shortened, as with kubectl.
func (r Ref) InGroup(group string) bool {
	if known, found := r.builtIn(); found {
		return group == known.group
	}
	return strings.HasPrefix(group, r.Group)
}

// Means says whether the reference can mean that kind of that apiVersion. An empty apiVersion is not known.
func (r Ref) Means(apiVersion, kind string) bool {
	return r.IsKind(kind) && (apiVersion == "" || r.InGroup(GroupOf(apiVersion)))
}

// MatchName matches a name against a pattern with *. An empty pattern matches all.
func MatchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return pattern == "" || matched
}

// BuiltInKinds lists the kinds that Kubernetes itself serves, in lower case.
func BuiltInKinds() []string {
	var kinds []string
	for _, builtIn := range builtInKinds {
		kinds = append(kinds, builtIn.kind)
	}
	return kinds
}

// nameOf takes NAME or KIND/NAME.
func nameOf(text, kind string) string {
	if ref := ParseRef(text); ref.IsKind(kind) && ref.Name != "" {
		return ref.Name
	}
	return text
}
