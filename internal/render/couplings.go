package render

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/yaml"
)

// couplings are the ways in which replacements and transformers make one object depend on another.
type couplings struct {
	// sourceKinds are those of the sources that have no name. A source that has one is among the files' words.
	sourceKinds []string
	// affixes are what a name may have gained before something refers to it.
	affixes []affix
}

type affix struct{ prefix, suffix string }

// transformer has what matters here of any of the built-in transformers.
type transformer struct {
	types.TypeMeta
	Prefix, Suffix, Path string
	Paths                []string
	Replacements         []types.ReplacementField
	FieldSpecs           []types.FieldSpec
}

var (
	affixKinds = strings.Fields("PrefixTransformer SuffixTransformer PrefixSuffixTransformer")
	// separableKinds are the other transformers that can be run on a part of the objects.
	separableKinds = strings.Fields(`AnnotationsTransformer ImageTagTransformer LabelTransformer NamespaceTransformer
		PatchTransformer PatchJson6902Transformer PatchStrategicMergeTransformer ReplacementTransformer
		ReplicaCountTransformer`)
)

// readCouplings is false if a kustomization has a replacement or a transformer that needs all objects at once.
func (sp *splitter) readCouplings() bool {
	for file, k := range sp.folders {
		dir := path.Dir(file)
		sp.affixes = append(sp.affixes, affix{k.NamePrefix, k.NameSuffix})
		if !sp.readReplacements(dir, k.Replacements) {
			return false
		}
		for _, name := range k.Transformers {
			text, found := sp.readSettings(dir, name)
			if !found || !sp.readTransformers(dir, text) {
				return false
			}
		}
	}
	return true
}

// readSettings takes a file's name or its content. A file counts as a patch, so each part has the objects it names.
func (sp *splitter) readSettings(dir, name string) (text []byte, found bool) {
	if isInline(name) {
		return []byte(name), true
	}
	name = path.Join(dir, name)
	if info, err := fs.Stat(sp.files, name); err != nil || info.IsDir() {
		return nil, false
	}
	_, err := sp.addFile(name, sp.patches) // the whole build reports it
	return sp.patches[name], err == nil && !sp.incomplete
}

func (sp *splitter) readTransformers(dir string, text []byte) bool {
	for _, document := range separator.Split(string(text), -1) {
		var t *transformer
		if err := yaml.Unmarshal([]byte(document), &t); err != nil || t != nil && !sp.readTransformer(dir, *t) {
			return false
		}
	}
	return true
}

func (sp *splitter) readTransformer(dir string, t transformer) bool {
	switch {
	case t.APIVersion != "builtin":
		return false
	case slices.Contains(affixKinds, t.Kind):
		sp.affixes = append(sp.affixes, affix{t.Prefix, t.Suffix})
		return true
	case !slices.Contains(separableKinds, t.Kind), slices.ContainsFunc(t.FieldSpecs, renamesField):
		return false
	}
	for _, name := range append(t.Paths, t.Path) {
		if _, found := sp.readSettings(dir, name); name != "" && !found {
			return false
		}
	}
	return sp.readReplacements(dir, t.Replacements)
}

func (sp *splitter) readReplacements(dir string, fields []types.ReplacementField) bool {
	for _, field := range fields {
		replacements := []types.Replacement{field.Replacement}
		if field.Path != "" {
			text, found := sp.readSettings(dir, field.Path)
			if !found || yaml.Unmarshal(text, &replacements[0]) != nil && yaml.Unmarshal(text, &replacements) != nil {
				return false
			}
		}
		for _, r := range replacements {
			if slices.ContainsFunc(r.Targets, renamesTarget) {
				return false
			}
			if r.Source != nil && r.Source.Name == "" {
				sp.sourceKinds = append(sp.sourceKinds, r.Source.Kind)
			}
		}
	}
	return !slices.Contains(sp.sourceKinds, "")
}

// renamesTarget is true with no field too, since that means the name.
func renamesTarget(target *types.TargetSelector) bool {
	isName := func(field string) bool { return identifies(utils.SmarterPathSplitter(field, ".")) }
	return target == nil || len(target.FieldPaths) == 0 || slices.ContainsFunc(target.FieldPaths, isName)
}

func renamesField(field types.FieldSpec) bool { return identifies(strings.Split(field.Path, "/")) }

// identifies says whether the path of a field may lead to an object's kind or name.
func identifies(field []string) bool {
	field = slices.DeleteFunc(field, func(key string) bool { return key == "" })
	switch {
	case len(field) == 0:
		return true
	case field[0] == "metadata":
		return len(field) == 1 || !slices.Contains([]string{"labels", "annotations", "namespace"}, field[1])
	}
	return slices.Contains([]string{"kind", "apiVersion", "*"}, field[0])
}
