package load

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/scenario"
)

// loadWith loads a scenario whose line 6 is step, line 8 the bug's one line, and line 11 on is more.
func loadWith(step, bug, more string, files ...string) (*scenario.Scenario, error) {
	text := "apiVersion: relapse/v1\nkind: Scenario\nname: t\nsteps:\n  - {apply: web.yaml, name: first}\n  - " + step +
		"\nbug:\n  - " + bug + "\nfixed:\n  - event: {reason: B}\n" + more
	folder := fstest.MapFS{
		FileName:   {Data: []byte(text)},
		"web.yaml": {Data: []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")},
	}
	for i := 0; i < len(files); i += 2 {
		folder[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return File(folder, "dir", FileName)
}

const anyStep, anyLine = "sleep: 1s", "event: {reason: A}"

func TestMisusedStepsAreRefused(t *testing.T) {
	for step, want := range map[string]string{
		"apply: {file: web.yaml, fieldManager: me}":                           "go with `serverSide: true`",
		"apply: {file: web.yaml, serverside: true}":                           `apply has no key "serverside"; did you mean "serverSide"?`,
		"patch: {object: deploy/web}":                                         "patch needs one of merge, json, strategic",
		"patch: {object: deploy/web, merge: {a: b}, strategic: {a: b}}":       "patch has both merge and strategic",
		"patch: {object: deploy/web, json: {op: add}}":                        "json must be a list",
		"patch: {object: deploy/web, json: [{op: set, path: /a}]}":            `op cannot be "set"`,
		"patch: {object: deploy/web, json: [{op: remove, path: spec.a}]}":     "write it with slashes",
		"patch: {object: deploy/web, subresource: stats, merge: {a: b}}":      `did you mean "status"?`,
		"patch: {object: lamp.example.test/a, strategic: {a: b}}":             "takes no strategic patch",
		"delete: {object: pod}":                                               "must name one object, like pod/web, or have a selector",
		"delete: {object: pod/a, selector: a=b}":                              "a selector goes with a kind alone",
		"delete: {object: pod, selector: ''}":                                 "selector is empty",
		"delete: {object: deploy/web, propagation: foreground}":               `did you mean "Foreground"?`,
		"get: {object: deploy/web, cel: self.metadata.resourceversion}":       `has no field "resourceversion"`,
		"get: {object: deploy/web, cel: 'self.('}":                            "cel is not a valid expression",
		"kubectl: get pods":                                                   "kubectl must be a list",
		"kubectl: [get pods]":                                                 "like [get, pods]",
		"kubectl: [kubectl, get, pods]":                                       "remove the first item",
		"kubectl: [get, pods, '|', wc]":                                       "no shell reads these arguments",
		"kubectl: [apply, -f, wbe.yaml]":                                      `there is no such file; did you mean "web.yaml"?`,
		"kubectl: [apply, -f, ../web.yaml]":                                   "only files inside its folder",
		"kubectl: [apply, -f, '-']":                                           "kubectl has no input",
		"kubectl: [get, pods, -n, shop]":                                      `nothing in the scenario makes a namespace "shop"`,
		"exec: {in: deployment/wbe, command: [ls]}":                           `no manifest has a deployment "wbe"; did you mean "web"?`,
		"exec: {in: deployment/web, selector: a=b, command: [ls]}":            "either a name, such as web-* or deployment/web, or a selector",
		"exec: {in: node, selector: a=b, command: [ls]}":                      "are for a pod",
		"exec: {command: [ls]}":                                               `exec needs "in"`,
		"{sleep: 1s, background: true}":                                       "only exec and kubectl can run in the background",
		"{kubectl: [get, pods], background: true, saveAs: x}":                 "remove saveAs or background",
		"repeat: {steps: [sleep: 1s]}":                                        "repeat needs times, until or both",
		"repeat: {times: 0, steps: [sleep: 1s]}":                              "times must be from 1",
		"repeat: {times: 2, steps: [{sleep: 1s, trigger: true}]}":             "put `trigger: true` on the repeat",
		"repeat: {times: 2, steps: [repeat: {times: 2, steps: [sleep: 1s]}]}": "cannot be inside another",
		"repeat: {times: 2, steps: [{sleep: 1s, name: first}]}":               `two steps are named "first"`,
		"repeat: {until: {step: {name: x}}, steps: [sleep: 1s]}":              `no step before this is named "x"`,
		"kubectl: [get, 'pod/((round))']":                                     "((round)) has no value here",
		"upgrade: all":                                                        "add `cluster: {upgradeFrom: previous}`",
		"upgrade: node/worker":                                                `there is no node "worker"`,
		"upgrade: kubelet":                                                    `upgrade cannot take "kubelet"`,
	} {
		_, err := loadWith(step, anyLine, "")
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", FileName)+":6: "), step)
		assert.Check(t, cmp.ErrorContains(err, want), step)
	}
}

func TestMisusedObservationsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"{step: {name: first}, count: 2}":                       "a step ends only once",
		"step: {name: second, warning: x}":                      "gets no API warnings from the step on line 6",
		"step: {name: first, warning: '('}":                     "missing closing )",
		"event: {selector: a=b}":                                "a selector needs a kind",
		"log: {pod: web-*, selector: a=b, message: x}":          "log needs either a name",
		"log: {pod: configmap/web, message: x}":                 "is not a name",
		"http: {status: 200}":                                   "http needs one of service, pod and selector",
		"http: {service: web, path: healthz}":                   "write it like /healthz",
		"http: {service: web, port: 0}":                         "port must be from 1 to 65535",
		"http: {service: web, status: 0}":                       "status must be from 100 to 599",
		"http: {service: web, body: ''}":                        "body is empty",
		"http: {service: web, status: 200, error: x}":           "has no status or body",
		"{http: {service: web}, count: 2}":                      "does not say which pod has answered",
		"{http: {service: web}, since: first}":                  "since needs `ever: true`",
		"metric: {of: kublet, name: a}":                         `did you mean "kubelet"?`,
		"metric: {of: deployment/web, name: a}":                 "need a port",
		"metric: {of: kubelet, name: 'a{b=\"c\"}'}":             "its labels under `labels`",
		"metric: {of: kubelet, name: a, cel: self.value > 1}":   "not a valid condition over value and labels",
		"metric: {of: kubelet, name: a, port: 1}":               "are for a pod",
		"metric: {of: scheduler, name: a, node: control-plane}": "node goes only with kubelet and kube-proxy",
	} {
		_, err := loadWith("{sleep: 1s, name: second}", line, "")
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", FileName)+":8: "), line)
		assert.Check(t, cmp.ErrorContains(err, want), line)
	}
}

func TestMisusedClusterKeysAreRefused(t *testing.T) {
	for cluster, want := range map[string]string{
		"{upgradeFrom: previous}":                         "no step upgrades the cluster",
		"{upgradeFrom: last}":                             "write previous, or a release",
		"{flags: {kubelet: [--v=2]}}":                     `flags has no key "kubelet"`,
		"{flags: {apiserver: [--runtime-config=a,b]}}":    "in quotes if the value has a comma",
		"{flags: {scheduler: [--v=1, --v=2]}}":            "--v is given twice",
		"{flags: {kube-proxy: ['--a=b c']}}":              "cannot have spaces",
		"{flags: {kube-proxy: [--v=2]}, services: false}": "kube-proxy does not run",
	} {
		_, err := loadWith(anyStep, anyLine, "cluster: "+cluster)
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", FileName)+":11: "), cluster)
		assert.Check(t, cmp.ErrorContains(err, want), cluster)
	}
}

func TestKubectlGetsNoFileThatAWordOnlyHappensToName(t *testing.T) {
	for args, want := range map[string]int{
		"get, secrets": 0, "get, pods, -l, env=secrets": 0, "create, cm, a, --from-literal=path=.": 0,
		"create, cm, a, --from-file, secrets": 1, "create, cm, a, --from-env-file=secrets/a": 1,
		"create, secret, tls, a, --key=secrets/a": 1, "get, pods, -o, jsonpath-file=secrets/a": 1,
		"get, pods, -o=go-template-file=secrets/a": 1, "cp, secrets, 'web:/tmp'": 1,
	} {
		s, err := loadWith("kubectl: ["+args+"]", anyLine, "", "secrets/a", "a=b")
		assert.NilError(t, err)
		assert.Check(t, cmp.Len(s.Steps[1].Attached, want), args)
	}
}

func TestKubectlGetsTheFilesThatItMentions(t *testing.T) {
	const plain = "# as saved\r\n{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}"
	load := func(note string) *scenario.Scenario {
		s, err := loadWith("kubectl: [create, -f, more, --from-file=key=note.txt]", anyLine, "vars: {who: me}",
			"note.txt", note, "unmentioned.txt", "", "more/plain.yaml", plain,
			"more/filled.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: ((who)), namespace: ((namespace))}}")
		assert.NilError(t, err)
		return s
	}
	s := load("((who))")
	filled, err := scenario.FillIn(s.Steps[1], scenario.Vars{"namespace": "run-1"})
	assert.NilError(t, err)
	files, err := filled.Files()
	assert.NilError(t, err)
	assert.DeepEqual(t, files, map[string][]byte{
		"note.txt": []byte("((who))"), "more/plain.yaml": []byte(plain),
		"more/filled.yaml": []byte(
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"me","namespace":"run-1"}}` + "\n"),
	})
	assert.Check(t, s.Hash != load("changed").Hash, "a saved verdict must not outlive a file that kubectl reads")

	_, err = loadWith("kubectl: [create, --from-file=big]", anyLine, "", "big", strings.Repeat("x", limit.TreeBytes+1))
	assert.ErrorContains(t, err, "over the limit of 64 MiB")
}

func TestWhichKubectlCommandsCanShareACluster(t *testing.T) {
	for args, shares := range map[string]bool{
		"get, nodes": true, "rollout, restart, deploy/web": true, "apply, -f, web.yaml": true, "logs, -f, deploy/web": true,
		"exec, web, --, rm, -f, node":    true,
		"label, node/control-plane, a=b": false, "cordon, control-plane": false, "create, ns, shop": false,
		"-n, kube-system, delete, pod, x": false, "delete, pods, -A, --all": false, "create, --raw, /x, -f, web.yaml": false,
	} {
		_, err := loadWith("kubectl: ["+args+"]", anyLine, "isolation: namespace")
		assert.Check(t, cmp.Equal(err == nil, shares), "%s: %v", args, err)
	}
}

func TestALineMustLookWhereKubectlPutsTheObject(t *testing.T) {
	const inDefault = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: default}}"
	_, err := loadWith("kubectl: [apply, -f, c.yaml]", "object: {ref: cm/c}", "", "c.yaml", inDefault)
	assert.ErrorContains(t, err, ":8: configmap/c is made in the namespace default; add `namespace: default`")
}

func TestARepeatsStepsFollowTheCase(t *testing.T) {
	s, err := loadWith("repeat: {times: 2, steps: [{get: {object: deploy/web}, saveAs: web}, {sleep: 1s, name: nap, "+
		"when: {slow: 'yes'}}]}",
		"{event: {message: ((web))}, since: nap}",
		"vars: {slow: 'no'}\ncases: [{expect: bug}, {name: slow, vars: {slow: 'yes'}, expect: bug}]")
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(s.AllSteps(), 3))
	assert.Check(t, cmp.DeepEqual(s.Skipped, map[string]int{"nap": 1}))
	assert.Check(t, cmp.Len(s.Variants()[1].AllSteps(), 4))
}
