package truth

import (
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestEachRowOfTheFormatIsTriedBothWays(t *testing.T) {
	answers := map[string]map[string]bool{}
	for _, e := range All() {
		if answers[e.Row] == nil {
			answers[e.Row] = map[string]bool{}
		}
		answers[e.Row][string(e.Right)] = true
	}
	// A scenario has no command of its own, so the package run tests that step.
	testedElsewhere := func(key string) bool { return key == "fault" || key == "hostCommand" }
	for table, keys := range map[string][]string{
		"observation": append(scenario.ObservationActions(), "anyOf"),
		"step":        slices.DeleteFunc(scenario.StepActions(), testedElsewhere),
		"fault":       scenario.FaultActions(),
	} {
		for _, key := range keys {
			assert.Check(t, len(answers[table+"/"+key]) > 1, "the %s %s needs entries with different right answers", table, key)
		}
	}
}

func TestEachSoundEntryIsAValidScenario(t *testing.T) {
	names := map[string]bool{}
	for _, e := range All() {
		assert.Check(t, !names[e.Name], "two entries are named %s", e.Name)
		names[e.Name] = true
		if _, err := load.File(e.Folder(), "", load.FileName); e.Sound() {
			assert.Check(t, err, e.Name)
		}
	}
}

func TestASampleDependsOnlyOnItsSeed(t *testing.T) {
	all := All()
	assert.Check(t, cmp.Len(Sample(all, 5, 1), 5))
	assert.Check(t, cmp.DeepEqual(Sample(all, 5, 1), Sample(all, 5, 1)))
	assert.Check(t, Sample(all, 5, 1)[0].Name != Sample(all, 5, 2)[0].Name)
}
