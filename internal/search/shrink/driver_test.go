package shrink_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/shrink"
)

func TestAShrinkWritesAScenarioThatLoads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fake.Scenario(t, strings.Replace(runtest.Asking, "steps: [", "steps: [{apply: more.yaml}, {sleep: 1s}, ", 1),
			"more.yaml", "{apiVersion: v1, kind: Service, metadata: {name: extra}}")
		out := filepath.Join(t.TempDir(), "small")
		answer, err := shrink.Scenario(t.Context(), runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{}),
			s, shrink.Options{Bad: "1.31", Good: "1.32", Out: out})
		assert.NilError(t, err)
		assert.Check(t, answer.Complete && answer.After == result.Size{Steps: 1})
		small, err := load.Path(out, nil)
		assert.NilError(t, err)
		assert.DeepEqual(t, small.CaseLabels(), []string{"1.31.0", "1.32.0"})
		_, err = os.Stat(filepath.Join(out, "more.yaml"))
		assert.ErrorIs(t, err, os.ErrNotExist)
	})
}

func TestAShrinkWritesNoSecretVariable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := shrink.Options{Bad: "1.31", Good: "1.32", Out: filepath.Join(t.TempDir(), "small")}
		runner := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{})
		answer, err := shrink.Scenario(t.Context(), runner, runtest.AskingWithSecrets(t), options)
		assert.NilError(t, err)
		runtest.CheckSaved(t, options.Out, options.Out, answer.Needs)
	})
}
