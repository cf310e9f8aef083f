package load

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// runNamespace stands for the run's namespace while a chart is checked.
const runNamespace = "run-first"

func (l *loader) loadApply(step *scenario.Step, vars scenario.Vars) {
	line, name := step.LineOf("apply"), step.Locate(step.Apply.File)
	if step.Apply.Verbatim {
		vars = nil
	}
	if !l.isFolder(name) {
		step.Manifests = l.manifests(line, name, vars)
		return
	}
	tree, err := l.tree(name)
	switch {
	case err != nil:
		l.Addf(line, "cannot apply %s: %v", name, err)
	case render.IsKustomization(asFS(tree), name):
		l.Addf(line, "%s has a kustomization; write `kustomize: %[1]s`", path.Clean(step.Apply.File))
	case render.IsChart(asFS(tree), name):
		l.Addf(line, "%s is a Helm chart; write `helm: {chart: %[1]s}`", path.Clean(step.Apply.File))
	default:
		for _, file := range manifestsAmong(slices.Sorted(maps.Keys(tree))) {
			if documents, err := l.documents(file); err != nil || len(documents) > 0 {
				step.Manifests = append(step.Manifests, l.manifests(line, file, vars)...)
			}
		}
		if len(step.Manifests) == 0 && !l.Any() {
			l.Addf(line, "cannot apply %s: it has no manifest in a .yaml, .yml or .json file", name)
		}
		step.Manifests, step.AsWritten = scenario.DefinitionsFirst(step.Manifests), true
	}
}

func (l *loader) isFolder(name string) bool {
	info, err := fs.Stat(l.files, name)
	return err == nil && info.IsDir()
}

// IsManifestFile says whether a file of a folder is taken for manifests.
func IsManifestFile(name string) bool {
	hidden := strings.HasPrefix(path.Base(name), ".")
	return !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func manifestsAmong(files []string) []string {
	return slices.DeleteFunc(files, func(file string) bool { return !IsManifestFile(file) })
}

func asFS(tree map[string][]byte) fs.FS {
	files := fstest.MapFS{}
	for name, content := range tree {
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

// kustomized comes before a folder's name, in trees, for the files that building it has read.
const kustomized = "kustomize "

func (l *loader) loadKustomize(step *scenario.Step, vars scenario.Vars) {
	line, folder := step.LineOf("kustomize"), step.Locate(step.Kustomize.Folder)
	if !l.isFolder(folder) {
		l.Addf(line, "cannot build %s: %v", folder, l.noSuchFile(folder))
		return
	}
	text, read, err := render.Kustomize(l.files, folder)
	if err != nil {
		l.Addf(line, "cannot build %s: %v", folder, err)
		return
	}
	if step.Kustomize.Verbatim {
		vars = nil
	}
	l.trees[kustomized+folder], step.AsWritten = read, true
	output := l.In(filepath.Join(l.dir, folder) + " (as built)")
	step.Manifests = scenario.DefinitionsFirst(l.manifestsIn(parseDocuments(text, output), output, vars))
	if len(step.Manifests) == 0 && !l.Any() {
		l.Addf(line, "%s builds no object; check the resources of its kustomization", folder)
	}
}

// Portable returns a copy of a rendered manifest that means the same in a file that a step applies.
func Portable(m scenario.Manifest) *yaml.Node {
	object := scenario.Vars{}.ExpandNode(m.Body.Node())
	scenario.EachValue(object,
		func(node *yaml.Node) { node.Value = strings.ReplaceAll(node.Value, runNamespace, "((namespace))") })
	if m.Home != "" {
		scenario.SetChild(scenario.Child(object, "metadata"), "namespace", scenario.Encode(m.Home))
	}
	return object
}
