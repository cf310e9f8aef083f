package app

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestWhichObjectsAreTheSample(t *testing.T) {
	const operator = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: operator},
  rules: [{resources: [secrets], verbs: [watch]}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator},
  spec: {template: {spec: {volumes: [{secret: {secretName: own}}]}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: own}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unwatched}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {names: {kind: Ticket}}}
`
	const (
		secret  = "---\n{apiVersion: v1, kind: Secret, metadata: {name: copied}}\n"
		ticket  = "---\n{apiVersion: example.com/v1, kind: Ticket, metadata: {name: first}}\n"
		foreign = "---\n{apiVersion: example.org/v1, kind: Monitor, metadata: {name: foreign}}\n"
	)
	read := func(more string) (Application, Application, error) {
		return Source{Paths: []string{"-"}, Stdin: strings.NewReader(operator + more)}.ReadController(nil)
	}
	for more, want := range map[string]string{secret: "copied", secret + foreign: "foreign",
		secret + foreign + ticket: "first"} {
		controller, sample, err := read(more)
		assert.NilError(t, err)
		got := string(sample.Files[sampleFile].Data)
		assert.Check(t, cmp.Contains(got, "name: "+want))
		assert.Check(t, cmp.Equal(strings.Count(got, "kind:"), 1))
		assert.Check(t, !strings.Contains(string(controller.Files[ManifestsFile].Data), "name: "+want))
	}
	_, _, err := read("")
	assert.ErrorIs(t, err, ErrNoSample)
}
