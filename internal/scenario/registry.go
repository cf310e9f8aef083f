package scenario

import (
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/imageref"
)

// Registry is a registry of images.
type Registry struct {
	Images   []string `yaml:"images" required:"true" doc:"busybox, or images of the host's engine. Pods find redis:7 as NAME.test/redis:7."`
	User     string   `yaml:"user" doc:"With password, the login that it asks for."`
	Password string   `yaml:"password"`
	Position
}

// RegistryHost is the name of a registry side container in the names of its images. No real host has such a name.
func (s Sidecar) RegistryHost() string { return s.Name + ".test" }

// NameInRegistry is an image's name in a registry side container, without the host or the tag.
func NameInRegistry(image imageref.Ref) string {
	return strings.TrimPrefix(strings.TrimPrefix(image.Repository, "docker.io/library/"), image.Registry+"/")
}

// RegistryOf names the side container that an image is pulled from, if there is one, and says whether that has it.
func (s *Scenario) RegistryOf(image string) (sidecar string, has bool) {
	wanted, _ := imageref.Parse(image) // one that is no name has no registry
	for _, side := range s.Sidecars {
		if side.Registry != nil && side.RegistryHost() == wanted.Registry {
			return side.Name, slices.ContainsFunc(side.Registry.Images, func(listed string) bool {
				own, _ := imageref.Parse(listed) // checked on loading
				return NameInRegistry(own) == NameInRegistry(wanted) && own.Tag == wanted.Tag
			})
		}
	}
	return "", false
}
