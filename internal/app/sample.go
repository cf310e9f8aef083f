package app

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

const sampleFile = "sample.yaml"

// ErrNoSample says that nothing shows what the application's controller acts on.
var ErrNoSample = errors.New("the application has no custom resource, or other object that a controller of its own " +
	"watches; add a sample of one, or name its file with --sample")

// ReadController reads an application, and apart from it the sample that its controller acts on. That is in the
// given files or, with none, among the application's own manifests.
func (s Source) ReadController(files []string) (controller, sample Application, err error) {
	s.KeepNamespaces = true // so that both parts agree on them
	if len(files) == 0 && slices.ContainsFunc(s.Paths, isChart) {
		return controller, sample, errors.New("a chart needs a sample of its custom resource; name that file " +
			"with --sample")
	}
	from := s
	if len(files) > 0 {
		from = Source{Paths: files, Stdin: s.Stdin}
	}
	r, err := from.readManifests()
	if err != nil {
		return controller, sample, err
	}
	samples, mode := r.manifests, modeOf(r.files...)
	if len(files) > 0 {
		controller, err = s.Read()
	} else {
		var rest []scenario.Manifest
		if rest, samples = splitSamples(r.manifests); len(samples) == 0 {
			return controller, sample, ErrNoSample
		} else if len(rest) == 0 {
			return controller, sample, errors.New("the files hold only custom resources; add the operator's own " +
				"manifests")
		}
		controller, err = s.applying(rest, ManifestsFile, mode)
	}
	if err != nil {
		return controller, sample, err
	}
	sample, err = s.applying(samples, sampleFile, mode)
	sample.Notes = nil // --image is meant for the controller
	return controller, sample, err
}

// splitSamples takes the custom resources whose definitions are there, or else any. With none, it takes the plain
// objects that a role lets the application watch, and that no other manifest names.
func splitSamples(all []scenario.Manifest) (rest, samples []scenario.Manifest) {
	custom := func(m scenario.Manifest) bool { return !m.Ref().BuiltIn() }
	defined := func(m scenario.Manifest) bool {
		return custom(m) && slices.ContainsFunc(all, func(other scenario.Manifest) bool {
			return at(other.Body.Node(), "spec", "names", "kind").Value == m.Kind
		})
	}
	watched := func(m scenario.Manifest) bool {
		return slices.Contains(plainKinds, m.Kind) && mayWatch(all, m) && !isNamed(all, m)
	}
	for _, isSample := range []func(scenario.Manifest) bool{defined, custom, watched} {
		if slices.ContainsFunc(all, isSample) {
			others := func(m scenario.Manifest) bool { return !isSample(m) }
			return slices.DeleteFunc(slices.Clone(all), isSample), slices.DeleteFunc(slices.Clone(all), others)
		}
	}
	return all, nil
}

// plainKinds are built in, and are not what a controller itself runs on.
var plainKinds = strings.Fields("Secret ConfigMap Ingress PersistentVolumeClaim")

func mayWatch(all []scenario.Manifest, m scenario.Manifest) bool {
	lists := func(rule *yaml.Node, key string, wanted func(string) bool) bool {
		return slices.ContainsFunc(at(rule, key).Content, func(item *yaml.Node) bool {
			return item.Value == "*" || wanted(item.Value)
		})
	}
	return slices.ContainsFunc(all, func(role scenario.Manifest) bool {
		return slices.ContainsFunc(at(role.Body.Node(), "rules").Content, func(rule *yaml.Node) bool {
			return lists(rule, "verbs", func(verb string) bool { return verb == "watch" || verb == "list" }) &&
				lists(rule, "resources", func(resource string) bool {
					return scenario.ParseRef(resource).IsKind(m.Kind)
				})
		})
	})
}

// isNamed says whether a workload refers to the object, as to its settings.
func isNamed(all []scenario.Manifest, m scenario.Manifest) (named bool) {
	for _, other := range all {
		scenario.EachValue(at(other.Body.Node(), "spec", "template", "spec"), func(node *yaml.Node) {
			named = named || node.Value == m.Name || strings.HasSuffix(node.Value, "="+m.Name) ||
				strings.HasSuffix(node.Value, "/"+m.Name)
		})
	}
	return named
}
