package bisect_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/search/bisect"
)

func TestACommandJudgesReleases(t *testing.T) {
	const check = `minor=${RELAPSE_KUBERNETES#1.}; minor=${minor%.0}; `
	for name, c := range map[string]struct {
		script, before string
		untried        int
	}{
		"each":                      {"kubectl get pods; [ $minor -lt 32 ]", "1.31.0", 0},
		"but for one that it skips": {"[ $minor != 31 ] || exit 125; kubectl get pods; [ $minor -lt 32 ]", "1.30.0", 1},
		"but for one on which it fails before it begins": {
			"[ $minor != 31 ] || exit 2; kubectl get pods; [ $minor -lt 32 ]", "1.30.0", 1,
		},
		"by their client alone": {"kubectl version; [ $minor -lt 32 ]", "1.31.0", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := runtest.Script(check + c.script)
			runner := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{Command: command})
			options := bisect.Options{Good: "1.28", Bad: "1.35", Versions: []string{"all"}, Repeat: 1}
			answer, _, err := bisect.Releases(t.Context(), runner, runtest.SetUp(t, "", nil), options)
			assert.NilError(t, err)
			assert.Equal(t, answer.Problem, "")
			assert.Check(t, cmp.Equal(answer.Before.Kubernetes+" "+answer.After.Kubernetes, c.before+" 1.32.0"))
			assert.Check(t, cmp.Len(answer.Untried, c.untried))
		})
	}
}

func TestACommandJudgesTheValuesOfAVariable(t *testing.T) {
	var variants []*scenario.Scenario
	for _, build := range []string{"1", "2", "3", "4", "5"} {
		variants = append(variants, runtest.SetUp(t, "", scenario.Vars{"BUILD": build}))
	}
	command := runtest.Script("kubectl get pods; [ $BUILD -lt 4 ]")
	runner := runtest.NewHost(t, fake.New(t), runtest.FixedIn32).Command(run.Options{Command: command})
	answer, _, err := bisect.Variants(t.Context(), runner, variants, "1.34", bisect.Options{Repeat: 1})
	assert.NilError(t, err)
	assert.Equal(t, answer.Problem, "")
	assert.Equal(t, answer.Before.Vars["BUILD"]+" "+answer.After.Vars["BUILD"], "3 4")
}
