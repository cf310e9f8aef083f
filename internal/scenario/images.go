package scenario

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/imageref"
)

var builtInImage = regexp.MustCompile(
	`^((docker\.io/)?((library/)?busybox|relapse/agent)|(registry\.k8s\.io|k8s\.gcr\.io)/pause)(:|$)`)

// BuiltInImage says whether every node has an image, under any tag.
func BuiltInImage(name string) bool { return builtInImage.MatchString(StoredImage(name)) }

// PinnedImage says whether an image is named by its digest.
func PinnedImage(name string) bool {
	ref, err := imageref.Parse(name)
	return err == nil && ref.Digest != ""
}

// StoredImage is a name by which nodes can pull an image. That is another only for a pinned one.
func StoredImage(name string) string {
	if ref, err := imageref.Parse(name); err == nil && ref.Digest != "" {
		return ref.Stored().String()
	}
	return name
}

// SameImage says whether two names mean one image of a node's store.
func SameImage(a, b string) bool {
	first, errA := imageref.Parse(a)
	second, errB := imageref.Parse(b)
	return errA == nil && errB == nil && first.Stored() == second.Stored()
}

// FoundImage is an image that a manifest names.
type FoundImage struct {
	Name, File string
	Line       int
	// Required is set for an application's. A bug report's manifest may name an image that no pod ever starts,
	// and a chart one that it does not have on a cluster.
	Required bool
}

// eachImage visits the image of each container and image volume, at any depth.
func eachImage(root *yaml.Node, visit func(*yaml.Node)) {
	EachValue(root, func(node *yaml.Node) {
		for _, key := range []string{"initContainers", "containers", "ephemeralContainers"} {
			for _, container := range Child(node, key).Content {
				if image := Child(container, "image"); image.Value != "" {
					visit(image)
				}
			}
		}
		for _, volume := range Child(node, "volumes").Content {
			if image := Child(Child(volume, "image"), "reference"); image.Value != "" {
				visit(image)
			}
		}
	})
}

// Images lists those of the manifest's containers.
func (m Manifest) Images() (names []string) {
	eachImage(m.Body.node, func(image *yaml.Node) { names = append(names, image.Value) })
	return names
}

// AboutPulls says whether an observation mentions pulls, so that a missing image may be what is tested.
func (s *Scenario) AboutPulls() bool {
	return slices.ContainsFunc(s.Observations(), func(o Observation) bool {
		// The names of a line, and an application's own words, are not about Kubernetes' pulls.
		var about string
		switch {
		case o.Event != nil:
			about = o.Event.Reason + o.Event.Message
		case o.Pod != nil:
			about = o.Pod.Waiting
		case o.Object != nil:
			about = o.Object.CEL
		case o.Journal != nil, o.Step != nil:
			about = o.Need().Pattern
		case o.Need().Probe.Component != "":
			about = o.String()
		}
		return strings.Contains(strings.ToLower(about), "pull")
	})
}

// FoundImages lists the images of the manifests that are not built in, listed under `images` or in a side container.
func (s *Scenario) FoundImages() (found []FoundImage) {
	if s.AboutPulls() {
		return nil
	}
	seen := map[string]bool{}
	for _, step := range s.AllSteps() {
		required := (step.AsWritten || len(s.Bug) == 0 || len(s.Namespaces) > 0) && !step.Preview.Uncertain()
		for _, m := range step.Manifests {
			eachImage(m.Body.node, func(image *yaml.Node) {
				name := image.Value
				registry, _ := s.RegistryOf(name)
				provided := registry != "" || BuiltInImage(name) || slices.Contains(s.Images, name)
				if !provided && !seen[name] && !HasVariable(name) && !step.Delivery().DryRun {
					found, seen[name] = append(found, FoundImage{name, m.File, image.Line, required}), true
				}
			})
		}
	}
	return found
}

// WithStoredImages returns the manifest with each image under its StoredImage name.
func (m Manifest) WithStoredImages() Manifest {
	m.Body.node = Vars{}.ExpandNode(m.Body.node)
	eachImage(m.Body.node, func(image *yaml.Node) { image.Value = StoredImage(image.Value) })
	return m
}
