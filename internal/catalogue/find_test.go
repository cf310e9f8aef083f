package catalogue_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestNoScenarioOfAFolderIsLeftOutInSilence(t *testing.T) {
	named := func(name string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("apiVersion: relapse/v1\nkind: Scenario\nname: " + name +
			"\nsteps: [{sleep: 1s}]\nbug: [{event: {reason: A}}]\nfixed: [{event: {reason: B}}]\n")}
	}
	manifest := &fstest.MapFile{Data: []byte("apiVersion: v1\nkind: Pod\n")}
	t.Chdir(t.TempDir())
	assert.NilError(t, os.CopyFS("all", fstest.MapFS{
		"a/scenario.yaml": named("a"), "a/variant.yaml": named("variant"), "b/scenario.yml": named("b"),
		"loose.yaml": named("loose"), "c/my-bug.yml": named("c"), "d/scenario.yaml.txt": named("d"),
		"group/e/scenario.yaml": named("e"),
		"shared/pod.yaml":       manifest, "README.md": named("quoted"),
	}))
	found, err := catalogue.Find("all", load.Options{})
	assert.NilError(t, err)
	assert.Assert(t, cmp.Len(found, 2))
	assert.Equal(t, found[0].Name+found[1].Name, "ab")

	var leftOut []string
	for _, warning := range catalogue.LeftOut([]string{"all"}) {
		path, _, _ := strings.Cut(warning, " is left out; name it")
		leftOut = append(leftOut, filepath.ToSlash(path))
	}
	assert.DeepEqual(t, leftOut,
		[]string{"all/loose.yaml", "all/c/my-bug.yml", "all/d/scenario.yaml.txt", "all/group/e/scenario.yaml"})
	assert.Check(t, cmp.Len(catalogue.LeftOut([]string{"all/a", "all/loose.yaml", "env-multibyte"}), 0))
}
