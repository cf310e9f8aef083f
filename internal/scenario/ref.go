package scenario

import (
	"path"
	"slices"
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

var clusterKinds = strings.Fields(`apiservice certificatesigningrequest clusterrole clusterrolebinding csidriver csinode
	customresourcedefinition deviceclass flowschema ingressclass ipaddress mutatingwebhookconfiguration namespace node
	persistentvolume podsecuritypolicy priorityclass prioritylevelconfiguration resourceslice runtimeclass servicecidr
	storageclass validatingadmissionpolicy validatingadmissionpolicybinding validatingwebhookconfiguration
	volumeattachment volumeattributesclass`)

var namespacedKinds = strings.Fields(`configmap controllerrevision cronjob csistoragecapacity daemonset deployment endpoints
	endpointslice event horizontalpodautoscaler ingress job lease limitrange networkpolicy persistentvolumeclaim pod
	poddisruptionbudget podtemplate replicaset replicationcontroller resourceclaim resourceclaimtemplate resourcequota
	role rolebinding secret service serviceaccount statefulset`)

// ParseRef splits a reference.
func ParseRef(text string) Ref {
	kind, name, _ := strings.Cut(text, "/")
	kind, group, _ := strings.Cut(strings.ToLower(kind), ".")
	if long, ok := shortNames[kind]; ok {
		kind = long
	}
	return Ref{Kind: kind, Group: group, Name: name}
}

// IsKind says whether the reference is to a kind, such as NetworkPolicy, in the singular or plural.
func (r Ref) IsKind(kind string) bool {
	if len(r.Kind) < len(kind) || kind == "" {
		return false
	}
	kind = strings.ToLower(kind)
	return r.Kind == kind || r.Kind == kind+"s" || r.Kind == kind+"es" || r.Kind == strings.TrimSuffix(kind, "y")+"ies"
}

// Matches says whether the reference covers that object. An empty one covers all.
func (r Ref) Matches(kind, name string) bool {
	return (r.Kind == "" || r.IsKind(kind)) && MatchName(r.Name, name)
}

// MatchName matches a name against a pattern with *. An empty pattern matches all.
func MatchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return pattern == "" || matched
}

// ClusterWide says whether the kind is a built-in one that has no namespace.
func (r Ref) ClusterWide() bool { return slices.ContainsFunc(clusterKinds, r.IsKind) }

// custom says whether the group can be that of a custom resource, which has a dot.
func (r Ref) custom() bool { return strings.Contains(r.Group, ".") }

func (r Ref) builtIn() bool { return r.ClusterWide() || slices.ContainsFunc(namespacedKinds, r.IsKind) }
