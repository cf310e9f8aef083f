package trial_test

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/trial"
)

const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: old}}`

// In each, whatever relapse misses or mistakes for an answer gives the other verdict.
var traps = map[string]struct {
	scenario string
	want     judge.Verdict
}{
	"a state that lasts a moment": {`
steps:
  - apply: settings.yaml
  - {patch: {object: configmap/settings, merge: {data: {mode: bad}}}, trigger: true}
  - patch: {object: configmap/settings, merge: {data: {mode: good}}}
bug: [{object: {ref: configmap/settings, cel: self.data.mode == "bad"}, ever: true}]
fixed:
  - {object: {ref: configmap/settings, cel: self.data.mode == "bad"}, ever: true, absent: true, for: 1s}
  - object: {ref: configmap/settings, cel: self.data.mode == "good"}
`, judge.Bug},
	"a journal line": {`
steps:
  - {exec: {in: node, command: [logger, kubelet, it panicked]}, name: poke}
bug: [{journal: {message: panicked}}]
fixed: [{journal: {message: panicked}, absent: true, for: 1s}, {step: {name: poke, exitCode: 0}}]
`, judge.Bug},
	"a side container's line": {`
sidecars: [{name: db, image: busybox}]
steps:
  - {exec: {in: sidecar/db, command: [logger, db, it panicked]}, name: poke}
bug: [{log: {sidecar: db, message: panicked}}]
fixed: [{log: {sidecar: db, message: panicked}, absent: true, for: 1s}, {step: {name: poke, exitCode: 0}}]
`, judge.Bug},
	"requests that are accepted": {`
steps:
  - {apply: settings.yaml, name: create, allowFailure: true, trigger: true}
  - {apply: settings.yaml, name: update, allowFailure: true}
  - {patch: {object: configmap/settings, merge: {data: {a: b}}}, name: patch, allowFailure: true}
  - {delete: {object: configmap/settings}, name: delete, allowFailure: true}
bug:
  - anyOf:
      - step: {name: create, exitCode: 1}
      - step: {name: update, exitCode: 1}
      - step: {name: patch, exitCode: 1}
      - step: {name: delete, exitCode: 1}
fixed:
  - step: {name: create, exitCode: 0}
  - step: {name: update, exitCode: 0}
  - step: {name: patch, exitCode: 0}
  - step: {name: delete, exitCode: 0}
`, judge.Fixed},
	"a wait that holds": {`
steps:
  - apply: settings.yaml
  - {wait: {object: {ref: configmap/settings}}, name: seen, timeout: 1s, allowFailure: true}
bug: [{step: {name: seen, exitCode: 1}}]
fixed: [{step: {name: seen, exitCode: 0}}]
`, judge.Fixed},
	"a scenario with only fixed": {`
timeout: 2s
steps: [{apply: settings.yaml}]
fixed: [{object: {ref: configmap/settings, cel: self.data.mode == "old"}, for: 1s}]
`, judge.Fixed},
	"rounds that save what they get": {`
steps:
  - apply: settings.yaml
  - repeat:
      until: {object: {ref: configmap/settings, cel: self.data.mode == "3"}}
      steps: [{patch: {object: configmap/settings, merge: {data: {mode: "((round))"}}}}]
  - {get: {object: configmap/settings, cel: self.data.mode}, name: read, allowFailure: true}
bug: [{anyOf: [{step: {name: read, exitCode: 1}}, {step: {name: read, output: "^[^3]"}}]}]
fixed: [{step: {name: read, output: "^3$"}}]
`, judge.Fixed},
	"a command in the background": {`
steps:
  - {exec: {in: node, command: [echo, lost a request]}, name: client, background: true, trigger: true}
  - apply: settings.yaml
bug: [{step: {name: client, output: lost}}]
fixed: [{step: {name: client, output: lost}, absent: true, for: 2s}, {object: {ref: configmap/settings}}]
`, judge.Bug},
	"a namespace that is kept": {`
namespaces: [shop]
timeout: 2s
steps: [{apply: shop.yaml}]
fixed: [{object: {ref: configmap/settings, namespace: shop}}]
`, judge.Fixed},
	"a command under a fault": {`
steps:
  - fault: {stop: kubelet, for: 1s}
  - {exec: {in: node, command: [echo, fine]}, name: probe, allowFailure: true}
bug: [{step: {name: probe, output: "(?-i)^$"}}]
fixed: [{step: {name: probe, output: fine}, for: 2s}]
`, judge.Fixed},
}

func TestNoMishapGivesAWrongVerdict(t *testing.T) {
	mishaps := []fake.Mishap{fake.Fail, fake.Unavailable, fake.FailFrom, fake.Cancel}
	for name, trap := range traps {
		t.Run(name, func(t *testing.T) {
			s := fake.Scenario(t, trap.scenario, "settings.yaml", settings,
				"shop.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}`)
			fake.Sweep(t, mishaps, func(ctx context.Context, t *testing.T, round fake.Round) {
				got := trial.Run(ctx, trial.Config{Scenario: s, Cluster: round.Start(1), Dir: t.TempDir()}).Outcome
				if round.Mishap == fake.None || got.Verdict.Decided() {
					assert.Equal(t, got.Verdict, trap.want, "%s %q", got.Reason, got.Evidence)
				} else {
					assert.Assert(t, got.Reason != "")
				}
			})
		})
	}
}
