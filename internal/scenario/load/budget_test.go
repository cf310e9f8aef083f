package load

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

const applyingHead = "apiVersion: relapse/v1\nkind: Scenario\nname: t\nfixed: [{object: {ref: widget/w}}]\n"

func TestWhatAllCasesWouldExpandIsRefusedBeforeAnyIs(t *testing.T) {
	widget := "{apiVersion: a.b/v1, kind: Widget, metadata: {name: w}, a: &a [" + strings.Repeat("x, ",
		500) + "], b: [" + strings.Repeat("*a, ", 1000) + "]}"
	var cases string
	for i := range 5 {
		cases += fmt.Sprintf("- {name: c%d, expect: fixed, vars: {n: '%[1]d'}}\n", i)
	}
	for step, over := range map[string]bool{
		"{apply: w.yaml}": true, "{apply: {file: .}}": true, "{apply: w.yaml, when: {n: '1'}}": false,
	} {
		files := fstest.MapFS{"w.yaml": {Data: []byte(widget)}}
		l := loader{source: newSource("", FileName, nil), files: files, Problems: check.NewProblems("")}
		assert.Check(t, l.affordsAll(parse(t, applyingHead+"steps: ["+step+"]\ncases:\n"+cases)) != over, step)
		assert.Check(t, cmp.Equal(strings.Contains(fmt.Sprint(l.Err()), "w.yaml:1: with variables expanded"), over), step)
	}
}

func TestACopyIsAsPrivateAsItsOriginal(t *testing.T) {
	const widget = "{apiVersion: a.b/v1, kind: Widget, metadata: {name: %s}}"
	s, err := File(fstest.MapFS{
		FileName:    {Data: []byte(applyingHead + "steps: [{apply: open.yaml}, {apply: shut.yaml}]"), Mode: 0o444},
		"open.yaml": {Data: fmt.Appendf(nil, widget, "w"), Mode: 0o644},
		"shut.yaml": {Data: fmt.Appendf(nil, widget, "x"), Mode: 0o600},
	}, "", FileName)
	assert.NilError(t, err)
	s, err = Edit(s, func(files *Files) {
		files.Manifests["new.yaml"] = files.Manifests["shut.yaml"]
		scenario.SetChild(files.Scenario, "steps", parse(t, "[{apply: open.yaml}, {apply: shut.yaml}, {apply: new.yaml}]"))
	})
	assert.NilError(t, err)
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "usual"), nil, 0o644))
	assert.NilError(t, Save(s, dir))
	modeOf := func(name string) fs.FileMode {
		info, err := os.Stat(filepath.Join(dir, name))
		assert.NilError(t, err)
		return info.Mode()
	}
	for name, want := range map[string]fs.FileMode{
		FileName: modeOf("usual"), "open.yaml": modeOf("usual"), "shut.yaml": 0o600, "new.yaml": 0o600,
	} {
		assert.Check(t, cmp.Equal(modeOf(name), want), name)
	}
}

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var document yaml.Node
	assert.NilError(t, yaml.Unmarshal([]byte(text), &document))
	return document.Content[0]
}
