package run

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func minor(n int) release.Release { return release.Release{Version: release.Version{Minor: n}} }

func TestOnlyLikeClustersAreShared(t *testing.T) {
	shares, own := &scenario.Scenario{Isolation: "namespace"}, &scenario.Scenario{}
	gated := &scenario.Scenario{
		Isolation: "namespace", Cluster: scenario.Cluster{FeatureGates: map[string]bool{"X": true}},
	}
	jobs := []Job{
		{Scenario: shares, Release: minor(30)}, {Scenario: own, Release: minor(30)}, {Scenario: shares, Release: minor(31)},
		{Scenario: shares, Release: minor(30), Repeat: 1}, {Scenario: gated, Release: minor(30)},
		{Scenario: shares, Release: minor(30), Runtime: scenario.CRIO},
		{Scenario: shares, Release: minor(30), Kubelet: new(minor(29))},
		{Scenario: &scenario.Scenario{Isolation: "namespace", Images: []string{"app:1"}}, Release: minor(30)},
		{
			Scenario: &scenario.Scenario{Isolation: "namespace", Cluster: scenario.Cluster{Services: new(true)}},
			Release:  minor(30),
		},
	}
	assert.DeepEqual(t, new(Runner).batches(jobs), [][]int{{0, 3}, {1}, {4}, {5}, {6}, {7}, {8}, {2}})
	assert.Check(t, cmp.Len((&Runner{Options: Options{Alone: true}}).batches(jobs), len(jobs)))
}

func TestACaseSpeaksOnlyForItsOwnReleaseAndVariables(t *testing.T) {
	s := &scenario.Scenario{Bug: make([]scenario.Observation, 1), Cases: []scenario.Case{
		{Kubernetes: "1.30.0", Vars: map[string]string{"a": "b"}, Expect: "bug"}, {Kubernetes: "v1.30.0", Expect: "fixed"},
		{Kubernetes: "1.32", Expect: "bug"},
	}}
	newest := func(string) bool { return true }
	assert.Check(t, cmp.Equal(Expectation(s, minor(32), newest), judge.Bug))
	assert.Check(t, cmp.Equal(Expectation(s, minor(30), newest), judge.Fixed))
	assert.Check(t, cmp.Equal(Expectation(s, minor(31), newest), judge.Verdict("")))
	assert.Check(t,
		cmp.Equal(Expectation(s, release.Release{Version: minor(30).Version, Origin: "./build"}, newest), judge.Verdict("")))
}

func TestAnApplicationIsExpectedToWorkOnEveryRelease(t *testing.T) {
	s := &scenario.Scenario{Cases: []scenario.Case{{Expect: "fixed"}, {Kubernetes: "1.30.0", Expect: "bug"}}}
	older := func(string) bool { return false }
	assert.Check(t, cmp.Equal(Expectation(s, minor(31), older), judge.Fixed))
	assert.Check(t,
		cmp.Equal(Expectation(s, release.Release{Version: minor(31).Version, Origin: "./build"}, older), judge.Fixed))
	assert.Check(t, cmp.Equal(Expectation(s, minor(30), older), judge.Bug))

	// As in the first release, a bug's own scenario says nothing of a release that no case means.
	s.Bug = []scenario.Observation{{}}
	assert.Check(t, cmp.Equal(Expectation(s, minor(31), older), judge.Verdict("")))
}

func TestACaseHasItsOwnRuntime(t *testing.T) {
	variants := fake.Scenario(t, `
steps: [{sleep: 1s}]
bug: [{pod: {name: a, phase: Failed}}]
fixed: [{pod: {name: a, phase: Running}}]
cases:
  - {kubernetes: 1.30.0, runtime: containerd@1, expect: bug}
  - {kubernetes: 1.30.0, runtime: containerd@2, expect: fixed}
`).Variants()
	for i, want := range []judge.Verdict{judge.Bug, judge.Fixed} {
		s := variants[i]
		job := Job{Scenario: s, Release: minor(30), Expected: Expectation(s, minor(30), func(string) bool { return true })}
		assert.Check(t, cmp.Equal(job.Expected, want))
		assert.Check(t, cmp.Equal(job.nodes()[0].Runtime, s.Case.Runtime))
		assert.Check(t, cmp.Contains(job.Label(), s.Case.Runtime))
		assert.Check(t, cmp.Equal(job.WithRuntime(s.Case.Runtime).Expected, want))

		moved := job.WithRuntime(scenario.CRIO)
		assert.Check(t, cmp.Equal(moved.nodes()[0].Runtime, scenario.CRIO))
		assert.Check(t, cmp.Equal(moved.Expected, judge.Verdict("")))
	}
}
