//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestHarnessAChartRevealsAnImageAndASecret(t *testing.T) {
	t.Parallel()
	runner, tag := newRunner(t), "test-"+cache.NewID()
	buildOperator(t, runner.Kind.Engine, tag, "")
	job := jobOf(t, runner, "e2e/testdata/leaks/made-by-a-chart", scenario.Vars{"image": "ticket-operator:" + tag})
	got := runner.Run(t.Context(), job)
	assert.Equal(t, got.Verdict, judge.Fixed, "%q", got.Evidence)
	checkNoLeak(t, got.Dir)
	recording, err := os.ReadFile(filepath.Join(got.Dir, result.TimelineFile))
	assert.NilError(t, err)
	assert.Check(t, strings.Contains(string(recording), "release: [redacted]"), "kubectl prints the release")
	assert.Check(t, !strings.Contains(string(recording), "SDRzSUFB"), "that is how a release starts")
}

// checkReleasesOfTenant is for a kubeconfig that has rights to the namespace team alone.
func checkReleasesOfTenant(t *testing.T, kubeconfig string, api *kube.Client) {
	const folder = trapsFolder + "helm-lookup-on-upgrade"
	for range 2 { // it asks for revision 2
		got := runOn(t, kubeconfig, folder)
		assert.Equal(t, got.Verdict, judge.Fixed, "%q", got.Evidence)
	}
	const theirs = "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.app.v7, namespace: team}}"
	assert.NilError(t, api.ApplyYAML(t.Context(), theirs))
	refused := runOn(t, kubeconfig, folder)
	assert.Check(t, cmp.Contains(refused.Reason, "it has secret/sh.helm.release.v1.app.v7 already"))
}
