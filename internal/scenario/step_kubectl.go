package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/render"
)

// Kubectl is the arguments of a kubectl step. They are read only as far as it takes to know which
// files to hand over, and what the command can change.
type Kubectl []string

// own leaves out the command that follows a `--`.
func (k Kubectl) own() Kubectl {
	if end := slices.Index(k, "--"); end >= 0 {
		return k[:end]
	}
	return k
}

// globalFlags take a value, which may come as a word of its own before the verb.
var globalFlags = strings.Fields(`-n --namespace -s --server -v --v --as --as-group --context --kubeconfig --request-timeout
	--token --user --cluster --certificate-authority --client-certificate --client-key`)

// words are the arguments that are not flags: the verb, and then kinds, names and some values.
func (k Kubectl) words() (words []string) {
	for i, arg := range k.own() {
		if !strings.HasPrefix(arg, "-") && (i == 0 || !slices.Contains(globalFlags, k[i-1])) {
			words = append(words, arg)
		}
	}
	return words
}

// Verb is the subcommand.
func (k Kubectl) Verb() string { return append(k.words(), "")[0] }

// values returns what a flag is set to, as `-f x`, `-f=x`, `-fx`, `--filename x` or `--filename=x`.
func (k Kubectl) values(short, long string) (values []string) {
	own := k.own()
	for i, arg := range own {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case (name == short || name == long) && joined:
			values = append(values, value)
		case (name == short || name == long) && i+1 < len(own):
			values = append(values, own[i+1])
		case short != "" && strings.HasPrefix(arg, short) && arg != short:
			values = append(values, arg[len(short):])
		}
	}
	return values
}

// Has says whether one of the flags is given.
func (k Kubectl) Has(flags ...string) bool {
	return slices.ContainsFunc(k.own(), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

func (k Kubectl) namespace() string {
	return cmp.Or(k.values("-n", "--namespace")...)
}

// filenames are the values of -f, which to `logs` means something else.
func (k Kubectl) filenames() (names []string) {
	if k.Verb() == "logs" {
		return nil
	}
	for _, value := range k.values("-f", "--filename") {
		names = append(names, strings.Split(value, ",")...)
	}
	return names
}

func (k Kubectl) kustomizations() []string { return k.values("-k", "--kustomize") }

func (k Kubectl) namesFiles() bool { return len(k.filenames())+len(k.kustomizations()) > 0 }

// mentioned lists all that could be the name of a file, as in --from-file=key=path.
func (k Kubectl) mentioned() (names []string) {
	if k.Verb() == "kustomize" || len(k.kustomizations()) > 0 {
		return []string{"."} // an overlay reaches into its neighbours
	}
	for _, arg := range k.own() {
		names = append(names, arg[strings.LastIndex(arg, "=")+1:])
	}
	return append(names, k.filenames()...)
}

var (
	readingVerbs = strings.Fields(`api-resources api-versions cluster-info completion describe diff events explain get
		kustomize logs port-forward top version wait __complete`)
	// writingVerbs can make or label an object whose name is among the arguments.
	writingVerbs = strings.Fields("autoscale create expose label patch run set")
	// namespacedVerbs change only the objects that they name.
	namespacedVerbs = strings.Fields("annotate apply autoscale create delete exec expose label patch replace rollout run scale set")
)

func kubectlScope(s Step) scope {
	k := s.Kubectl
	found := manifestsScope(s.Manifests)
	if namespace := k.namespace(); namespace != "" {
		found.objects = []Subject{{Namespace: namespace}}
	}
	found.services = k.Verb() == "expose" || k.Has("--expose") || k.Verb() == "create" && slices.ContainsFunc(k.words(),
		func(word string) bool { return slices.ContainsFunc(serviceKinds, ParseRef(word).IsKind) })
	found.opaque = !slices.Contains(readingVerbs, k.Verb())
	// What relapse cannot read may have a Service.
	found.services = found.services || usesServices.MatchString(oneLine(k...)) ||
		found.opaque && len(k.kustomizations()) > 0 && len(s.Manifests) == 0
	found.machine = s.Background || k.Verb() == "debug" || k.Verb() == "cp" || k.Verb() == "config" || k.Has("--privileged", "--overrides")
	switch {
	case s.Background:
		found.beyond = "kubectl in the background"
	case !found.opaque:
		found.beyond = ""
	case !slices.Contains(namespacedVerbs, k.Verb()):
		found.beyond = "kubectl " + k.Verb()
	case k.Has("-A", "--all-namespaces", "--raw", "-k", "--kustomize", "--privileged", "--overrides"),
		len(k.filenames()) > 0 && len(s.Manifests) == 0, slices.ContainsFunc(k.words(), namesClusterWideKind):
		found.beyond = "a kubectl command that may reach beyond its namespace"
	}
	return found
}

func namesClusterWideKind(word string) bool {
	return slices.ContainsFunc(strings.Split(word, ","), func(part string) bool { return ParseRef(part).ClusterWide() })
}

func (v validator) checkKubectl(s Step, _ []Step) {
	k, line := s.Kubectl, s.of("kubectl")
	switch {
	case k[0] == "kubectl":
		v.addf(line, "the list has only kubectl's arguments; remove the first item")
	case strings.Contains(k.Verb(), " "):
		v.addf(line, "give each argument an item of its own, like [%s]", strings.Join(strings.Fields(k.Verb()), ", "))
	case slices.ContainsFunc(k.own(), func(arg string) bool { return slices.Contains([]string{"|", ">", "&&", "2>&1"}, arg) }):
		v.addf(line, "no shell reads these arguments; match the output with `step: {name: …, output: …}`, or keep it with saveAs")
	}
}

// loadKubectl reads the files that the arguments mention, and the manifests in those of -f.
func (l *loader) loadKubectl(step *Step, vars Vars) {
	k, line := step.Kubectl, step.of("kubectl")
	step.files = map[string][]byte{}
	for _, name := range k.mentioned() {
		tree, err := l.tree(name)
		if err != nil {
			l.addf(line, "cannot hand %s to kubectl: %v", name, err)
		}
		maps.Copy(step.files, tree)
	}
	for _, name := range k.filenames() {
		switch tree, _ := l.tree(name); {
		case name == "-" || strings.Contains(name, "://"):
			l.addf(line, "kubectl has no input and no network here; save the manifests in the scenario's folder, and name that file")
		case len(tree) == 0 && !path.IsAbs(name):
			l.addf(line, "cannot hand %s to kubectl: %v", name, l.noSuchFile(path.Clean(name)))
		case !k.Has("--raw"):
			l.loadKubectlManifests(step, path.Clean(name), tree, vars)
		}
	}
	for _, folder := range k.kustomizations() {
		step.addKubectlManifests(l.preview(path.Clean(folder)))
	}
}

// preview builds a kustomization that kubectl will build again, to know its images and what it needs of the cluster.
// The release's own kustomize has the last word, so a folder that cannot be built here has no manifests.
func (l *loader) preview(folder string) []Manifest {
	text, _, err := render.Kustomize(l.files, folder)
	if err != nil {
		return nil
	}
	output := problems{file: filepath.Join(l.dir, folder) + " (as built)", list: new([]error)}
	return l.manifestsIn(parseDocuments(text, output), output, nil)
}

func (s *Step) addKubectlManifests(manifests []Manifest) {
	for _, m := range manifests {
		if home := cmp.Or(m.Namespace, s.Kubectl.namespace()); !ownNamespace(home) {
			m.Home = home
		}
		s.Manifests = append(s.Manifests, m)
	}
}

func (l *loader) loadKubectlManifests(step *Step, name string, tree map[string][]byte, vars Vars) {
	k := step.Kubectl
	for _, file := range slices.Sorted(maps.Keys(tree)) {
		inFolder := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) &&
			(path.Dir(file) == name || k.Has("-R", "--recursive"))
		if file != name && !inFolder {
			continue
		}
		// A step that may fail can be about a file that is no manifest. kubectl then gets it as it is.
		before := len(*l.list)
		manifests := l.manifests(step.of("kubectl"), file, vars)
		if step.AllowFailure && len(*l.list) > before {
			*l.list = (*l.list)[:before]
			delete(l.parsed, file)
			delete(l.texts, file)
			continue
		}
		step.addKubectlManifests(manifests)
		if nodesHaveVariable(l.parsed[file]) {
			delete(step.files, file)
		}
	}
}

func nodesHaveVariable(documents []*yaml.Node) (found bool) {
	eachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) { found = found || HasVariable(node.Value) })
	return found
}

// Files returns what a kubectl step finds in its working folder, by name. Manifests that have variables
// are written anew. All else is as it was saved.
func (s Step) Files() (map[string][]byte, error) {
	files := maps.Clone(s.files)
	for _, m := range s.Manifests {
		if _, asSaved := s.files[m.Path]; asSaved || s.Kubectl == nil || m.Path == "" {
			continue
		}
		body, err := m.Body.JSON()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		files[m.Path] = slices.Concat(files[m.Path], body, []byte("\n"))
	}
	return files, nil
}
