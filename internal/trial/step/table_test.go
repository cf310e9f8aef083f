package step

import (
	"maps"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/scenario"
)

func TestEveryStepHasARow(t *testing.T) {
	assert.DeepEqual(t, slices.Sorted(maps.Keys(actions)), slices.Sorted(slices.Values(scenario.StepActions())))
}
