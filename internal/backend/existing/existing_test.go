package existing

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/failure"
)

const (
	signature = "\nfixed: [{pod: {name: web}}]"
	pod       = `{apiVersion: v1, kind: Pod, metadata: {name: web}}`
)

func TestWhatNeedsMoreThanANamespaceIsSkipped(t *testing.T) {
	for want, text := range map[string]string{
		"known to crash the scheduler": "breaks: [scheduler]\nsteps: [{apply: pod.yaml}]",
		"a fault":                      "steps: [{fault: {restart: kubelet}}]",
		"a command on a node":          "steps: [{exec: {in: node, command: [id]}}]",
		"a kubectl step":               "steps: [{kubectl: [get, pods]}]",
		"the namespace shop":           "namespaces: [shop]\nsteps: [{apply: pod.yaml}]",
		"the cluster-wide object node": "steps: [{delete: {object: node/a}}]",
		"((node))":                     "steps: [{patch: {object: pod/web, merge: {a: ((node))}}}]",
		"settings for its nodes":       "cluster: {runtime: cri-o}\nsteps: [{apply: pod.yaml}]",
	} {
		_, err := new(Backend).Prepare(t.Context(), backend.Spec{Scenario: fake.Scenario(t, text+signature, "pod.yaml", pod)})
		assert.Check(t, cmp.ErrorContains(err, want))
		assert.Check(t, failure.Is[*failure.Unsupported](err), want)
	}
}

func TestABorrowedNamespaceKeepsWhatItHas(t *testing.T) {
	c := fake.New(t).Start(1)
	c.Server.Put(`{apiVersion: v1, kind: Pod, metadata: {name: theirs, namespace: team}}`)
	for text, want := range map[string]string{
		"steps: [{apply: pod.yaml}]" + signature:                               "",
		"steps: [{apply: theirs.yaml}]\nfixed: [{object: {ref: configmap/a}}]": "it has pod/theirs already",
		"steps: [{delete: {object: pod/theirs}}]" + signature:                  "it has pod/theirs already",
		"steps: [{apply: pod.yaml}]\nfixed: [{pod: {name: '*'}}]":              "it has pod/theirs already",
		"steps: [{apply: pod.yaml}]\nfixed: [{event: {reason: BackOff}}]":      "it has pod/theirs already",
	} {
		s := fake.Scenario(t, text, "pod.yaml", pod, "theirs.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: theirs}}`)
		if err := checkUnclaimed(t.Context(), c.API(), s, "team"); want == "" {
			assert.Check(t, err)
		} else {
			assert.Check(t, cmp.ErrorContains(err, want), text)
		}
	}
}
