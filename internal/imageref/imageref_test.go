package imageref

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestNamesAreThoseOfARuntime(t *testing.T) {
	hex := strings.Repeat("ab", 32)
	for text, want := range map[string][2]string{
		"redis":                      {"docker.io/library/redis:latest"},
		"docker.io/redis:7":          {"docker.io/library/redis:7"},
		"index.docker.io/team/app:7": {"docker.io/team/app:7"},
		"localhost/app":              {"localhost/app:latest"},
		"127.0.0.1:5000/team/app":    {"127.0.0.1:5000/team/app:latest"},

		"redis:7@sha256:" + hex: {"docker.io/library/redis@sha256:" + hex, "docker.io/library/redis:sha256-" + hex},

		"host.test:5/a@sha256:" + hex: {"host.test:5/a@sha256:" + hex, "host.test:5/a:sha256-" + hex},
	} {
		ref, err := Parse(text)
		assert.NilError(t, err)
		if want[1] == "" {
			want[1] = want[0]
		}
		assert.Check(t, cmp.Equal([2]string{ref.String(), ref.Stored().String()}, want))
	}
	for _, text := range []string{"", "Redis", "redis:", "redis 7", "redis@sha256:ab", "https://host.test/app"} {
		_, err := Parse(text)
		assert.Check(t, cmp.ErrorContains(err, "is not an image name"), text)
	}
}

func TestTheMostExactSwapWins(t *testing.T) {
	swaps := map[string]string{"redis:7": "seven", "redis": "any", "host:5/app": "app", "*": "rest"}
	for image, want := range map[string]string{
		"redis:7@sha256:ab": "seven", "redis:8": "any", "host:5/app": "app",
		"host:5/app:${TAG}": "app", "nginx": "rest",
	} {
		assert.Check(t, cmp.Equal(Swap(image, swaps), want), image)
	}
}
