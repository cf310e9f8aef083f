package run

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func minor(n int) release.Release { return release.Release{Version: release.Version{Minor: n}} }

func TestOnlyLikeClustersAreShared(t *testing.T) {
	shares, own := &scenario.Scenario{Isolation: "namespace"}, &scenario.Scenario{}
	gated := &scenario.Scenario{Isolation: "namespace", Cluster: scenario.Cluster{FeatureGates: map[string]bool{"X": true}}}
	jobs := []Job{
		{Scenario: shares, Release: minor(30)}, {Scenario: own, Release: minor(30)}, {Scenario: shares, Release: minor(31)},
		{Scenario: shares, Release: minor(30), Repeat: 1}, {Scenario: gated, Release: minor(30)},
		{Scenario: shares, Release: minor(30), Runtime: scenario.CRIO}, {Scenario: shares, Release: minor(30), Kubelet: new(minor(29))},
	}
	assert.DeepEqual(t, new(Runner).batches(jobs), [][]int{{0, 3}, {1}, {2}, {4}, {5}, {6}})
	assert.Check(t, cmp.Len((&Runner{Options: Options{Alone: true}}).batches(jobs), len(jobs)))
}

func TestWhySkipped(t *testing.T) {
	s := &scenario.Scenario{Requires: scenario.Requires{Kubernetes: "<1.30"}}
	assert.Check(t, cmp.Equal(WhySkipped(s, minor(18).Version, false), ""))
	assert.Check(t, cmp.Contains(WhySkipped(s, minor(18).Version, true), "cgroup v2"))
	assert.Check(t, cmp.Contains(WhySkipped(s, minor(16).Version, false), "before 1.17"))
	assert.Check(t, cmp.Contains(WhySkipped(s, minor(30).Version, false), "requires Kubernetes <1.30"))
}

func TestACaseSpeaksOnlyForItsOwnReleaseAndVariables(t *testing.T) {
	s := &scenario.Scenario{Cases: []scenario.Case{
		{Kubernetes: "1.30.0", Vars: map[string]string{"a": "b"}, Expect: "bug"}, {Kubernetes: "v1.30.0", Expect: "fixed"}, {Kubernetes: "1.32", Expect: "bug"},
	}}
	newest := func(string) bool { return true }
	assert.Check(t, cmp.Equal(Expectation(s, minor(32), newest), judge.Bug))
	assert.Check(t, cmp.Equal(Expectation(s, minor(30), newest), judge.Fixed))
	assert.Check(t, cmp.Equal(Expectation(s, minor(31), newest), judge.Verdict("")))
	assert.Check(t, cmp.Equal(Expectation(s, release.Release{Version: minor(30).Version, Origin: "./build"}, newest), judge.Verdict("")))
}
