package load

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/scenario"
)

func TestASleepTakesVariablesOfTheRun(t *testing.T) {
	s, err := loadText(strings.Replace(clean, "bug:", `  - {exec: {in: node, command: [echo, 2s]}, saveAs: pause}
  - repeat: {times: 3, steps: [{sleep: ((round))00ms}]}
  - sleep: ((pause))
bug:`, 1), pod)
	assert.NilError(t, err)
	length := func(step scenario.Step, vars scenario.Vars) time.Duration {
		filled, err := scenario.FillIn(step, vars)
		assert.NilError(t, err)
		return time.Duration(filled.Sleep)
	}
	round := scenario.Vars{"round": "3"}
	assert.Equal(t, length(s.Steps[2].Repeat.Steps[0], round), 300*time.Millisecond)
	assert.Equal(t, length(s.Stretched(2).Steps[2].Repeat.Steps[0], round), 600*time.Millisecond)
	assert.Equal(t, length(s.Steps[3], scenario.Vars{"pause": "2s"}), 2*time.Second)

	_, err = scenario.FillIn(s.Steps[3], scenario.Vars{"pause": "soon"})
	assert.ErrorContains(t, err, `with its variables filled in, "soon" is not a duration`)
	assert.Equal(t, s.Steps[3].String(), "sleep ((pause))")
	assert.Equal(t, scenario.Child(scenario.Encode(s.Steps[3]), "sleep").Value, "((pause))")
}
