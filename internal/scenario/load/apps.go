package load

import (
	"cmp"
	"context"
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
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// runNamespace stands for the run's namespace while a chart is checked.
const runNamespace = "run-first"

func (l *loader) loadApply(step *scenario.Step, vars scenario.Vars) {
	line, name := step.LineOf("apply"), path.Clean(step.Apply.File)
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
		l.Addf(line, "%s has a kustomization; write `kustomize: %[1]s`", name)
	case render.IsChart(asFS(tree), name):
		l.Addf(line, "%s is a Helm chart; write `helm: {chart: %[1]s}`", name)
	default:
		for _, file := range slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(file string) bool { return !IsManifestFile(file) }) {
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

func asFS(tree map[string][]byte) fs.FS {
	files := fstest.MapFS{}
	for name, content := range tree {
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

func (l *loader) loadKustomize(step *scenario.Step, vars scenario.Vars) {
	line, folder := step.LineOf("kustomize"), path.Clean(step.Kustomize.Folder)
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
	l.trees["kustomize "+folder], step.AsWritten = read, true
	output := l.In(filepath.Join(l.dir, folder) + " (as built)")
	step.Manifests = scenario.DefinitionsFirst(l.manifestsIn(parseDocuments(text, output), output, vars))
	if len(step.Manifests) == 0 && !l.Any() {
		l.Addf(line, "%s builds no object; check the resources of its kustomization", folder)
	}
}

// loadHelm renders the chart with no cluster, to know its images, namespaces and kinds. The run renders it again.
func (l *loader) loadHelm(step *scenario.Step, _ scenario.Vars) {
	h, line := step.Helm, step.LineOf("helm")
	step.Attached, step.AsWritten = map[string][]byte{}, true
	for _, name := range append([]string{h.Chart}, h.ValuesFiles...) {
		tree, err := l.tree(name)
		if err == nil && len(tree) == 0 {
			err = l.noSuchFile(path.Clean(name))
		}
		if err != nil {
			l.Addf(line, "cannot read %s: %v", name, err)
			return
		}
		maps.Copy(step.Attached, tree)
	}
	if !render.IsChart(asFS(step.Attached), path.Clean(h.Chart)) {
		l.Addf(line, "%s has no Chart.yaml; name a chart's folder or its .tgz archive", h.Chart)
		return
	}
	// What the run fills in later is known only by its type.
	values := scenario.DocumentOf(scenario.Vars{"namespace": runNamespace}.ExpandNode(cmp.Or(h.Values.Node(), &yaml.Node{Kind: yaml.MappingNode})))
	release, err := helmRelease(*step, values, runNamespace)
	if release.Revision += l.helmRevisions[release.Namespace+"/"+release.Name]; !h.DryRun {
		l.helmRevisions[release.Namespace+"/"+release.Name]++
	}
	var rendered render.Rendered
	if err == nil {
		rendered, err = release.Render(context.Background(), nil)
	}
	if err == nil {
		step.Manifests, err = ChartManifests(rendered.All(), release.Namespace)
	}
	if err != nil {
		l.Addf(line, "cannot render %s: %v", h.Chart, err)
	}
	for i := range step.Manifests {
		if m := &step.Manifests[i]; m.Namespace == runNamespace {
			m.Namespace = ""
		}
	}
	if step.HooksLeftOut = rendered.LeftOut; len(step.Manifests) == 0 && !l.Any() {
		l.Addf(line, "%s renders no object; check its values", h.Chart)
	}
}

// HelmRelease is the first revision of a helm step's release. own is the run's namespace.
func HelmRelease(s scenario.Step, own string) (render.Release, error) {
	return helmRelease(s, s.Helm.Values, own)
}

func helmRelease(s scenario.Step, values scenario.Document, own string) (render.Release, error) {
	h := s.Helm
	release := render.Release{Files: asFS(s.Attached), Chart: path.Clean(h.Chart), Name: h.ReleaseName(), Namespace: own, Revision: 1}
	if !scenario.IsOwnNamespace(h.Namespace) {
		release.Namespace = h.Namespace
	}
	for _, name := range h.ValuesFiles {
		text, err := readText(release.Files, path.Clean(name))
		if err != nil {
			return release, err
		}
		release.Values = append(release.Values, text)
	}
	text, err := values.VersionsAsText().JSON()
	release.Values = append(release.Values, text)
	return release, err
}

// ChartManifests reads what a chart has rendered. An object that names no namespace is in the release's.
func ChartManifests(documents []render.Document, namespace string) ([]scenario.Manifest, error) {
	l := loader{Problems: check.NewProblems("")}
	var all []scenario.Manifest
	for _, document := range documents {
		output := l.In(document.Source + " (as rendered)")
		for _, m := range l.manifestsIn(parseDocuments(withLF(document.Text), output), output, nil) {
			if !m.Ref().ClusterWide() {
				m.Namespace = cmp.Or(m.Namespace, namespace)
			}
			all = append(all, m)
		}
	}
	return all, l.Err()
}

// Portable returns a copy of a rendered manifest that means the same in a file that a step applies.
func Portable(m scenario.Manifest) *yaml.Node {
	object := scenario.Vars{}.ExpandNode(m.Body.Node())
	scenario.EachValue(object, func(node *yaml.Node) { node.Value = strings.ReplaceAll(node.Value, runNamespace, "((namespace))") })
	if m.Home != "" {
		scenario.SetChild(scenario.Child(object, "metadata"), "namespace", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: m.Home})
	}
	return object
}
