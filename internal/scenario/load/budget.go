package load

import (
	"io/fs"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/scenario"
)

// budget adds up what the cases would expand, so that a scenario over the limit is refused before any of that is done.
// It counts only what is sure to be expanded. The loader's own count covers the rest.
type budget struct {
	loader
	// sizes has what each file counts for before its variables are filled in.
	sizes map[string]int
}

// affordsAll reports a scenario whose cases together are over the limit.
func (l *loader) affordsAll(root *yaml.Node) bool {
	b := budget{loader: *l, sizes: map[string]int{}}
	for _, c := range casesOf(root) {
		vars := l.caseVars(scenario.Vars{}, root, c)
		if !b.afford(b.Problems, root, vars) ||
			!b.affordSteps(scenario.Child(root, "steps"), vars, scenario.Child(c, "control").Line != 0) {
			return false
		}
	}
	return true
}

func (b *budget) affordSteps(steps *yaml.Node, vars scenario.Vars, isControl bool) bool {
	for _, step := range steps.Content {
		if !whenHolds(scenario.Child(step, "when"), vars) || isControl && scenario.Child(step, "trigger").Line != 0 {
			continue
		}
		for _, file := range b.appliedFiles(scenario.Child(step, "apply"), vars) {
			if b.expanded += b.sizeOf(file); b.expanded > limit.ExpandedBytes {
				b.in(file).Addf(1, overBudget, limit.ExpandedBytes>>20)
				return false
			}
		}
		if !b.affordSteps(scenario.Child(scenario.Child(step, "repeat"), "steps"), vars, isControl) {
			return false
		}
	}
	return true
}

// whenHolds says whether the variables are what a step's `when` asks for.
func whenHolds(when *yaml.Node, vars scenario.Vars) bool {
	for pair := range slices.Chunk(when.Content, 2) {
		if len(pair) == 2 && vars[pair[0].Value] != vars.Expand(pair[1].Value) {
			return false
		}
	}
	return true
}

func (b *budget) appliedFiles(apply *yaml.Node, vars scenario.Vars) []string {
	name := apply.Value + scenario.Child(apply, "file").Value
	if name == "" {
		return nil
	}
	name = path.Clean(vars.Expand(name))
	if !b.isFolder(name) {
		return []string{name}
	}
	files, _ := listTree(b.files, name, b.file) // loading the step reports it
	return manifestsAmong(files)
}

func (b *budget) sizeOf(file string) int {
	if _, known := b.sizes[file]; !known && fs.ValidPath(file) {
		text, _ := readText(b.files, file) // loading the step reports each of these mistakes
		if size, err := limit.Measure(text, false); err == nil {
			b.sizes[file] = size.Values * limit.ValueBytes
		} else {
			b.sizes[file] = 0
		}
	}
	return b.sizes[file]
}

// expandedSize is at least the bytes of ExpandNode's result, without making it.
func expandedSize(root *yaml.Node, v scenario.Vars) (size int) {
	scenario.EachValue(root, func(node *yaml.Node) {
		size += limit.ValueBytes + len(node.Value)
		for _, name := range scenario.VariablesIn(node.Value) {
			size += len(v[name])
		}
	})
	return size
}
