package trial_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/trial"
)

func TestResetTellsWhatARunDidFromWhatTheClusterDid(t *testing.T) {
	const (
		old    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: kube-system}"
		mirror = "{apiVersion: v1, kind: Pod, metadata: {name: etcd, namespace: kube-system, annotations: " +
			"{kubernetes.io/config.mirror: a}}}"
	)
	for _, c := range []struct {
		name, written, object, problem string
		stays                          bool
	}{
		{name: "a late mirror pod", written: mirror, object: "pods/kube-system/etcd", stays: true},
		{
			name: "another pod", written: "{apiVersion: v1, kind: Pod, metadata: {name: agent, namespace: kube-system}}",
			object: "pods/kube-system/agent",
		},
		{
			name: "a change", written: old + ", data: {a: b}}", object: "configmaps/kube-system/old", stays: true,
			problem: "the run changed configmap/old",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := fake.New(t).Start(1)
				cluster.Server.Put(old + "}")
				config := configOf(t, cluster, "steps:"+probe)
				config.Reset = true
				got := trial.Run(t.Context(), config)
				expect(t, got.Outcome, judge.Fixed, "")
				cluster.Server.Put(c.written)
				if err := got.Reset(t.Context()); c.problem == "" {
					assert.NilError(t, err)
				} else {
					assert.ErrorContains(t, err, c.problem)
				}
				assert.Equal(t, slices.Contains(cluster.Server.Objects(), c.object), c.stays)
			})
		})
	}
}
