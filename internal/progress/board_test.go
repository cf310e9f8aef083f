package progress

import (
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
)

func TestALiveLineIsReplacedAndThenGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		ctx, _ := WithBoard(t.Context(), &screen, func() (int, int) { return 40, 24 })
		run, done := Track(WithLabel(ctx, "web"))
		run, _ = WithPhases(run)
		Phase(run, "cluster")
		Sayf(run, "starting \x1b a cluster with a very long name")
		Sayf(ctx, "done")
		done()
		const erase, line = "\x1b[1F\x1b[J", "0s web: (2/5 cluster) starting \ufffd a clu\n"
		assert.Equal(t, screen.String(), "0s web: starting\n"+erase+line+erase+"   0.0s done\n"+line+erase)
	})
}
