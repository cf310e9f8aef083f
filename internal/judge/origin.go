package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/relapse-project/relapse/internal/scenario"
)

// origin is how far a scenario accounts for a subject that has never existed.
type origin int

const (
	unmade origin = iota
	// possible is what a program of the scenario, such as an operator, may make.
	possible
	// derived is what one of Kubernetes' controllers makes of a written object.
	derived
	written
)

var workloads = strings.Fields("CronJob DaemonSet Deployment Job ReplicaSet ReplicationController StatefulSet")

// controllerOf lists, for the kinds that Kubernetes' controllers make, the kinds that they make them of.
var controllerOf = map[string][]string{
	"Pod": workloads, "ReplicaSet": {"Deployment"}, "Job": {"CronJob"},
	"ControllerRevision": {"DaemonSet", "StatefulSet"},
	"Endpoints":          {"Service"}, "EndpointSlice": {"Service", "Endpoints"}, "IPAddress": {"Service"},
	"Secret":                {"ServiceAccount"},
	"PersistentVolumeClaim": append([]string{"Pod"}, workloads...),
	"ResourceClaim":         append([]string{"Pod"}, workloads...),
	"PersistentVolume":      {"PersistentVolumeClaim", "StatefulSet"},
	"VolumeAttachment":      {"PersistentVolume", "PersistentVolumeClaim", "StatefulSet"},
	"ServiceAccount":        {"Namespace"}, "ConfigMap": {"Namespace"},
}

// controllerLabel matches the keys that those controllers add.
var controllerLabel = regexp.MustCompile(
	`^((batch|apps|statefulset|endpointslice|service|endpoints)\.)?kubernetes\.io/|` +
		`^(job-name|controller-uid|controller-revision-hash|pod-template-(hash|generation))$`)

// wanted is a subject, as the things that an object must have to be part of it.
type wanted struct {
	ref       scenario.Ref
	namespace string
	// labels leaves out what a selector excludes, which is a condition and not a name.
	labels labels.Requirements
}

func (r *runState) wanted(s scenario.Subject, selector labels.Selector) wanted {
	return wanted{ref: s.Ref, namespace: cmp.Or(s.Namespace, r.namespace), labels: identifying(selector)}
}

func identifying(selector labels.Selector) labels.Requirements {
	all, _ := selector.Requirements()
	return slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool {
		return slices.Contains([]selection.Operator{selection.NotEquals, selection.NotIn, selection.DoesNotExist},
			r.Operator())
	})
}

// eitherMatches compares two names, either of which may have a *.
func eitherMatches(a, b string) bool { return scenario.MatchName(a, b) || scenario.MatchName(b, a) }

func satisfies(set map[string]string, r labels.Requirement) bool {
	return r.Matches(labels.Set(set)) || strings.Contains(set[r.Key()], "*")
}

func (w wanted) near(shape scenario.Shape) bool {
	return w.ref.ClusterWide() || shape.Namespace == "" || eitherMatches(shape.Namespace, w.namespace)
}

func (w wanted) isKindOf(shape scenario.Shape) bool {
	return w.ref.IsKind(shape.Ref.Kind) && w.ref.InGroup(shape.Ref.Group)
}

// from says how a subject would come of one object. words are those of the scenario's commands and patches.
func (w wanted) from(shape scenario.Shape, words map[string]bool) origin {
	labelled := func(set map[string]string, byController bool) bool {
		return !slices.ContainsFunc(w.labels, func(r labels.Requirement) bool {
			values := r.ValuesUnsorted()
			said := words[r.Key()[strings.LastIndex(r.Key(), "/")+1:]] && (len(values) == 0 || words[values[0]])
			added := byController && controllerLabel.MatchString(r.Key()) &&
				(!strings.HasSuffix(r.Key(), "name") || len(values) == 0 ||
					strings.HasPrefix(values[0], strings.TrimSuffix(shape.Ref.Name, "*")))
			return !satisfies(set, r) && !said && !added
		})
	}
	if !w.near(shape) {
		return unmade
	}
	if w.isKindOf(shape) && eitherMatches(w.ref.Name, shape.Ref.Name) && labelled(shape.Labels, false) {
		return written
	}
	for kind, controllers := range controllerOf {
		if w.ref.IsKind(kind) && w.ref.BuiltIn() && shape.Ref.BuiltIn() &&
			slices.ContainsFunc(controllers, shape.Ref.IsKind) &&
			w.namedAfter(kind, shape.Ref.Name) && (labelled(shape.Template, true) ||
			kind != "Pod" && labelled(shape.Labels, true)) {
			return derived
		}
	}
	return unmade
}

var ordinals = regexp.MustCompile(`^[\d-]+\*?$`)

// namedAfter says whether the subject's name is one that a controller gives to what it makes of the named object.
func (w wanted) namedAfter(kind, name string) bool {
	switch kind {
	case "PersistentVolume", "VolumeAttachment", "IPAddress":
		return !strings.ContainsFunc(w.ref.Name, func(r rune) bool { return r != '*' }) ||
			strings.HasPrefix(w.ref.Name, "pvc-")
	case "ServiceAccount", "ConfigMap":
		return w.ref.Name == "default" || w.ref.Name == "kube-root-ca.crt"
	case "PersistentVolumeClaim", "ResourceClaim":
		if strings.Contains(w.ref.Name, name) {
			return true
		}
	case "Endpoints":
		return eitherMatches(w.ref.Name, name)
	}
	rest, prefixed := strings.CutPrefix(w.ref.Name, name+"-")
	return prefixed && ordinals.MatchString(rest) || eitherMatches(w.ref.Name, name+"-0") ||
		eitherMatches(w.ref.Name, name+"-x-x")
}

// fromWords says whether a command names the subject, as `kubectl run web` does.
func (w wanted) fromWords(words map[string]bool) origin {
	found := unmade
	for word := range words {
		named := w.ref.Name != "" && !strings.Contains(word, "*") && scenario.MatchName(w.ref.Name, word) ||
			strings.Trim(word, "*") != "" && scenario.MatchName(word, w.ref.Name)
		switch {
		case named && len(w.labels) == 0:
			return written
		case w.ref.Name != "" && !w.namedAfter("", word):
		case !slices.ContainsFunc(w.labels, func(r labels.Requirement) bool {
			return !slices.ContainsFunc(append(r.ValuesUnsorted(), r.Key()),
				func(text string) bool { return words[text] }) ||
				len(r.ValuesUnsorted()) > 0 && !words[r.ValuesUnsorted()[0]]
		}):
			found = derived
		}
	}
	return found
}

// slipFor names what the subject is likely to be a slip of the pen for, if that is this object or its pods.
func (w wanted) slipFor(shape scenario.Shape) string {
	name := shape.Ref.Kind + "/" + shape.Ref.Name
	sameKind, isWorkload := w.isKindOf(shape), slices.ContainsFunc(workloads, shape.Ref.IsKind)
	if !w.near(shape) {
		if w.namespace = shape.Namespace; (w.ref.Name != "" || len(w.labels) > 0) && w.from(shape, nil) >= derived {
			return name + " in the namespace " + shape.Namespace
		}
		return ""
	}
	stem := strings.TrimRight(w.ref.Name, "-*0123456789")
	switch {
	case sameKind && mistyped(w.ref.Name, shape.Ref.Name):
		return name
	case isWorkload && !sameKind && w.ref.Name == shape.Ref.Name &&
		slices.ContainsFunc(append([]string{"Pod"}, workloads...), w.ref.IsKind):
		return name
	case (sameKind || isWorkload && w.ref.IsKind("Pod")) && stem != w.ref.Name &&
		mistyped(stem, strings.TrimRight(shape.Ref.Name, "-0123456789")):
		return name
	}
	set := shape.Labels
	if isWorkload && w.ref.IsKind("Pod") {
		set = shape.Template
	} else if !sameKind {
		return ""
	}
	var slip string
	for _, r := range w.labels {
		for key, value := range set {
			if !satisfies(set, r) && slices.ContainsFunc(r.ValuesUnsorted(), func(want string) bool {
				return key == r.Key() && mistyped(want, value) ||
					key != r.Key() && want == value && len(want) > 2 && want != "true"
			}) {
				slip = max(slip, fmt.Sprintf("%s=%s, which %s has", key, value, name))
			}
		}
	}
	return slip
}

// originOf goes by the scenario's files and by what was recorded. slip is what the line may have meant instead.
func (r *runState) originOf(w wanted) (found origin, slip string) {
	makes := r.makes()
	weigh := func(shape scenario.Shape) {
		if found = max(found, w.from(shape, makes.Words)); slip == "" {
			slip = w.slipFor(shape)
		}
	}
	for _, shape := range makes.Shapes {
		if !shape.Ref.ClusterWide() {
			shape.Namespace = cmp.Or(shape.Namespace, r.namespace)
		}
		weigh(shape)
	}
	for _, o := range r.world.all {
		weigh(o.shape())
	}
	if found = max(found, w.fromWords(makes.Words)); found > possible {
		return found, ""
	}
	// Kubernetes makes more in its own namespaces than any table here lists.
	if slip == "" && (makes.Anything || scenario.KeepsNamespace(w.namespace) || w.ref.IsKind("Event") ||
		w.ref.IsKind("Lease")) {
		return possible, ""
	}
	return unmade, slip
}
