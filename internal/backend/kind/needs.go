package kind

import (
	"slices"
	"strings"
)

// Needs lists what another host must be given to start the plan's cluster with no network: the engine's images,
// and folders of the cache.
func (p *Plan) Needs() (images, folders []string) {
	images = slices.Clone(p.spec.Images)
	if p.spec.Release.Ready() {
		images = append(images, p.spec.Release.Origin)
	}
	for _, side := range p.spec.Sidecars {
		if side.Image != "" {
			images = append(images, side.Image)
		}
	}
	for _, name := range p.lease.Names() {
		if strings.HasPrefix(name, "localhost/") {
			images = append(images, name)
		} else {
			folders = append(folders, name)
		}
	}
	return images, folders
}
