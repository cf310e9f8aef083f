package load

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestWhatPodsAskOfTheRuntime(t *testing.T) {
	const volume = "volumes: [{name: v, image: {reference: data}}], "
	for spec, want := range map[string]string{
		"hostUsers: true, containers: [{volumeMounts: [{name: v, subPath: a, recursiveReadOnly: Disabled}]}]": "[]",

		"hostUsers: false, containers: []":                 "[{hostUsers: false 2.0}]",
		"containers: [{lifecycle: {stopSignal: SIGUSR1}}]": "[{stopSignal 2.3}]",

		"containers: [], initContainers: [{volumeMounts: [{recursiveReadOnly: Enabled}]}]": "[{recursiveReadOnly 2.0}]",

		volume + "containers: [{volumeMounts: [{name: other, subPath: a}]}]": "[{an image volume 2.1}]",
		volume + "containers: [{volumeMounts: [{name: v, subPath: a}]}]": "[{an image volume 2.1} " +
			"{a subPath of an image volume 2.2}]",
	} {
		s, err := withApplication(t, "steps: [{apply: job.yaml}]", "job.yaml",
			"{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {"+spec+"}}}}")
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(fmt.Sprint(s.RuntimeFeatures()), want), spec)
		assert.Check(t, cmp.Equal(len(s.FoundImages()) == 1, strings.HasPrefix(spec, volume)), spec)
	}
}

func TestOnlyEtcdsOwnWordsDependOnItsVersion(t *testing.T) {
	for line, want := range map[string]bool{
		"metric: {of: etcd, name: etcd_server_has_leader}":                     true,
		"log: {pod: etcd-*, namespace: kube-system, message: slow}":            true,
		"log: {selector: component=etcd, namespace: kube-system, message: ab}": true,
		"log: {pod: etcd-0, message: slow}":                                    false,
		"metric: {of: apiserver, name: etcd_requests_total}":                   false,
	} {
		s, err := withApplication(t, "steps: [{kubectl: [run, etcd-0, --image=busybox]}]\nfixed: [{"+line+"}]")
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(s.ReadsEtcd(), want), line)
	}
}

func TestImagesTakesADigest(t *testing.T) {
	_, err := withApplication(t, "steps: [{kustomize: prod}]\nimages: ['app@sha256:"+strings.Repeat("0", 64)+"']")
	assert.NilError(t, err)
	_, err = withApplication(t, "steps: [{kustomize: prod}]\nimages: ['app@sha256:0']")
	assert.ErrorContains(t, err, `scenario.yaml:5: "app@sha256:0" is not an image name`)
}
