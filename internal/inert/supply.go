package inert

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/relapse-project/relapse/internal/scenario"
)

// supply is what a scenario or an application brings that may be a controller. One that is there and does not do
// its job is a bug like any other.
type supply struct {
	kinds []string
	// writable has the resources that its roles may write. With admin, something may write them all.
	writable []string
	admin    bool
	// anything is set if something of its own may call the API at all.
	anything bool
	// patched has the objects whose status its steps write.
	patched          []scenario.Ref
	flags            map[string][]string
	enforcesPolicies bool
	addons           []string
	// lacksDeviceClass is set if a claim names one that cannot have the add-on's devices.
	lacksDeviceClass bool
}

func supplyOf(manifests []scenario.Manifest) *supply {
	s := &supply{}
	for _, m := range manifests {
		s.kinds = append(s.kinds, m.Kind)
		if scenario.GroupOf(m.APIVersion) != rbacv1.GroupName {
			continue
		}
		var granted struct {
			Rules   []rbacv1.PolicyRule
			RoleRef rbacv1.RoleRef
		}
		body, _ := m.Body.JSON()           // checked on loading
		_ = json.Unmarshal(body, &granted) // the API server refuses one that does not fit
		s.anything = s.anything || strings.HasSuffix(m.Kind, "Binding")
		s.admin = s.admin || granted.RoleRef.Name == "cluster-admin"
		s.writable = append(s.writable, builtInRoles[granted.RoleRef.Name])
		for _, rule := range granted.Rules {
			s.grant(rule)
		}
	}
	return s
}

// builtInRoles has what the roles that Kubernetes has for such controllers may write.
var builtInRoles = map[string]string{
	"system:kube-scheduler":                "pods/binding",
	"system:persistent-volume-provisioner": "persistentvolumes",
}

func (s *supply) grant(rule rbacv1.PolicyRule) {
	isWrite := func(verb string) bool { return slices.Contains([]string{"*", "create", "update", "patch"}, verb) }
	if !slices.ContainsFunc(rule.Verbs, isWrite) {
		return
	}
	s.writable = append(s.writable, rule.Resources...)
	// An operator has every right in its own group, which says nothing of the others.
	isShared := func(group string) bool { return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") }
	s.admin = s.admin || slices.Contains(rule.Resources, "*") && slices.ContainsFunc(rule.APIGroups, isShared)
}

func scenarioSupply(of *scenario.Scenario) *supply {
	s, makings := supplyOf(of.Manifests()), of.Makings()
	s.anything, s.flags = makings.Anything, of.Cluster.Flags.ByComponent()
	s.addons, s.lacksDeviceClass = of.Cluster.Addons, lacksDeviceClass(of.Manifests())
	s.enforcesPolicies = of.Cluster.NetworkPolicies != nil && !*of.Cluster.NetworkPolicies
	s.admin = s.admin || makings.Says("--subresource") || makings.Says("/status") || makings.Words["cluster-admin"] ||
		slices.ContainsFunc(of.Sidecars, func(side scenario.Sidecar) bool { return side.APIAccess })
	for _, step := range of.AllSteps() {
		s.admin = s.admin || step.Acts() && step.Kubectl.Has("--subresource", "--raw")
		// A custom resource may have its status as a plain field.
		if step.Patch != nil && (step.Patch.Subresource == "status" || !step.Patch.Subject().Ref.BuiltIn()) {
			s.patched = append(s.patched, step.Patch.Subject().Ref)
		}
	}
	for _, m := range of.Manifests() {
		if !m.Ref().BuiltIn() && objectOf(m).hasStatus {
			s.patched = append(s.patched, m.Ref())
		}
	}
	return s
}

func lacksDeviceClass(manifests []scenario.Manifest) (lacks bool) {
	for _, m := range manifests {
		scenario.EachValue(m.Body.Node(), func(node *yaml.Node) {
			class := scenario.Child(node, "deviceClassName").Value
			defines := func(other scenario.Manifest) bool {
				return other.Kind == "DeviceClass" && other.Name == class && !picksAnotherDriver(other)
			}
			lacks = lacks || class != "" && class != scenario.DeviceClass && !slices.ContainsFunc(manifests, defines)
		})
	}
	return lacks
}

func picksAnotherDriver(class scenario.Manifest) bool {
	body, _ := class.Body.JSON() // checked on loading
	return bytes.Contains(body, []byte("device.driver")) && !bytes.Contains(body, []byte(scenario.DeviceClass))
}

// writesStatusOf says whether the scenario plays the controller's part itself.
func (s *supply) writesStatusOf(o *object) bool {
	return slices.ContainsFunc(s.patched, o.is)
}

func has(kinds ...string) func(*supply) bool {
	return func(s *supply) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(s.kinds, kind) })
	}
}

func addon(name string) func(*supply) bool {
	return func(s *supply) bool { return slices.Contains(s.addons, name) }
}

func writes(resource string) func(*supply) bool {
	return func(s *supply) bool { return s.admin || slices.Contains(s.writable, resource) }
}

func flags(component, text string) func(*supply) bool {
	return func(s *supply) bool { return strings.Contains(strings.Join(s.flags[component], " "), text) }
}

func either(ways ...func(*supply) bool) func(*supply) bool {
	return func(s *supply) bool {
		return slices.ContainsFunc(ways, func(brought func(*supply) bool) bool { return brought(s) })
	}
}
