package app

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/scenario"
)

// tokenVolume matches the volume that admission adds for a service account's token.
var tokenVolume = regexp.MustCompile(`^(kube-api-access|[a-z0-9-]+-token)-[a-z0-9]{5}$`)

func dropTokenVolumes(object *yaml.Node) {
	isToken := func(item *yaml.Node) bool { return tokenVolume.MatchString(at(item, "name").Value) }
	scenario.EachValue(object, func(node *yaml.Node) {
		for _, list := range []*yaml.Node{at(node, "volumes"), at(node, "volumeMounts")} {
			if list.Kind == yaml.SequenceNode {
				list.Content = slices.DeleteFunc(list.Content, isToken)
			}
		}
	})
}

// swapImages makes the swaps, and notes the images that must come from the host's engine.
func (m *Manifests) swapImages(manifest scenario.Manifest, swaps map[string]string) {
	scenario.SwapImages(manifest.Body.Node(), swaps)
	for _, image := range manifest.Images() {
		if !strings.Contains(image, "@") && !scenario.BuiltInImage(image) && !slices.Contains(m.Images, image) {
			m.Images = append(m.Images, image)
		}
	}
}

// unusedSwaps has a note for each swap that fits no container, as a mistyped one does.
func unusedSwaps(manifests []scenario.Manifest, swaps map[string]string) (notes []string) {
	var images []string
	for _, m := range manifests {
		images = append(images, m.Images()...)
	}
	for _, from := range slices.Sorted(maps.Keys(swaps)) {
		fits := func(image string) bool { return imageref.Swap(image, map[string]string{from: swaps[from]}) != "" }
		if !slices.ContainsFunc(images, fits) {
			notes = append(notes, "--image "+from+" fits no container, so nothing is replaced for it")
		}
	}
	return notes
}
