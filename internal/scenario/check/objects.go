package check

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkApply(s scenario.Step, _ []scenario.Step) {
	if a := s.Apply; !a.ServerSide && (a.FieldManager != "" || a.ForceConflicts) {
		v.Addf(s.LineOf("apply"), "fieldManager and forceConflicts go with `serverSide: true`; add that")
	}
	for _, m := range s.Manifests {
		if s.Apply.ServerSide && m.Name == "" {
			v.In(m.File).Addf(m.Line, "server-side apply needs metadata.name, not generateName")
		}
	}
}

func (v validator) checkDelete(s scenario.Step, _ []scenario.Step) {
	v.checkObjects(s, s.Delete.Target)
}

func (v validator) checkObjects(s scenario.Step, t scenario.Target) {
	line := s.LineOf(s.Action())
	if s.Keys[s.Action()+".selector"] != 0 && t.Selector == "" {
		v.Addf(line, "selector is empty, which would select everything; give it a value, or remove the key")
	}
	v.checkRef(line, t.Object, t.Selector == "")
	if t.Selector != "" && scenario.ParseRef(t.Object).Name != "" {
		v.Addf(line, "a selector goes with a kind alone; write `object: %s`", scenario.ParseRef(t.Object).KindName())
	}
}

// subresources are those that can be read and patched. The others, such as eviction, take `kubectl create --raw`.
var subresources = []string{"status", "scale", "resize", "ephemeralcontainers", "approval"}

// checkSubresource refuses a mistyped name, which the API server would reject as if that were the bug.
func (v validator) checkSubresource(s scenario.Step, name string) {
	if name != "" && !slices.Contains(subresources, name) && !scenario.HasVariable(name) {
		v.Addf(s.LineOf(s.Action()+".subresource"), "there is no subresource %q%s", name,
			scenario.Suggest(name, subresources))
	}
}

var jsonPatchOps = []string{"add", "remove", "replace", "move", "copy", "test"}

func (v validator) checkPatch(s scenario.Step, _ []scenario.Step) {
	v.checkObjects(s, s.Patch.Target)
	v.checkSubresource(s, s.Patch.Subresource)
	for _, operation := range s.Patch.JSON {
		node := cmp.Or(operation.Node(), &yaml.Node{Line: s.LineOf("patch.json")})
		op, path := scenario.Child(node, "op").Value, scenario.Child(node, "path")
		switch {
		case op == "" || path.Line == 0:
			v.Addf(node.Line, "an operation needs op and path, like {op: remove, path: /spec/replicas}")
		case !slices.Contains(jsonPatchOps, op) && !scenario.HasVariable(op):
			v.Addf(node.Line, "op cannot be %q%s", op, scenario.Suggest(op, jsonPatchOps))
		case path.Value != "" && !strings.HasPrefix(path.Value, "/") && !scenario.HasVariable(path.Value):
			v.Addf(path.Line, "%q is not a path; write it with slashes, like /spec/replicas", path.Value)
		}
	}
	if s.Patch.Strategic.Node() != nil && !scenario.ParseRef(s.Patch.Object).BuiltIn() && !s.AllowFailure {
		v.Addf(s.LineOf("patch.strategic"), "a custom resource takes no strategic patch; use merge or json")
	}
}

func (v validator) checkGet(s scenario.Step, _ []scenario.Step) {
	v.checkObjects(s, s.Get.Target)
	v.checkSubresource(s, s.Get.Subresource)
	if s.Get.CEL == "" {
		return
	}
	value, err := scenario.CompileValue(scenario.WithPlaceholders(s.Get.CEL))
	if err != nil {
		v.Addf(s.LineOf("get.cel"), "cel is not a valid expression over self: %v", err)
	} else if s.Get.Subresource != "scale" {
		v.checkFields(s.LineOf("get.cel"), scenario.ParseRef(s.Get.Object), value.Tree)
	}
}
