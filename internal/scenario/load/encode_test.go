package load_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func encoded(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	text, err := load.Marshal(scenario.Encode(s))
	assert.NilError(t, err)
	return string(text)
}

func TestAnEncodedScenarioLoadsAsItself(t *testing.T) {
	files, err := fs.Glob(os.DirFS("../../../scenarios"), "*/"+load.FileName)
	assert.NilError(t, err)
	assert.Assert(t, len(files) > 0)
	for _, file := range files {
		s, err := load.Path(filepath.Join("../../../scenarios", file), nil)
		assert.NilError(t, err)
		s, err = load.Standalone(s)
		assert.NilError(t, err)
		again, err := load.Edit(s, func(files *load.Files) { files.Scenario = scenario.Encode(s) })
		assert.NilError(t, err, file)
		assert.Check(t, cmp.Equal(encoded(t, again), encoded(t, s)), file)
		for i, line := range s.Observations() {
			assert.Check(t, cmp.Equal(again.Observations()[i].String(), line.String()), file)
		}
	}
}
