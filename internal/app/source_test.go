package app_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/app"
)

func TestExportedManifestsAreCleaned(t *testing.T) {
	cleaning := app.Cleaning{Images: map[string]string{"registry.example/web": "busybox"}}
	a, err := app.Source{Paths: []string{filepath.Join("testdata", "exported.yaml")}, Cleaning: cleaning}.Read()
	assert.NilError(t, err)
	golden.AssertBytes(t, a.Files[app.ManifestsFile].Data, "cleaned.yaml")
	assert.DeepEqual(t, a.Images, []string{"redis:7"})
}

func TestACopyIsAsPrivateAsItsOriginal(t *testing.T) {
	dir, secret := t.TempDir(), []byte("{apiVersion: v1, kind: Secret, metadata: {name: a}}")
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "secret.yaml"), secret, 0o600))
	a, err := app.Source{Paths: []string{dir}}.Read()
	assert.NilError(t, err)
	assert.Equal(t, a.Files[app.ManifestsFile].Mode, fs.FileMode(0o600))
}
