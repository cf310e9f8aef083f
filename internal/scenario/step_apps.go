package scenario

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/render"
)

// Delivery says how a step hands its objects to the API server.
type Delivery struct {
	KeepGoing bool `yaml:"keepGoing" doc:"Goes on to the next object after a rejection, as kubectl does. The step still fails."`
	DryRun    bool `yaml:"dryRun" doc:"The API server checks the objects and stores nothing."`
}

// Kustomize builds a folder and applies it.
type Kustomize struct {
	Folder   string `yaml:"folder" required:"true" shorthand:"true" doc:"A folder with a kustomization.yaml."`
	Verbatim bool   `yaml:"verbatim" doc:"Leaves ((name)) in the manifests as it is."`
	Delivery
}

// Helm installs a chart, or upgrades a release that an earlier step installed.
type Helm struct {
	Chart       string   `yaml:"chart" required:"true" shorthand:"true" doc:"A chart's folder or .tgz archive."`
	Release     string   `yaml:"release" doc:"Default: app."`
	Namespace   string   `yaml:"namespace" doc:"It is created. Default: the run's own."`
	ValuesFiles []string `yaml:"valuesFiles" doc:"Files of values, of which the later win."`
	Values      Document `yaml:"values" doc:"Laid over those of the files."`
	Delivery
}

// ReleaseName is the name of the Helm release.
func (h Helm) ReleaseName() string { return cmp.Or(h.Release, "app") }

// runNamespace stands for the run's namespace while a chart is checked.
const runNamespace = "run-first"

func (l *loader) loadApply(step *Step, vars Vars) {
	line, name := step.of("apply"), path.Clean(step.Apply.File)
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
		l.addf(line, "cannot apply %s: %v", name, err)
	case render.IsKustomization(asFS(tree), name):
		l.addf(line, "%s has a kustomization; write `kustomize: %[1]s`", name)
	case render.IsChart(asFS(tree), name):
		l.addf(line, "%s is a Helm chart; write `helm: {chart: %[1]s}`", name)
	default:
		for _, file := range slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(file string) bool { return !IsManifestFile(file) }) {
			if documents, err := l.documents(file); err != nil || len(documents) > 0 {
				step.Manifests = append(step.Manifests, l.manifests(line, file, vars)...)
			}
		}
		if len(step.Manifests) == 0 && !l.any() {
			l.addf(line, "cannot apply %s: it has no manifest in a .yaml, .yml or .json file", name)
		}
		step.Manifests, step.asWritten = DefinitionsFirst(step.Manifests), true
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

// DefinitionsFirst puts ahead what other objects need, and leaves the rest in its order.
func DefinitionsFirst(manifests []Manifest) []Manifest {
	first := []string{"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount"}
	rank := func(m Manifest) uint { return uint(slices.Index(first, m.Kind)) } // the rest is -1, and so last
	return slices.SortedStableFunc(slices.Values(manifests), func(a, b Manifest) int { return cmp.Compare(rank(a), rank(b)) })
}

func asFS(tree map[string][]byte) fs.FS {
	files := fstest.MapFS{}
	for name, content := range tree {
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

func (l *loader) loadKustomize(step *Step, vars Vars) {
	line, folder := step.of("kustomize"), path.Clean(step.Kustomize.Folder)
	if !l.isFolder(folder) {
		l.addf(line, "cannot build %s: %v", folder, l.noSuchFile(folder))
		return
	}
	text, read, err := render.Kustomize(l.files, folder)
	if err != nil {
		l.addf(line, "cannot build %s: %v", folder, err)
		return
	}
	if step.Kustomize.Verbatim {
		vars = nil
	}
	l.trees["kustomize "+folder], step.asWritten = read, true
	output := problems{file: filepath.Join(l.dir, folder) + " (as built)", list: l.list}
	step.Manifests = DefinitionsFirst(l.manifestsIn(parseDocuments(text, output), output, vars))
	if len(step.Manifests) == 0 && !l.any() {
		l.addf(line, "%s builds no object; check the resources of its kustomization", folder)
	}
}

// loadHelm renders the chart with no cluster, to know its images, namespaces and kinds. The run renders it again.
func (l *loader) loadHelm(step *Step, _ Vars) {
	h, line := step.Helm, step.of("helm")
	step.files, step.asWritten = map[string][]byte{}, true
	for _, name := range append([]string{h.Chart}, h.ValuesFiles...) {
		tree, err := l.tree(name)
		if err == nil && len(tree) == 0 {
			err = l.noSuchFile(path.Clean(name))
		}
		if err != nil {
			l.addf(line, "cannot read %s: %v", name, err)
			return
		}
		maps.Copy(step.files, tree)
	}
	if !render.IsChart(asFS(step.files), path.Clean(h.Chart)) {
		l.addf(line, "%s has no Chart.yaml; name a chart's folder or its .tgz archive", h.Chart)
		return
	}
	// What the run fills in later is known only by its type.
	values := Document{node: Vars{"namespace": runNamespace}.expandNode(cmp.Or(h.Values.node, &yaml.Node{Kind: yaml.MappingNode}))}
	release, err := step.helmRelease(values, runNamespace)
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
		l.addf(line, "cannot render %s: %v", h.Chart, err)
	}
	for i := range step.Manifests {
		if m := &step.Manifests[i]; m.Namespace == runNamespace {
			m.Namespace = ""
		}
	}
	if step.leftOut = rendered.LeftOut; len(step.Manifests) == 0 && !l.any() {
		l.addf(line, "%s renders no object; check its values", h.Chart)
	}
}

// HelmRelease is the first revision of a helm step's release. own is the run's namespace.
func (s Step) HelmRelease(own string) (render.Release, error) {
	return s.helmRelease(s.Helm.Values, own)
}

func (s Step) helmRelease(values Document, own string) (render.Release, error) {
	h := s.Helm
	release := render.Release{Files: asFS(s.files), Chart: path.Clean(h.Chart), Name: h.ReleaseName(), Namespace: own, Revision: 1}
	if !ownNamespace(h.Namespace) {
		release.Namespace = h.Namespace
	}
	for _, name := range h.ValuesFiles {
		text, err := readText(release.Files, path.Clean(name))
		if err != nil {
			return release, err
		}
		release.Values = append(release.Values, text)
	}
	text, err := versionsAsText(values).JSON()
	release.Values = append(release.Values, text)
	return release, err
}

var (
	endsInZero = regexp.MustCompile(`^\d+\.\d+0$`)
	// A chart prints 20240101 as 2.0240101e+07, and 0644 as 420.
	misprinted = regexp.MustCompile(`^(-?\d{7,}|0\d+)$`)
)

// versionsAsText keeps a chart from getting 1.1 for 1.10, or a variable in any other spelling than its own.
func versionsAsText(values Document) Document {
	if values.node == nil {
		return values
	}
	values.node = Vars{}.expandNode(values.node)
	eachValue(values.node, func(node *yaml.Node) {
		if fromVariable := node.Tag == ""; endsInZero.MatchString(node.Value) || fromVariable && misprinted.MatchString(node.Value) {
			keepAsText(node)
		}
	})
	return values
}

// ChartManifests reads what a chart has rendered. An object that names no namespace is in the release's.
func ChartManifests(documents []render.Document, namespace string) ([]Manifest, error) {
	l := loader{problems: problems{list: new([]error)}}
	var all []Manifest
	for _, document := range documents {
		output := problems{file: document.Source + " (as rendered)", list: l.list}
		for _, m := range l.manifestsIn(parseDocuments(withLF(document.Text), output), output, nil) {
			if !m.Ref().ClusterWide() {
				m.Namespace = cmp.Or(m.Namespace, namespace)
			}
			all = append(all, m)
		}
	}
	return all, errors.Join(*l.list...)
}

func (v validator) checkHelm(s Step, _ []Step) {
	if name := s.Helm.ReleaseName(); !ValidName(name) && !HasVariable(name) {
		v.checkName(s.of("helm.release"), name)
	}
	if !ownNamespace(s.Helm.Namespace) {
		v.checkNamespaceName(s.of("helm.namespace"), s.Helm.Namespace)
	}
}

// Delivery is how the step hands its manifests over.
func (s Step) Delivery() Delivery {
	switch {
	case s.Apply != nil:
		return s.Apply.Delivery
	case s.Kustomize != nil:
		return s.Kustomize.Delivery
	case s.Helm != nil:
		return s.Helm.Delivery
	}
	return Delivery{}
}

func describeDelivery(text string, s Step) string {
	if s.Delivery().DryRun {
		return text + " (dry run)"
	}
	return text
}

// Portable returns a copy of a rendered manifest that means the same in a file that a step applies.
func (m Manifest) Portable() *yaml.Node {
	object := Vars{}.expandNode(m.Body.node)
	eachValue(object, func(node *yaml.Node) { node.Value = strings.ReplaceAll(node.Value, runNamespace, "((namespace))") })
	if m.Home != "" {
		SetChild(Child(object, "metadata"), "namespace", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: m.Home})
	}
	return object
}
