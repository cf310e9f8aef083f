package catalogue_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestABugOfTheUpgradeItselfIsNeverFixed(t *testing.T) {
	s, err := load.Folder(
		fstest.MapFS{"own/scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: own,
 cluster: {upgradeFrom: previous}, steps: [{upgrade: all}], bug: [{event: {message: a}}], fixed: [{event: {message: b}}],
 cases: [{kubernetes: 1.34.0, expect: bug}, {kubernetes: 1.34.3, expect: fixed}, {kubernetes: 1.35.0, expect: fixed}]}`)}}, "own", nil)
	assert.NilError(t, err)
	// The counts are of fixes, brings, unknown and between.
	for ends, want := range map[[2]string][4]int{
		{"1.33.4", "1.34.0"}: {0, 1, 0, 0},
		{"1.33.4", "1.34.3"}: {0, 0, 0, 1},
		{"1.34.0", "1.35.0"}: {0, 0, 0, 0},
		{"1.33.4", "1.34.1"}: {0, 0, 1, 1},
		{"1.34.0", "1.34.3"}: {0, 0, 1, 0},
	} {
		from, _ := release.ParseVersion(ends[0])
		to, _ := release.ParseVersion(ends[1])
		u := catalogue.CompareReleases([]*scenario.Scenario{s}, from, to)
		assert.Check(t, cmp.Equal([4]int{len(u.Fixes), len(u.Brings), len(u.Unknown), len(u.Between)}, want), ends)
	}
}

func TestABugOfTheReleasesInBetweenIsListed(t *testing.T) {
	s, err := load.Folder(fstest.MapFS{"own/scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1,
 kind: Scenario, name: own, steps: [{sleep: 1s}], bug: [{event: {message: a}}], fixed: [{event: {message: b}}],
 cases: [{kubernetes: 1.30.0, expect: fixed}, {kubernetes: 1.32.0, expect: bug}, {kubernetes: 1.31.0, expect: bug},
  {kubernetes: 1.33.0, expect: fixed}, {kubernetes: 1.34.0, expect: fixed}]}`)}}, "own", nil)
	assert.NilError(t, err)
	for ends, want := range map[[2]string]string{
		{"1.30.0", "1.34.0"}: "[1.31.0 1.32.0]",
		{"1.34.0", "1.30.0"}: "[1.31.0 1.32.0]",
		{"1.30.0", "1.31.9"}: "[1.31.0]",
		{"1.30.0", "1.32.0"}: "",
		{"1.31.0", "1.33.0"}: "",
		{"1.33.0", "1.34.0"}: "",
	} {
		from, _ := release.ParseVersion(ends[0])
		to, _ := release.ParseVersion(ends[1])
		got := ""
		for _, passing := range catalogue.CompareReleases([]*scenario.Scenario{s}, from, to).Between {
			got += fmt.Sprint(passing.Releases)
		}
		assert.Check(t, cmp.Equal(got, want), ends)
	}
}
