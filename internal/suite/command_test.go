package suite

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/scenario"
)

func TestAVariableCannotLeadToAnotherCluster(t *testing.T) {
	command := Command{Words: []string{"kubectl"}, Timeout: time.Minute}
	assert.NilError(t, command.Check(scenario.Vars{"IMG": "a"}))
	assert.ErrorContains(t, command.Check(scenario.Vars{"KUBECONFIG": "a"}), "leave out that --var")
}
