package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kubectl is the arguments of a kubectl step. They are read only as far as it takes to know which
// files to hand over, and what the command can change.
type Kubectl []string

// Own leaves out the command that follows a `--`.
func (k Kubectl) Own() Kubectl {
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
	for i, arg := range k.Own() {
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
	own := k.Own()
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
	return slices.ContainsFunc(k.Own(), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// Namespace is the value of -n.
func (k Kubectl) Namespace() string {
	return cmp.Or(k.values("-n", "--namespace")...)
}

// Filenames are the values of -f, which to `logs` means something else.
func (k Kubectl) Filenames() (names []string) {
	if k.Verb() == "logs" {
		return nil
	}
	for _, value := range k.values("-f", "--filename") {
		names = append(names, strings.Split(value, ",")...)
	}
	return names
}

// Kustomizations are the values of -k.
func (k Kubectl) Kustomizations() []string { return k.values("-k", "--kustomize") }

func (k Kubectl) namesFiles() bool { return len(k.Filenames())+len(k.Kustomizations()) > 0 }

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
	if namespace := k.Namespace(); namespace != "" {
		found.objects = []Subject{{Namespace: namespace}}
	}
	found.services = k.Verb() == "expose" || k.Has("--expose") || k.Verb() == "create" && slices.ContainsFunc(k.words(),
		func(word string) bool { return slices.ContainsFunc(serviceKinds, ParseRef(word).IsKind) })
	found.opaque = !slices.Contains(readingVerbs, k.Verb())
	// What relapse cannot read may have a Service.
	found.services = found.services || usesServices.MatchString(oneLine(k...)) ||
		found.opaque && len(k.Kustomizations()) > 0 && len(s.Manifests) == 0
	found.machine = s.Background || k.Verb() == "debug" || k.Verb() == "cp" || k.Verb() == "config" || k.Has("--privileged", "--overrides")
	switch {
	case s.Background:
		found.beyond = "kubectl in the background"
	case !found.opaque:
		found.beyond = ""
	case !slices.Contains(namespacedVerbs, k.Verb()):
		found.beyond = "kubectl " + k.Verb()
	case k.Has("-A", "--all-namespaces", "--raw", "-k", "--kustomize", "--privileged", "--overrides"),
		len(k.Filenames()) > 0 && len(s.Manifests) == 0, slices.ContainsFunc(k.words(), namesClusterWideKind):
		found.beyond = "a kubectl command that may reach beyond its namespace"
	}
	return found
}

func namesClusterWideKind(word string) bool {
	return slices.ContainsFunc(strings.Split(word, ","), func(part string) bool { return ParseRef(part).ClusterWide() })
}

// Files returns what a kubectl step finds in its working folder, by name. Manifests that have variables
// are written anew. All else is as it was saved.
func (s Step) Files() (map[string][]byte, error) {
	files := maps.Clone(s.Attached)
	for _, m := range s.Manifests {
		if _, asSaved := s.Attached[m.Path]; asSaved || s.Kubectl == nil || m.Path == "" {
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
