package scenario

import (
	"maps"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestEachKindHasItsRow(t *testing.T) {
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(stepKinds)), slices.Sorted(slices.Values(StepActions()))))
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(faultKinds)), slices.Sorted(slices.Values(FaultActions()))))
	assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(needs)), slices.Sorted(slices.Values(ObservationActions()))))
}
