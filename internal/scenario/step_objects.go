package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/types"
)

// Apply applies manifests.
type Apply struct {
	File           string `yaml:"file" required:"true" shorthand:"true" doc:"A file, or a folder of files, in the scenario's folder."`
	ServerSide     bool   `yaml:"serverSide" doc:"Uses server-side apply, even for an object that is new."`
	FieldManager   string `yaml:"fieldManager" doc:"With serverSide. Default: relapse."`
	ForceConflicts bool   `yaml:"forceConflicts" doc:"With serverSide: takes fields that another manager owns."`
	Verbatim       bool   `yaml:"verbatim" doc:"Leaves ((name)) in the manifests as it is."`
	Delivery
}

// Target is the objects that a step acts on.
type Target struct {
	Object    string `yaml:"object" required:"true" doc:"KIND/NAME, or KIND with a selector."`
	Selector  string `yaml:"selector" doc:"A label selector, such as app=web."`
	Namespace string `yaml:"namespace"`
}

// Patch patches objects.
type Patch struct {
	Target
	Subresource string     `yaml:"subresource" doc:"Such as status, scale, resize or ephemeralcontainers."`
	Merge       Document   `yaml:"merge" action:"true" doc:"A JSON merge patch."`
	JSON        []Document `yaml:"json" action:"true" doc:"A JSON patch: a list of operations."`
	Strategic   Document   `yaml:"strategic" action:"true" doc:"A strategic merge patch, which is kubectl's default."`
}

// Delete deletes objects.
type Delete struct {
	Target
	Wait        *bool  `yaml:"wait" doc:"Default: true."`
	GracePeriod *int64 `yaml:"gracePeriod" doc:"In seconds."`
	Propagation string `yaml:"propagation" enum:"Background,Foreground,Orphan" doc:"Default: Background."`
}

// Get reads objects.
type Get struct {
	Target
	Subresource string `yaml:"subresource" doc:"Such as scale."`
	CEL         string `yaml:"cel" doc:"An expression over self, whose value is the output. Default: the whole object."`
}

// Subject is the objects.
func (t Target) Subject() Subject {
	return Subject{Ref: ParseRef(t.Object), Namespace: t.Namespace, Selector: t.Selector}
}

func (t Target) String() string { return withSelector(t.Object, t.Selector) }

func (t Target) scope() scope { return scope{objects: []Subject{t.Subject()}} }

func withSelector(name, selector string) string {
	if selector == "" {
		return name
	}
	return strings.TrimSpace(name + " with " + selector)
}

// Body returns the patch as the API server takes it.
func (p Patch) Body() (types.PatchType, []byte, error) {
	switch {
	case p.Merge.node != nil:
		body, err := p.Merge.JSON()
		return types.MergePatchType, body, err
	case p.Strategic.node != nil:
		body, err := p.Strategic.JSON()
		return types.StrategicMergePatchType, body, err
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, operation := range p.JSON {
		list.Content = append(list.Content, operation.node)
	}
	body, err := Document{node: list}.JSON()
	return types.JSONPatchType, body, err
}

func describePatch(s Step) string {
	if s.Patch.Subresource != "" {
		return fmt.Sprintf("patch the %s of %s", s.Patch.Subresource, s.Patch.Target)
	}
	return "patch " + s.Patch.String()
}

func (v validator) checkApply(s Step, _ []Step) {
	if a := s.Apply; !a.ServerSide && (a.FieldManager != "" || a.ForceConflicts) {
		v.addf(s.of("apply"), "fieldManager and forceConflicts go with `serverSide: true`; add that")
	}
	for _, m := range s.Manifests {
		if s.Apply.ServerSide && m.Name == "" {
			problems{file: m.File, list: v.list}.addf(m.Line, "server-side apply needs metadata.name, not generateName")
		}
	}
}

func (v validator) checkObjects(s Step, t Target) {
	line := s.of(s.Action())
	if s.keys[s.Action()+".selector"] != 0 && t.Selector == "" {
		v.addf(line, "selector is empty, which would select everything; give it a value, or remove the key")
	}
	v.checkRef(line, t.Object, t.Selector == "")
	if t.Selector != "" && ParseRef(t.Object).Name != "" {
		v.addf(line, "a selector goes with a kind alone; write `object: %s`", ParseRef(t.Object).KindName())
	}
}

// subresources are those that can be read and patched. The others, such as eviction, take `kubectl create --raw`.
var subresources = []string{"status", "scale", "resize", "ephemeralcontainers", "approval"}

// checkSubresource refuses a mistyped name, which the API server would reject as if that were the bug.
func (v validator) checkSubresource(s Step, name string) {
	if name != "" && !slices.Contains(subresources, name) && !HasVariable(name) {
		v.addf(s.of(s.Action()+".subresource"), "there is no subresource %q%s", name, Suggest(name, subresources))
	}
}

var jsonPatchOps = []string{"add", "remove", "replace", "move", "copy", "test"}

func (v validator) checkPatch(s Step, _ []Step) {
	v.checkObjects(s, s.Patch.Target)
	v.checkSubresource(s, s.Patch.Subresource)
	for _, operation := range s.Patch.JSON {
		node := cmp.Or(operation.node, &yaml.Node{Line: s.of("patch.json")})
		op, path := Child(node, "op").Value, Child(node, "path")
		switch {
		case op == "" || path.Line == 0:
			v.addf(node.Line, "an operation needs op and path, like {op: remove, path: /spec/replicas}")
		case !slices.Contains(jsonPatchOps, op) && !HasVariable(op):
			v.addf(node.Line, "op cannot be %q%s", op, Suggest(op, jsonPatchOps))
		case path.Value != "" && !strings.HasPrefix(path.Value, "/") && !HasVariable(path.Value):
			v.addf(path.Line, "%q is not a path; write it with slashes, like /spec/replicas", path.Value)
		}
	}
	if s.Patch.Strategic.node != nil && !ParseRef(s.Patch.Object).BuiltIn() && !s.AllowFailure {
		v.addf(s.of("patch.strategic"), "a custom resource takes no strategic patch; use merge or json")
	}
}

func (v validator) checkGet(s Step, _ []Step) {
	v.checkObjects(s, s.Get.Target)
	v.checkSubresource(s, s.Get.Subresource)
	if s.Get.CEL == "" {
		return
	}
	value, err := compileOnce(withPlaceholders(s.Get.CEL), objectValue)
	if err != nil {
		v.addf(s.of("get.cel"), "cel is not a valid expression over self: %v", err)
	} else if s.Get.Subresource != "scale" {
		v.checkFields(s.of("get.cel"), ParseRef(s.Get.Object), value.tree)
	}
}
