//go:build e2e

package e2e_test

import (
	"path/filepath"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/result"
)

const upgrades = "examples/upgrades/"

// planted has, for each application, the difference that its first line states.
var planted = map[string]string{
	"budget-blocks-drain":       "poddisruptionbudget/web: blocks a drain",
	"cannot-restart":            "deployment/web: not ready",
	"cronjob-fails":             "cronjob/backup: not completed",
	"drops-requests":            "service/web: requests fail",
	"hook-fails":                "job/migrate: not completed",
	"object-not-rendered":       "ingress/web: no longer made",
	"service-without-endpoints": "service/web: stops answering",
}

func rehearse(t *testing.T, code int, name string, args ...string) result.Comparison {
	t.Helper()
	t.Parallel()
	return answerOf[result.Comparison](t, code, slices.Concat(
		[]string{"compare", upgrades + name, "--timeout", "40s", "--watch", "3s", "--results", t.TempDir()}, args)...)
}

func titles(answer result.Comparison) (all []string) {
	for _, d := range answer.Differences {
		all = append(all, d.Title())
	}
	return all
}

var oneMinor = []string{"--from", "1.33.4", "--to", release, "--upgrade"}

func TestRehearsalFindsEachPlantedBreak(t *testing.T) {
	for name, want := range planted {
		t.Run(name, func(t *testing.T) { assert.Check(t, cmp.Contains(titles(rehearse(t, 1, name, oneMinor...)), want)) })
	}
}

func TestRehearsalOfASoundApplication(t *testing.T) {
	answer := rehearse(t, 0, "sound", oneMinor...)
	assert.Assert(t, cmp.Len(answer.Traffic, 1))
	assert.Check(t, answer.Traffic[0].Requests > 500 && answer.Traffic[0].Failed == 0)
	assert.Check(t, cmp.Contains(answer.Tried, "cronjob/backup: ran once on each release"))
	assert.Check(t, cmp.Contains(answer.Tried, "deployment/web: was drained, and became ready again on each release"))
}

func TestRehearsalOfNothingIsNoPass(t *testing.T) {
	assert.Check(t, cmp.Contains(rehearse(t, 3, "nothing-to-run", oneMinor...).Problem, "nothing was exercised"))
}

func TestRehearsalOfTheNextReleaseSavesAScenario(t *testing.T) {
	out := filepath.Join(t.TempDir(), "saved")
	results := t.TempDir()
	answer := rehearse(t, 1, "sound", "--next", upgrades+"service-without-endpoints", "-k", release, "--out", out,
		"--results", results)
	assert.Check(t, cmp.Contains(titles(answer), "service/web: stops answering"))
	assert.Check(t, cmp.Contains(titles(answer), "cronjob/backup: no longer made"))
	relapseSays(t, 0, suggested(t, results)...) // its case expects bug
}
