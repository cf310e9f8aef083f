package release

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/cache"
)

// micromamba has 1.34.0 to 1.34.2, but no client for 1.34.1. The kubectl that it installs holds the package that was
// asked for.
const micromamba = `#!/bin/sh
case "$1 $3" in
"search kubernetes-client") echo '{"result": {"pkgs": [{"version": "1.34.0"}, {"version": "1.34.2"}]}}' ;;
search*) echo '{"result": {"pkgs": [{"version": "1.34.0"}, {"version": "1.34.1"}, {"version": "1.34.2"}]}}' ;;
*) case $5 in kubernetes-client*) mkdir -p "${4#*=}/bin"; printf %s "$5" >"${4#*=}/bin/kubectl" ;; esac ;;
esac
`

// withMicromamba returns a cache, and puts the script above on PATH. Downloads are off.
func withMicromamba(t *testing.T) *cache.Cache {
	t.Helper()
	bin := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte(micromamba), 0o700))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("RELAPSE_NO_PULL", "1")
	t.Setenv("RELAPSE_RELEASE_URL", "")
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	return c
}

func TestAReleaseGetsItsOwnKubectl(t *testing.T) {
	c := withMicromamba(t)
	for patch, want := range []struct {
		installed string
		own       bool
	}{{"kubernetes-client==1.34.0", true}, {"kubernetes-client=1.34", false}} {
		found, err := NewCatalogue(c, "amd64").Resolve(t.Context(), Version{Minor: 34, Patch: patch})
		assert.NilError(t, err)
		own, err := found.HasKubectl(t.Context())
		assert.NilError(t, err)
		assert.Equal(t, own, want.own)
		paths, err := found.Source.Fetch(t.Context(), found.Version, []string{"kubectl"}, t.TempDir())
		assert.NilError(t, err)
		installed, err := os.ReadFile(paths["kubectl"])
		assert.NilError(t, err)
		assert.Equal(t, string(installed), want.installed)
	}
}
