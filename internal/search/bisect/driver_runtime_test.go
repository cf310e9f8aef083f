package bisect_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/search/bisect"
)

func TestABoundaryAtWhichTheRuntimeChangesToo(t *testing.T) {
	from := func(minor int) func(backend.Spec) bool {
		return func(spec backend.Spec) bool { return spec.Release.Version.Minor >= minor }
	}
	byDefaultOrChoice := func(spec backend.Spec) bool {
		return from(32)(spec) || spec.Nodes[0].Runtime == scenario.Containerd2
	}
	for name, c := range map[string]struct {
		newRuntime, bug func(backend.Spec) bool
		want, note      string
	}{
		"the runtime's bug": {
			byDefaultOrChoice, byDefaultOrChoice, "1.31.0 is fixed on containerd 1.6.20, and bug on 2.3.4", "",
		},
		"the release's bug": {
			byDefaultOrChoice, from(32), "1.31.0 fixed, 1.32.0 bug",
			"containerd from 1.6.20 to 2.3.4; 1.31.0 is fixed on the newer runtime too",
		},
		"a runtime that cannot be chosen": {from(32), from(32), "1.31.0 fixed, 1.32.0 bug", "could not be ruled out"},
		"another boundary":                {byDefaultOrChoice, from(30), "1.29.0 fixed, 1.30.0 bug", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := fake.New(t)
				b.RuntimeOf = func(spec backend.Spec) string {
					return map[bool]string{false: "1.6.20", true: "2.3.4"}[c.newRuntime(spec)]
				}
				h := runtest.NewHost(t, b, func(cluster *fake.Cluster, _ string) judge.Verdict {
					return runtest.BugIf(c.bug(cluster.Spec))
				})
				s := fake.Scenario(t, runtest.Asking)
				found, _, err := bisect.Releases(t.Context(), h.Command(run.Options{}), s, between("1.28", "1.35"))
				assert.NilError(t, err)
				assert.Check(t, cmp.Contains(boundary(found), c.want))
				notes := strings.Join(found.Notes, "\n")
				assert.Check(t, cmp.Contains(notes, c.note))
				assert.Check(t, cmp.Equal(strings.Contains(notes, "more than Kubernetes"), c.note != ""))
			})
		})
	}
}
