package shrink

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

const application = `{apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated}}
---
{apiVersion: v1, kind: Pod, metadata: {name: helper}, spec: {containers: [{name: main, image: busybox}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}},
 spec: {serviceAccountName: web, containers: [{name: main, image: busybox, command: [%s]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, subjects: [{kind: ServiceAccount, name: web}]}
---
{apiVersion: example.com/v1, kind: Ticket, metadata: {name: first}}`

// statusOf is what a kubelet would report. The image's own command ends at once.
func statusOf(name, body string) string {
	const exits = `"containerStatuses": [{"name": "main", "restartCount": 2, "state": {"terminated": {"exitCode": %d}}}]`
	switch {
	case strings.Contains(body, "crash"):
		return fmt.Sprintf(exits, 3)
	case name == "web" && !strings.Contains(body, "serve"):
		return fmt.Sprintf(exits, 0)
	}
	return `"conditions": [{"type": "Ready", "status": "True"}]`
}

// neverTrue gives every scenario bug, since its line of fixed never holds.
func neverTrue(t *testing.T) Test {
	return func(_ context.Context, scenarios []*scenario.Scenario) (results []result.Result) {
		for _, s := range scenarios {
			w, err := timeline.Create(filepath.Join(t.TempDir(), "timeline"), timeline.Start{Namespace: "own"})
			assert.NilError(t, err)
			for _, m := range s.Manifests() {
				body, _ := m.Body.JSON()
				state := fmt.Appendf(nil, `%s, "status": {%s}}`, body[:len(body)-1], statusOf(m.Name, string(body)))
				w.Add(timeline.Entry{
					Object: &timeline.Object{APIVersion: m.APIVersion, Kind: m.Kind, Namespace: "own", Name: m.Name, State: state},
				})
			}
			assert.NilError(t, w.Close())
			results = append(results, result.Result{
				Verdict: judge.Bug, Timeout: true, Recording: w.Path(),
				Evidence: []string{"fixed, line 1 does not hold: " + s.Fixed[0].String()},
			})
		}
		return results
	}
}

func TestAShrinkKeepsTheSubjectAndItsFailure(t *testing.T) {
	for _, c := range []struct{ command, fixed, want string }{
		{"crash", "pod: {selector: app=web, ready: true}", "pod/web"},
		// The operator is well, and is all that could have marked the Ticket.
		{"serve", "object: {ref: ticket/first, cel: self.status.issued}", "pod/web ticket/first"},
		{"serve", "object: {ref: configmap/made}", "pod/web ticket/first"},
		{"serve", "log: {selector: app=web, message: got a request}", "pod/helper pod/web ticket/first"},
	} {
		s, err := load.File(fstest.MapFS{
			"app.yaml": {Data: fmt.Appendf(nil, application, c.command)},
			"scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: app,
 steps: [{apply: app.yaml}, {sleep: 1s}], fixed: [{` + c.fixed + `}]}`)},
		}, "", "scenario.yaml")
		assert.NilError(t, err)
		found, err := Run(t.Context(), Config{Original: s, Width: 4, Bad: neverTrue(t)})
		assert.NilError(t, err)
		var left []string
		for _, m := range found.Scenario.Manifests() {
			left = append(left, m.Ref().Kind+"/"+m.Name)
		}
		assert.Check(t, cmp.Equal(strings.Join(left, " "), c.want), c.fixed)
		assert.Check(t, cmp.Contains(manifestsOf(found.Scenario), c.command), c.fixed)
	}
}
