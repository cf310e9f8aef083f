package compat_test

import (
	"encoding/json"
	"testing"

	"gotest.tools/v3/assert"
	"sigs.k8s.io/e2e-framework/pkg/features"
	"sigs.k8s.io/e2e-framework/support"

	"github.com/relapse-project/relapse/e2e"
)

// This file is a user's program: it uses all of the released Go API, and nothing internal. It must compile as it is.

var options = e2e.Options{Kubernetes: []string{"1.34"}, Runtime: "cri-o", Results: "out", Cold: true}

var (
	_ func(*testing.T, ...string) []e2e.Result       = e2e.Run
	_ func(*testing.T, ...string) []e2e.Result       = options.Run
	_ func(*testing.T, ...string) []features.Feature = options.Features
	_ func() support.E2EClusterProvider              = e2e.NewProvider
)

func TestAResultReadsAsItDid(t *testing.T) {
	r := e2e.Result{
		Scenario: "demo", Case: "one", Kubernetes: "1.33.4", Runtime: "cri-o", Verdict: "bug", Expected: "fixed",
		Seconds: float64(1), Evidence: []string{}, Reason: "", Summary: "", Fidelity: "", Notes: []string{},
		ControlPlane: "1.34.3", Origin: "./build", Repeat: int(1), Attempts: int(1), Cluster: "cold",
		Shared: true, Saved: true,
		Phases: map[string]float64{}, Dir: "",
	}
	assert.NilError(t,
		json.Unmarshal([]byte(`{"kept": {"kubeconfig": "a", "namespace": "b", "dockerHost": "c", "node": "d"}}`), &r))
	assert.DeepEqual(t,
		[]string{
			r.Name(), r.Target(), r.Tested(), r.Label(), r.Kept.Kubeconfig + r.Kept.Namespace + r.Kept.DockerHost + r.Kept.Node,
		},
		[]string{
			"demo/one", "kubelet 1.33.4 under 1.34.3 (./build) cri-o", "1.33.4 (./build)",
			"demo/one kubelet 1.33.4 under 1.34.3 (./build) cri-o #2", "abcd",
		})
	assert.Check(t, r.Contradicts() && !r.Undecided() && r.Verdict.Decided() && r.Verdict.Known())
}
