package record_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/judge"
)

func TestAStatusThatIsOutOfDateIsNoPass(t *testing.T) {
	const text = `
namespaces: [shop]
steps: [{sleep: 10s}]
fixed: [{pod: {name: web, namespace: shop, phase: Running}, for: 1s}]
`
	for ended, want := range map[bool]judge.Verdict{false: judge.Fixed, true: judge.Error} {
		synctest.Test(t, func(t *testing.T) {
			b := fake.New(t)
			b.Exec = func(_ context.Context, m *fake.Machine, streams machines.Streams, command []string) (int, error) {
				if !slices.Contains(command, "abc") {
					return m.Builtin(streams, command), nil
				}
				if ended {
					fmt.Fprintln(streams.Stdout, "abc")
				}
				return 0, nil
			}
			outcome, _ := recordTrial(t, b, text, func(c *fake.Cluster) {
				c.Server.Put(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop},
spec: {nodeName: control-plane},
status: {phase: Running, containerStatuses: [{name: main, containerID: "containerd://abc", state: {running: {}}}]}}`)
			})
			assert.Check(t, cmp.Equal(outcome.Verdict, want), outcome.Reason)
			if ended {
				assert.Check(t, cmp.Contains(outcome.Reason, "a container of pod/web has ended"))
			}
		})
	}
}
