package app

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// tokenVolume matches the volume that admission adds for a service account's token.
var tokenVolume = regexp.MustCompile(`^(kube-api-access|[a-z0-9-]+-token)-[a-z0-9]{5}$`)

// eachList visits each list that is the value of one of the keys, at any depth.
func eachList(node *yaml.Node, keys []string, visit func(list *yaml.Node)) {
	for i, item := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && item.Kind == yaml.SequenceNode && slices.Contains(keys, node.Content[i-1].Value) {
			visit(item)
		}
		eachList(item, keys, visit)
	}
}

func dropTokenVolumes(object *yaml.Node) {
	eachList(object, []string{"volumes", "volumeMounts"}, func(list *yaml.Node) {
		list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool { return tokenVolume.MatchString(at(item, "name").Value) })
	})
}

// Swap returns the image that runs in place of one.
func (c Cleaning) Swap(image string) (to string, swapped bool) {
	name, _, _ := strings.Cut(image, "@")
	repository := name
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		repository = name[:colon]
	}
	to = cmp.Or(c.Images[image], c.Images[name], c.Images[repository], c.Images["*"])
	return cmp.Or(to, image), to != ""
}

func (m *Manifests) mapImages(object *yaml.Node, c Cleaning) {
	eachList(object, []string{"containers", "initContainers"}, func(list *yaml.Node) {
		for _, container := range list.Content {
			image := at(container, "image")
			var swapped bool
			image.Value, swapped = c.Swap(image.Value)
			// The original's own entrypoint kept it running; busybox's would end at once.
			if swapped && scenario.BuiltInImage(image.Value) && at(container, "command").Kind == 0 {
				remove(container, "args")
				var command yaml.Node
				_ = command.Encode(map[string][]string{"command": {"sleep", "3600"}}) // plain data
				container.Content = append(container.Content, command.Content...)
			}
			if image.Value != "" && !strings.Contains(image.Value, "@") && !scenario.BuiltInImage(image.Value) && !slices.Contains(m.Images, image.Value) {
				m.Images = append(m.Images, image.Value)
			}
		}
	})
}
