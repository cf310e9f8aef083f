package check

import (
	"strings"

	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkRegistry(side scenario.Sidecar) {
	r := side.Registry
	switch {
	case (r.User == "") != (r.Password == ""):
		v.Addf(r.Line, "a login needs both user and password; for an open registry, give neither")
	case strings.Contains(r.User, ":") || strings.HasPrefix(r.User, "-"):
		v.Addf(r.LineOf("user"), "a user's name cannot have a colon, or start with a dash; choose another")
	case len(r.Password) > 72 || strings.ContainsAny(r.Password, "\r\n"):
		v.Addf(r.LineOf("password"), "a password is one line of up to 72 bytes; shorten it")
	case side.Port != 0:
		v.Addf(side.LineOf("port"), "a registry has its own port; remove this")
	}
	for _, image := range r.Images {
		switch ref, err := imageref.Parse(image); {
		case err != nil:
			v.Addf(r.LineOf("images"), "%v", err)
		case ref.Digest != "":
			v.Addf(r.LineOf("images"), "the registry gives %s another digest; name it by a tag", image)
		case scenario.BuiltInImage(image) && scenario.NameInRegistry(ref) != "busybox":
			v.Addf(r.LineOf("images"), "only nodes have %s; use busybox, or an image of the host's engine", image)
		}
	}
	if v.AboutPulls() {
		return // an image that it lacks may be what is tested
	}
	for _, m := range v.Manifests() {
		for _, image := range m.Images() {
			if from, has := v.RegistryOf(image); from == side.Name && !has {
				v.In(m.File).Addf(m.Line,
					"the side container %s has no %s; list it under registry.images, with its tag", side.Name, image)
			}
		}
	}
}
