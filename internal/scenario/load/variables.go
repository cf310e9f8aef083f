package load

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// checkCasesDiffer refuses a case's variable that nothing reads, and a step that no case takes. Either is a mistyped
// name.
func (l *loader) checkCasesDiffer(root *yaml.Node, variants []*scenario.Scenario) {
	used := map[string]bool{}
	for _, documents := range l.parsed {
		scenario.EachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
			for _, name := range scenario.VariablesIn(node.Value) {
				used[name] = true
			}
		})
	}
	for _, s := range variants {
		for _, step := range s.AllSteps() {
			if step.Kustomize != nil { // its files are not among the parsed ones
				for _, content := range l.trees["kustomize "+step.Locate(step.Kustomize.Folder)] {
					for _, name := range scenario.VariablesIn(string(content)) {
						used[name] = true
					}
				}
			}
		}
	}
	values := map[string][]string{}
	for _, s := range variants {
		for name, value := range s.Values() {
			values[name] = append(values[name], value)
		}
	}
	steps := scenario.Child(root, "steps").Content
	for _, step := range steps {
		steps = slices.Concat(steps, scenario.Child(scenario.Child(step, "repeat"), "steps").Content)
	}
	for _, step := range steps {
		for pair := range slices.Chunk(scenario.Child(step, "when").Content, 2) {
			name, want := pair[0].Value, pair[1].Value
			if used[name] = true; !slices.Contains(values[name], want) && l.overrides[name] == "" &&
				!scenario.HasVariable(want) {
				slices.Sort(values[name])
				l.Addf(pair[1].Line, "no case takes this step, since none has %s: %s%s",
					name, want, scenario.Suggest(want, slices.Compact(slices.Clone(values[name]))))
			}
		}
	}
	if variants[0].HasCommand() {
		return // the command gets each variable of the command line, and has replaced lines that used the cases'
	}
	for _, name := range slices.Sorted(maps.Keys(l.overrides)) {
		if !used[name] && l.edited {
			delete(l.overrides, name)
		} else if !used[name] {
			l.Addf(0, "--var sets %q, and nothing uses ((%[1]s))%s",
				name, scenario.Suggest(name, slices.Sorted(maps.Keys(used))))
		}
	}
	for _, s := range variants {
		for _, name := range slices.Sorted(maps.Keys(s.Case.Vars)) {
			if _, declared := s.Vars[name]; !declared && !used[name] {
				l.Addf(s.Case.LineOf("vars"), "nothing uses the variable %q%s",
					name, scenario.Suggest(name, slices.Sorted(maps.Keys(used))))
			}
		}
	}
}
