package load

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

func withRegistry(registry, image string) (*scenario.Scenario, error) {
	return loadText(strings.Replace(clean, "steps:", "sidecars: [{name: hub, registry: {"+registry+"}}]\nsteps:", 1),
		pod+"spec: {containers: [{name: main, image: '"+image+"'}]}\n")
}

func TestTheImagesOfARegistryAreNotLookedForOnTheHost(t *testing.T) {
	for listed, image := range map[string]string{
		"busybox": "hub.test/busybox:latest", "'redis:7'": "hub.test/redis:7", "'quay.io/team/app:1'": "hub.test/team/app:1",
	} {
		s, err := withRegistry("images: ["+listed+"]", image)
		assert.NilError(t, err)
		assert.Check(t, cmp.Len(s.FoundImages(), 0))
	}
}

func TestTheMistakesOfARegistry(t *testing.T) {
	for registry, want := range map[string]string{
		"user: ci, password: x":                       `:4: registry needs "images"`,
		"images: [busybox], user: ci":                 ":4: a login needs both user and password",
		"images: [busybox], user: 'a:b', password: x": ":4: a user's name cannot have a colon",
		"images: [busybox, relapse/agent]":            ":4: only nodes have relapse/agent",
		"images: ['busybox:1.36']":                    "pod.yaml:1: the side container hub has no hub.test/busybox",
	} {
		_, err := withRegistry(registry, "hub.test/busybox")
		assert.Check(t, cmp.ErrorContains(err, want))
	}
}
