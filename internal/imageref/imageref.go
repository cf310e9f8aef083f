// Package imageref reads the names of container images.
package imageref

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Ref is an image's name in full, as a container runtime has it. It has a Tag or a Digest, and never both.
type Ref struct {
	// Registry is like docker.io, and Repository like docker.io/library/redis.
	Registry, Repository string
	Tag, Digest          string
}

// Parse reads a name such as redis, redis:7 or quay.io/team/app@sha256:….
func Parse(text string) (Ref, error) {
	parsed, err := name.ParseReference(text)
	if err != nil {
		return Ref{}, fmt.Errorf("%q is not an image name; write it like redis:7", text)
	}
	ref := Ref{Registry: parsed.Context().RegistryStr()}
	if ref.Registry == name.DefaultRegistry {
		ref.Registry = "docker.io"
	}
	ref.Repository = ref.Registry + "/" + parsed.Context().RepositoryStr()
	if _, pinned := parsed.(name.Digest); pinned {
		ref.Digest = parsed.Identifier()
	} else {
		ref.Tag = parsed.Identifier()
	}
	return ref, nil
}

func (r Ref) String() string {
	if r.Digest != "" {
		return r.Repository + "@" + r.Digest
	}
	return r.Repository + ":" + r.Tag
}

// Stored is the name that an image has in a node's store. A digest becomes a tag, since the store keeps
// layers unpacked, and so under other digests.
func (r Ref) Stored() Ref {
	if r.Digest != "" {
		r.Tag, r.Digest = strings.Replace(r.Digest, ":", "-", 1), ""
	}
	return r
}

// Swap returns what swaps has for an image: under its name with or without its digest and tag, or else under *.
// It does not Parse, since the images that most need a swap are placeholders such as REGISTRY/app:${TAG}.
func Swap(image string, swaps map[string]string) string {
	tagged, _, _ := strings.Cut(image, "@")
	folder, base := path.Split(tagged)
	base, _, _ = strings.Cut(base, ":")
	return cmp.Or(swaps[image], swaps[tagged], swaps[folder+base], swaps["*"])
}
