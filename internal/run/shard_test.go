package run

import (
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestShardsAreEvenAndNeedFewImages(t *testing.T) {
	var jobs []Job
	for i := range 300 * 7 {
		jobs = append(jobs,
			Job{Scenario: &scenario.Scenario{}, Release: release.Release{Version: release.Version{Minor: 17, Patch: i / 7}}})
	}
	matrix, runs := Matrix(jobs, nil, 256), 0
	assert.Check(t, cmp.Len(matrix, 256))
	for _, job := range matrix {
		runs += job.Runs
		assert.Check(t, job.Runs >= 8 && job.Runs <= 9 && len(strings.Fields(job.Kubernetes)) <= 3, job)
	}
	assert.Equal(t, runs, len(jobs))
	assert.Equal(t, len(slices.Concat(Shard(jobs[:1], 1, 2), Shard(jobs[:1], 2, 2))), 1)
}
