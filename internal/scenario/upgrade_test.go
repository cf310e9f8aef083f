package scenario

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/release"
)

func TestTheReleasesThatEachUpgradeInstalls(t *testing.T) {
	byMinor := func(to string) Upgrade { return Upgrade{Nodes: AllNodes, Drain: true, To: to} }
	for want, steps := range map[string][]Upgrade{
		"[[1.32.3 1.33.4 1.34.0]]":       {byMinor("")},
		"[[1.32.3] [1.33.4] [1.34.0]]":   {byMinor("1.32"), byMinor("1.33"), byMinor("")},
		"[[] [1.32.3 1.33.4 1.34.0] []]": {byMinor("1.31"), byMinor("1.36"), byMinor("")},
		"[[1.34.0] [1.34.0]]":            {{Nodes: "control-plane"}, {Nodes: AllNodes}},
	} {
		path := UpgradePath{Releases: []release.Version{{Minor: 32, Patch: 3}, {Minor: 33, Patch: 4}, {Minor: 34}}}
		var got [][]release.Version
		for _, step := range steps {
			got = append(got, path.Take(step))
		}
		assert.Check(t, cmp.Equal(fmt.Sprint(got), want))
	}
}
