package catalogue_test

import (
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestABugOfTheUpgradeItselfIsNeverFixed(t *testing.T) {
	s, err := scenario.LoadFolder(fstest.MapFS{"own/scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: own,
 cluster: {upgradeFrom: previous}, steps: [{upgrade: all}], bug: [{event: {message: a}}], fixed: [{event: {message: b}}],
 cases: [{kubernetes: 1.34.0, expect: bug}, {kubernetes: 1.34.3, expect: fixed}, {kubernetes: 1.35.0, expect: fixed}]}`)}}, "own", nil)
	assert.NilError(t, err)
	// The counts are of fixes, brings and unknown.
	for ends, want := range map[[2]string][3]int{
		{"1.33.4", "1.34.0"}: {0, 1, 0},
		{"1.33.4", "1.34.3"}: {0, 0, 0},
		{"1.34.0", "1.35.0"}: {0, 0, 0},
		{"1.33.4", "1.34.1"}: {0, 0, 1},
		{"1.34.0", "1.34.3"}: {0, 0, 1},
	} {
		from, _ := release.ParseVersion(ends[0])
		to, _ := release.ParseVersion(ends[1])
		u := catalogue.CompareReleases([]*scenario.Scenario{s}, from, to)
		assert.Check(t, cmp.Equal([3]int{len(u.Fixes), len(u.Brings), len(u.Unknown)}, want), ends)
	}
}
