package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

// KeepsNamespace says whether a manifest's namespace is honoured even if the scenario does not list it.
func KeepsNamespace(namespace string) bool { return strings.HasPrefix(namespace, "kube-") }

// IsOwnNamespace says whether a namespace, as it was written, is the run's own.
func IsOwnNamespace(namespace string) bool { return namespace == "" || namespace == "((namespace))" }

// KeptNamespaces lists those that the run creates besides its own: the listed ones, and those that an
// application's folder, kustomization or chart names.
func (s *Scenario) KeptNamespaces() []string {
	kept := slices.Clone(s.Namespaces)
	for _, step := range s.AllSteps() {
		for _, m := range step.Manifests {
			if step.AsWritten && !m.Ref().ClusterWide() {
				kept = append(kept, m.Namespace)
			}
		}
		if step.Helm != nil {
			kept = append(kept, step.Helm.Namespace)
		}
	}
	slices.Sort(kept)
	return slices.DeleteFunc(slices.Compact(kept), func(name string) bool {
		return IsOwnNamespace(name) || HasVariable(name)
	})
}

// OwnNamespace is the namespace that a run must have as its own, or is empty if any will do. That is so where
// `kubectl apply` would put objects together that name `default` and that name none, and where a manifest that
// lands in the run's own namespace is referred to by the one that it was written for.
func (s *Scenario) OwnNamespace() string { return s.own }

func (s *Scenario) findOwnNamespace() string {
	var landing []string // the namespaces, as kubectl would have them, of what lands in the run's own
	inDefault := false
	for _, m := range s.Manifests() {
		switch {
		case m.Ref().ClusterWide() || m.Kind == "CustomResourceDefinition":
		case m.Home != "":
			inDefault = inDefault || m.Home == "default" && !slices.Contains(s.Namespaces, "default")
		case m.Namespace == "((namespace))":
			return "" // its author knows of the run's own
		case !slices.Contains(landing, cmp.Or(m.Namespace, "default")):
			landing = append(landing, cmp.Or(m.Namespace, "default"))
		}
	}
	if inDefault && slices.Contains(landing, "default") {
		return "default"
	}
	for _, namespace := range landing {
		if len(validation.IsDNS1123Label(namespace)) == 0 && !slices.Contains(s.KeptNamespaces(), namespace) &&
			s.refersTo(namespace) {
			return namespace
		}
	}
	return ""
}

// refersTo says whether a manifest or a command names a Service, an account or a claim by that namespace, which lands
// in the run's own.
func (s *Scenario) refersTo(namespace string) (found bool) {
	own := map[string]bool{"default": true} // the account that each namespace has
	for _, m := range s.Manifests() {
		if m.Home == "" && !m.Ref().ClusterWide() {
			own[m.Name] = true
		}
	}
	qualified := regexp.MustCompile(
		`([a-z0-9-]+)\.` + namespace + `(?:\.svc|[^\w.-]|$)|serviceaccount:` + namespace + `:([a-z0-9-]+)`)
	inText := func(text string) {
		for _, match := range qualified.FindAllStringSubmatch(text, -1) {
			found = found || own[match[1]+match[2]]
		}
	}
	for _, step := range s.AllSteps() {
		inText(oneLine(step.Kubectl...))
		if step.Exec != nil {
			inText(oneLine(step.Exec.Command...))
		}
		for _, m := range step.Manifests {
			EachValue(m.Body.node, func(node *yaml.Node) {
				if strings.Contains(node.Value, namespace) {
					inText(node.Value)
				}
				isReference := node != Child(m.Body.node, "metadata") && Child(node, "namespace").Value == namespace
				found = found || isReference && own[Child(node, "name").Value]
			})
		}
	}
	return found
}

// placeManifests says where each manifest lands. kubectl decides that by itself.
func (s *Scenario) placeManifests() {
	kept := s.KeptNamespaces()
	for _, step := range s.AllSteps() {
		for i, m := range step.Manifests {
			if step.Kubectl == nil && (KeepsNamespace(m.Namespace) || slices.Contains(kept, m.Namespace)) {
				step.Manifests[i].Home = m.Namespace
			}
		}
	}
	if s.own = s.findOwnNamespace(); s.own == "" && s.HasCommand() {
		s.own = "default" // as on kind
	}
}

// Moved says whether the manifest names a namespace, and lands in the run's own all the same.
func (m Manifest) Moved() bool {
	return !IsOwnNamespace(m.Namespace) && m.Home == "" && !m.Ref().ClusterWide()
}

// Notes says where a run does not do just what the files say.
func (s *Scenario) Notes() (notes []string) {
	var moved []string
	for _, m := range s.Manifests() {
		if m.Moved() && m.Namespace != s.own && !slices.Contains(moved, m.Namespace) {
			moved = append(moved, m.Namespace)
		}
	}
	if list := strings.Join(moved, ", "); list != "" {
		notes = append(notes, fmt.Sprintf(
			"the objects of namespace %s go into the run's own; to keep them there, add `namespaces: [%[1]s]`", list))
	}
	for _, step := range s.AllSteps() {
		if failure := step.Preview.Failure; failure != "" && step.Helm.Chart != "" {
			notes = append(notes,
				fmt.Sprintf("with no cluster, %s does not render: %s", step.Helm.Chart, oneLine(failure)))
		}
		if len(step.HooksLeftOut) > 0 && !step.Delivery().DryRun {
			note := fmt.Sprintf("%s does not run these hooks: %s", step, strings.Join(step.HooksLeftOut, ", "))
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	for _, image := range s.FoundImages() {
		if stored := StoredImage(image.Name); stored != image.Name {
			notes = append(notes,
				fmt.Sprintf("pods get %s as %s, since a node's store changes an image's digest", image.Name, stored))
		}
	}
	return notes
}
