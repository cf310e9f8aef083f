package render

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestAnOverlayDoesNotClimbOutOfALink(t *testing.T) {
	base := &fstest.MapFile{Data: []byte("configMapGenerator: [{name: a}]")}
	files := fstest.MapFS{
		"deep/overlay/kustomization.yaml": {Data: []byte("resources: [../base]")},
		"deep/base/kustomization.yaml":    base, "base/kustomization.yaml": base,
		"overlay": {Mode: fs.ModeSymlink, Data: []byte("deep/overlay")},
		"linked":  {Mode: fs.ModeSymlink, Data: []byte("deep")},
	}
	_, _, err := Kustomize(files, "overlay")
	assert.Check(t, cmp.ErrorContains(err, "name the real folder, deep/overlay"))
	_, _, err = Kustomize(files, "linked/overlay")
	assert.Check(t, err)
}
