package load

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// loadKubectl reads the files that the arguments mention, and the manifests in those of -f.
func (l *loader) loadKubectl(step *scenario.Step, vars scenario.Vars) {
	k, line := step.Kubectl, step.LineOf("kubectl")
	step.Attached = map[string][]byte{}
	for _, name := range mentioned(k) {
		tree, err := l.tree(name)
		if err != nil {
			l.Addf(line, "cannot hand %s to kubectl: %v", name, err)
		}
		maps.Copy(step.Attached, tree)
	}
	for _, name := range k.Filenames() {
		switch tree, _ := l.tree(name); {
		case name == "-" || strings.Contains(name, "://"):
			l.Addf(line, "kubectl has no input and no network here; save the manifests in the scenario's folder, and name that file")
		case len(tree) == 0 && !path.IsAbs(name):
			l.Addf(line, "cannot hand %s to kubectl: %v", name, l.noSuchFile(path.Clean(name)))
		case !k.Has("--raw"):
			l.loadKubectlManifests(step, path.Clean(name), tree, vars)
		}
	}
	for _, folder := range k.Kustomizations() {
		addKubectlManifests(step, l.preview(path.Clean(folder)))
	}
}

// mentioned lists all that could be the name of a file, as in --from-file=key=path.
func mentioned(k scenario.Kubectl) (names []string) {
	if k.Verb() == "kustomize" || len(k.Kustomizations()) > 0 {
		return []string{"."} // an overlay reaches into its neighbours
	}
	for _, arg := range k.Own() {
		names = append(names, arg[strings.LastIndex(arg, "=")+1:])
	}
	return append(names, k.Filenames()...)
}

// preview builds a kustomization that kubectl will build again, to know its images and what it needs of the cluster.
// The release's own kustomize has the last word, so a folder that cannot be built here has no manifests.
func (l *loader) preview(folder string) []scenario.Manifest {
	text, _, err := render.Kustomize(l.files, folder)
	if err != nil {
		return nil
	}
	output := check.NewProblems(filepath.Join(l.dir, folder) + " (as built)")
	return l.manifestsIn(parseDocuments(text, output), output, nil)
}

func addKubectlManifests(s *scenario.Step, manifests []scenario.Manifest) {
	for _, m := range manifests {
		if home := cmp.Or(m.Namespace, s.Kubectl.Namespace()); !scenario.IsOwnNamespace(home) {
			m.Home = home
		}
		s.Manifests = append(s.Manifests, m)
	}
}

func (l *loader) loadKubectlManifests(step *scenario.Step, name string, tree map[string][]byte, vars scenario.Vars) {
	k := step.Kubectl
	for _, file := range slices.Sorted(maps.Keys(tree)) {
		inFolder := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) &&
			(path.Dir(file) == name || k.Has("--recursive"))
		if file != name && !inFolder {
			continue
		}
		// A step that may fail can be about a file that is no manifest. kubectl then gets it as it is.
		before := l.Count()
		manifests := l.manifests(step.LineOf("kubectl"), file, vars)
		if step.AllowFailure && l.Count() > before {
			l.Keep(before)
			delete(l.parsed, file)
			delete(l.texts, file)
			continue
		}
		addKubectlManifests(step, manifests)
		if nodesHaveVariable(l.parsed[file]) {
			delete(step.Attached, file)
		}
	}
}

func nodesHaveVariable(documents []*yaml.Node) (found bool) {
	scenario.EachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
		found = found || scenario.HasVariable(node.Value)
	})
	return found
}
