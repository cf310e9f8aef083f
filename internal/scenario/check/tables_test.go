package check

import (
	"maps"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

func TestEachKindHasItsRow(t *testing.T) {
	sorted := func(keys []string) []string { return slices.Sorted(slices.Values(keys)) }
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(stepRules)), sorted(scenario.StepActions())))
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(faultRules)), sorted(scenario.FaultActions())))
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(observationRules)), sorted(scenario.ObservationActions())))
}
