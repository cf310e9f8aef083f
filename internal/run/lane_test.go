package run_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
)

func TestALaneKeepsItsClusterOnlyAfterARunThatWentWell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clusters []*fake.Cluster
		var used []int
		runner := runtest.NewHost(t, fake.New(t), func(c *fake.Cluster, _ string) judge.Verdict {
			if !slices.Contains(clusters, c) {
				clusters = append(clusters, c)
			}
			used = append(used, len(clusters))
			return runtest.BugIf(len(used) == 4)
		}).Command(run.Options{Parallel: 1})
		rel, err := runner.Release(t.Context(), "1.34")
		assert.NilError(t, err)
		lane, job := runner.NewLane(t.Context()), run.Job{Scenario: fake.Scenario(t, runtest.Asking), Release: rel}
		defer lane.Close(t.Context())
		for _, fresh := range []bool{false, false, true, false, false} {
			made := lane.Run(t.Context(), job, fresh)
			assert.Assert(t, made.Verdict.Decided(), made.Reason)
		}
		assert.DeepEqual(t, used, []int{1, 1, 2, 2, 3})
	})
}
