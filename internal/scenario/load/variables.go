package load

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/scenario"
)

// checkCasesDiffer refuses a case's variable that nothing reads, and a step that no case takes. Either is a mistyped
// name.
func (l *loader) checkCasesDiffer(root *yaml.Node, variants []*scenario.Scenario) {
	used := sets.New(l.checkWhens(scenario.Child(root, "steps"), variants)...)
	if variants[0].HasCommand() {
		return // the command gets each variable of the command line, and has replaced lines that used the cases'
	}
	for _, documents := range l.parsed {
		used.Insert(variablesIn(documents)...)
	}
	for name, tree := range l.trees {
		if strings.HasPrefix(name, kustomized) { // its files are not among the parsed ones
			for _, content := range tree {
				used.Insert(scenario.VariablesIn(string(content))...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.overrides)) {
		if !used.Has(name) && l.edited {
			delete(l.overrides, name)
		} else if !used.Has(name) {
			l.Addf(0, "--var sets %q, and nothing uses ((%[1]s))%s", name, scenario.SuggestKey(name, used))
		}
	}
	for _, s := range variants {
		for _, name := range slices.Sorted(maps.Keys(s.Case.Vars)) {
			if _, declared := s.Vars[name]; !declared && !used.Has(name) {
				l.Addf(s.Case.LineOf("vars"), "nothing uses the variable %q%s", name, scenario.SuggestKey(name, used))
			}
		}
	}
}

// checkWhens refuses a step that no case takes. It returns the variables that decide which are taken.
func (l *loader) checkWhens(steps *yaml.Node, variants []*scenario.Scenario) (names []string) {
	all := steps.Content
	for _, step := range steps.Content {
		all = slices.Concat(all, scenario.Child(scenario.Child(step, "repeat"), "steps").Content)
	}
	for _, step := range all {
		for pair := range slices.Chunk(scenario.Child(step, "when").Content, 2) {
			name, want := pair[0].Value, pair[1].Value
			names = append(names, name)
			values := sets.New[string]()
			for _, s := range variants {
				if value, set := s.Values()[name]; set {
					values.Insert(value)
				}
			}
			if !values.Has(want) && l.overrides[name] == "" && !scenario.HasVariable(want) {
				l.Addf(pair[1].Line, "no case takes this step, since none has %s: %s%s",
					name, want, scenario.SuggestKey(want, values))
			}
		}
	}
	return names
}

func variablesIn(documents []*yaml.Node) (names []string) {
	scenario.EachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
		names = append(names, scenario.VariablesIn(node.Value)...)
	})
	return names
}
