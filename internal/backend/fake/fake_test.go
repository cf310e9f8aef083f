package fake

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend"
)

func TestOnlyTestsImportTheFake(t *testing.T) {
	checked, forTests := 0, regexp.MustCompile(`/internal/(backend/fake|run/runtest)"$`)
	assert.NilError(t, filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") ||
			filepath.Base(filepath.Dir(path)) == "runtest" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, imported := range file.Imports {
			assert.Check(t, !forTests.MatchString(imported.Path.Value), "%s imports %s", path, imported.Path.Value)
		}
		return nil
	}))
	assert.Assert(t, checked > 100, "the walk did not start at the module's root")
}

// complaints is a test that notes its failures.
type complaints struct {
	testing.TB
	made []string
}

func (c *complaints) Cleanup(func()) {}

func (c *complaints) Errorf(format string, args ...any) {
	c.made = append(c.made, fmt.Sprintf(format, args...))
}

func TestTheLedgerReportsLeaksAndMisuse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := &complaints{TB: t}
		b := New(inner)
		plan, err := b.Prepare(t.Context(), backend.Spec{Nodes: make([]backend.NodeSpec, 1)})
		assert.NilError(t, err)
		cluster, err := plan.Create(t.Context(), "")
		assert.NilError(t, err)
		b.checkLedger()
		plan.Close()
		assert.NilError(t, cluster.Delete(t.Context()))
		b.checkLedger()
		_, err = cluster.API().Now(t.Context())
		assert.NilError(t, err)
		assert.NilError(t, cluster.Park())
		assert.DeepEqual(t, inner.made, []string{
			"1 clusters, 1 plans and 0 streams have leaked",
			"GET /version was called on cluster fake-0 after its end",
			"the life of cluster fake-0 was ended twice",
		})
	})
}
