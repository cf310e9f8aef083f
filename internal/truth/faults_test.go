package truth

import (
	"os"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestEveryFaultHitsMissesAndHasANeighbour(t *testing.T) {
	entries := faults()
	for _, key := range scenario.FaultActions() {
		for _, how := range []string{"hits", "misses", "spares-neighbour"} {
			name := "fault-" + key + "-" + how
			found := slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name })
			assert.Check(t, found, "%s is missing", name)
		}
	}
}

// A refusal would pass for the right answer to a miss, and the fault would never be tried.
func TestFaultEntriesAreAccepted(t *testing.T) {
	for _, e := range faults() {
		dir := t.TempDir()
		assert.NilError(t, os.CopyFS(dir, e.Folder()))
		_, err := catalogue.FindOne(dir, "", load.Options{})
		assert.Check(t, err, e.Name)
	}
}
