package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// kustomize compares each object with every other, several times over, so 5,000 objects take it 20 seconds. But what it
// makes of an object depends only on the objects that it names, and on those that the kustomizations name. So a large
// kustomization is built in parts that each have those too, and the result is the same. Wherever that is not
// certain, it is built whole.

// partSize is the number of objects that a part is for. A kustomization with under manyObjects is built whole.
const partSize, manyObjects = 100, 500

// object is a document of a file of resources.
type object struct {
	file, kind string
	// place orders the objects of a file.
	place int
	text  []byte
	// words are its values, of which any may be the name of another.
	words []string
}

// splitter divides the objects of a kustomization into parts. Those of one name stay together.
type splitter struct {
	*survey
	byName map[string][]object
	count  int
	couplings
}

// buildInParts returns nothing if the kustomization must be built whole, as it must to report a mistake.
func (s *survey) buildInParts(dir string) (manifests []byte, read map[string][]byte) {
	sp := splitter{survey: s, byName: map[string][]object{}}
	if !sp.readCouplings() || !s.actsOnEachAlone() || !sp.readObjects() || sp.count < manyObjects {
		return nil, nil
	}
	built, read := map[resid.ResId][]byte{}, map[string][]byte{}
	parts := sp.parts()
	if len(parts) == 0 {
		return nil, nil
	}
	for _, names := range parts {
		resources, readNow, err := build(s.files, dir, sp.filesFor(names))
		if err != nil || !sp.isClosed(names, resources) || !gather(built, resources) {
			return nil, nil
		}
		maps.Copy(read, readNow)
	}
	for file, k := range s.folders {
		read[file] = k.text
	}
	maps.Copy(read, s.resources)
	return inOrder(built), read
}

// isClosed says whether a part has all that its objects name once they are built. A replacement can make up a name.
func (sp *splitter) isClosed(part map[string]bool, resources []*resource.Resource) bool {
	named := maps.Clone(part)
	for _, r := range resources {
		for _, word := range valuesOf(r.YNode(), nil) {
			sp.include(named, word)
		}
	}
	return len(named) == len(part)
}

// gather adds a part's objects. Two that differ and have one name are a conflict that only the whole build reports.
func gather(built map[resid.ResId][]byte, resources []*resource.Resource) bool {
	for _, r := range resources {
		text, err := r.AsYAML()
		if known, found := built[r.CurId()]; err != nil || found && !bytes.Equal(known, text) {
			return false
		}
		built[r.CurId()] = text
	}
	return true
}

var renames = regexp.MustCompile(`allow(Name|Kind)Change|/metadata(/name)?["'\s,]|/kind\b`)

// actsOnEachAlone says whether the kustomizations use only what takes nothing from one object to another,
// unless they name that object.
//
//nolint:staticcheck // kustomize still reads the fields that it has deprecated
func (s *survey) actsOnEachAlone() bool {
	for _, k := range s.folders {
		known := types.Kustomization{
			TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources, Components: k.Components,
			Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, Images: k.Images,
			Replicas: k.Replicas,
			Labels:   k.Labels, CommonLabels: k.CommonLabels, CommonAnnotations: k.CommonAnnotations,
			Patches: k.Patches, PatchesJson6902: k.PatchesJson6902, PatchesStrategicMerge: k.PatchesStrategicMerge,
			ConfigMapGenerator: k.ConfigMapGenerator, SecretGenerator: k.SecretGenerator,
			GeneratorOptions: k.GeneratorOptions,
			Replacements:     k.Replacements, Vars: k.Vars, Transformers: k.Transformers,
			Configurations: k.Configurations,
		}
		if !reflect.DeepEqual(known, k.Kustomization) || renames.Match(k.text) {
			return false
		}
	}
	return !s.incomplete && !slices.ContainsFunc(slices.Collect(maps.Values(s.patches)), renames.Match)
}

var separator = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\r?\n`)

// readObjects is false if a document is anything but one object with a name.
func (sp *splitter) readObjects() bool {
	for file, content := range sp.resources {
		if sp.patches[file] != nil {
			return false
		}
		for place, text := range separator.Split(string(content), -1) {
			var document yaml.Node
			decoder := yaml.NewDecoder(strings.NewReader(text))
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				continue
			} else if err != nil || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
				return false
			}
			var head struct {
				Kind     string
				Metadata struct{ Name string }
			}
			if document.Decode(&head) != nil || head.Metadata.Name == "" || strings.HasSuffix(head.Kind, "List") {
				return false
			}
			sp.byName[head.Metadata.Name] = append(sp.byName[head.Metadata.Name],
				object{file, head.Kind, place, []byte(text), valuesOf(&document, nil)})
			sp.count++
		}
	}
	return true
}

func valuesOf(node *yaml.Node, values []string) []string {
	for i, child := range node.Content {
		if child.Kind == yaml.ScalarNode && (node.Kind != yaml.MappingNode || i%2 == 1) {
			values = append(values, child.Value)
		}
		values = valuesOf(child, values)
	}
	return values
}

var wordOfFile = regexp.MustCompile(`[\w.-]+(:[\w.-]+)*`)

// shared lists the names that each part has: those in the kustomizations, and the sources of replacements.
//
//nolint:staticcheck // kustomize still reads the fields that it has deprecated
func (sp *splitter) shared() map[string]bool {
	texts := slices.Collect(maps.Values(sp.patches))
	// kustomize would warn of a variable that nothing in a part uses.
	var unused [][]byte
	for _, k := range sp.folders {
		texts = append(texts, k.text)
		for _, v := range k.Vars {
			unused = append(unused, []byte("$("+v.Name+")"))
		}
	}
	shared := map[string]bool{}
	for _, word := range wordOfFile.FindAllString(string(bytes.Join(texts, []byte("\n"))), -1) {
		sp.include(shared, word)
	}
	for _, name := range slices.Sorted(maps.Keys(sp.byName)) {
		for _, o := range sp.byName[name] {
			before := len(unused)
			unused = slices.DeleteFunc(unused, func(use []byte) bool { return bytes.Contains(o.text, use) })
			if len(unused) < before || slices.Contains(sp.sourceKinds, o.kind) {
				sp.include(shared, name)
			}
		}
	}
	return shared
}

// parts lists the names in each part. It gives none if parts would be no quicker.
func (sp *splitter) parts() (parts []map[string]bool) {
	shared := sp.shared()
	// Reading a kustomization once more takes about as long as comparing so many objects with each other.
	const folderCost = 70
	done, work := map[string]bool{}, 0
	for names := slices.Sorted(maps.Keys(sp.byName)); len(names) > 0; {
		part, own := maps.Clone(shared), 0
		for ; len(names) > 0 && own < max(partSize, len(shared)); names = names[1:] {
			if !done[names[0]] {
				sp.include(part, names[0])
				own += len(sp.byName[names[0]])
			}
		}
		size := 0
		for name := range part {
			done[name], size = true, size+len(sp.byName[name])
		}
		work += size*size + len(sp.folders)*folderCost*folderCost
		if work > sp.count*sp.count {
			return nil
		}
		parts = append(parts, part)
	}
	return parts
}

// include adds the objects that a word may refer to, and all that those may refer to.
func (sp *splitter) include(part map[string]bool, word string) {
	if objects := sp.byName[word]; objects != nil && !part[word] {
		part[word] = true
		for _, o := range objects {
			for _, inner := range o.words {
				sp.include(part, inner)
			}
		}
	}
	for _, a := range sp.affixes {
		rest, hadPrefix := strings.CutPrefix(word, a.prefix)
		if rest, hadSuffix := strings.CutSuffix(rest, a.suffix); hadPrefix && hadSuffix && rest != word {
			sp.include(part, rest)
		}
	}
}

// filesFor returns the files of resources with only the named objects, and kustomizations that name no other file.
func (sp *splitter) filesFor(names map[string]bool) map[string][]byte {
	var objects []object
	for name := range names {
		objects = append(objects, sp.byName[name]...)
	}
	slices.SortFunc(objects, func(a, b object) int { return a.place - b.place })
	files := map[string][]byte{}
	for _, o := range objects {
		files[o.file] = fmt.Appendf(files[o.file], "---\n%s", o.text)
	}
	for file, k := range sp.folders {
		fewer := k.Kustomization
		fewer.Resources = slices.DeleteFunc(slices.Clone(k.Resources), func(name string) bool {
			name = path.Join(path.Dir(file), name)
			return sp.resources[name] != nil && files[name] == nil
		})
		if len(fewer.Resources) < len(k.Resources) {
			fewer.MetaData = &types.ObjectMeta{Name: "part"} // kustomize refuses a kustomization with nothing in it
			files[file], _ = json.Marshal(fewer)             // it was read from JSON
		}
	}
	return files
}

// inOrder sorts objects as kustomize does: by kind, in an order that one object of each shows, and then by name.
func inOrder(built map[resid.ResId][]byte) []byte {
	var samples []byte
	rank := map[resid.Gvk]int{}
	for id := range built {
		if _, known := rank[id.Gvk]; !known {
			rank[id.Gvk] = 0
			samples = fmt.Appendf(samples, "---\n{apiVersion: %q, kind: %q, metadata: {name: sample}}\n",
				id.ApiVersion(), id.Kind)
		}
	}
	sorted, _, err := build(fstest.MapFS{"kustomization.yaml": {Data: []byte("resources: [all.yaml]")},
		"all.yaml": {Data: samples}}, ".", nil)
	if err != nil {
		return nil
	}
	for i, sample := range sorted {
		rank[sample.GetGvk()] = i
	}
	var texts [][]byte
	for _, id := range slices.SortedFunc(maps.Keys(built), func(a, b resid.ResId) int {
		return cmp.Or(rank[a.Gvk]-rank[b.Gvk],
			strings.Compare(cmp.Or(a.Namespace, "~X")+"|"+a.Name, cmp.Or(b.Namespace, "~X")+"|"+b.Name))
	}) {
		texts = append(texts, built[id])
	}
	return bytes.Join(texts, []byte("---\n"))
}
