package load

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// loadKubectl reads the files that the arguments mention, and the manifests in those of -f.
func (l *loader) loadKubectl(step *scenario.Step, vars scenario.Vars) {
	k, line := step.Kubectl, step.LineOf("kubectl")
	step.Attached = map[string][]byte{}
	for _, name := range mentioned(k) {
		tree, err := l.tree(step.Locate(name))
		if err != nil {
			l.Addf(line, "cannot hand %s to kubectl: %v", name, err)
		}
		maps.Copy(step.Attached, tree)
	}
	for _, arg := range k.Own() {
		name := step.Locate(afterEquals(arg))
		if strings.HasPrefix(arg, "--from-") && strings.Contains(arg, "-file=") && strings.HasPrefix(name, "../") {
			l.Addf(line, "cannot hand %s to kubectl: %v", afterEquals(arg), render.ErrOutside)
		}
	}
	for _, name := range k.Filenames() {
		switch tree, _ := l.tree(step.Locate(name)); {
		case name == "-" || strings.Contains(name, "://"):
			l.Addf(line, "kubectl has no input and no network here; save the manifests in the scenario's folder, "+
				"and name that file")
		case len(tree) == 0 && !path.IsAbs(name):
			l.Addf(line, "cannot hand %s to kubectl: %v", name, l.noSuchFile(step.Locate(name)))
		case !k.Has("--raw"):
			l.loadKubectlManifests(step, step.Locate(name), tree, vars)
		}
	}
	for _, folder := range kustomizations(k) {
		if manifests := l.preview(step, step.Locate(folder)); k.Verb() != "kustomize" {
			addKubectlManifests(step, manifests)
		}
	}
}

func kustomizations(k scenario.Kubectl) []string {
	if k.Verb() == "kustomize" {
		return []string{cmp.Or(k.Operand(), ".")}
	}
	return k.Kustomizations()
}

// fileFlag matches what has a file for its value, as in --from-file=key=path or -o go-template-file=path.
var fileFlag = regexp.MustCompile(
	`^(-\S*-file|--(cert|key|custom|template|kubeconfig|client-certificate|client-key|certificate-authority))(=|$)|` +
		`^[a-z-]+-file(=|$)`)

// mentioned lists what kubectl may read as a file. No other word counts, whatever lies beside the scenario, since
// these files are saved and exported with it.
func mentioned(k scenario.Kubectl) (names []string) {
	if folders := kustomizations(k); len(folders) > 0 {
		inside := func(folder string) bool { return !strings.HasPrefix(path.Clean(folder), "../") }
		return append(slices.DeleteFunc(folders, inside), ".") // an overlay reaches into its neighbours
	}
	for i, arg := range k.Own() {
		isValue := i > 0 && fileFlag.MatchString(k[i-1]) && !strings.Contains(k[i-1], "=")
		if isValue || fileFlag.MatchString(arg) || k.Verb() == "cp" {
			names = append(names, afterEquals(arg))
		}
	}
	return append(names, k.Filenames()...)
}

func afterEquals(arg string) string { return arg[strings.LastIndex(arg, "=")+1:] }

// preview builds a kustomization that kubectl will build again, to know its files, its images and what it needs of the
// cluster. The release's own kustomize has the last word, so a folder that cannot be built here has no manifests.
func (l *loader) preview(step *scenario.Step, folder string) []scenario.Manifest {
	text, read, err := render.Kustomize(l.files, folder)
	if strings.HasPrefix(folder, "../") {
		err = render.ErrOutside
	}
	if errors.Is(err, render.ErrOutside) {
		l.Addf(step.LineOf("kubectl"), "cannot hand %s to kubectl: %v", folder, err)
	}
	if err != nil {
		return nil
	}
	for name, content := range read {
		if _, attached := step.Attached[name]; !attached {
			step.Attached[name], l.trees[name] = content, map[string][]byte{name: content}
		}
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
		if len(variablesIn(l.parsed[file])) > 0 {
			delete(step.Attached, file)
		}
	}
}
