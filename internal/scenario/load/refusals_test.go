package load

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// withLine is the clean scenario with another line 7 in its bug.
func withLine(line string) string {
	return strings.Replace(clean, `event: {object: pod/web, message: "é"}`, line, 1)
}

func object(apiVersion, kind, metadata string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n---\n", apiVersion, kind, metadata)
}

func TestLinesThatCouldGiveAWrongVerdictAreRefused(t *testing.T) {
	widgets := object("a.example.com/v1", "Widget", "name: w") + object("b.example.com/v1", "Widget", "name: w")
	for _, c := range []struct{ line, manifests, want string }{
		{"event: {reason: A}\n    count: 0", "",
			":8: count must be at least 1; to say that there are none, write `absent: true`"},
		{"event:\n      reason: ''", "", ":8: reason is empty, which would match anything; give it a value"},
		{"event: {reason: A, message: ''}", "", ":7: message is empty, which would match anything; write '^$'"},
		{"pod: {name: '((x))'}\nvars: {x: ''}", "", ":7: name is empty"},
		{"log: {pod: web, message: '[ERROR]'}", "", `:7: [ERROR] would match any one of those letters; write \[ERROR\]`},
		{"object: {ref: pod, cel: ''}", "", ":7: cel is empty"},
		{"object: {ref: pod, selector: ''}", "", ":7: selector is empty"},
		{"anyOf:\n    - event: {reason: A}\n    - event: {object: ''}", "", ":9: object is empty"},
		{"object: {ref: pod/}", "", `:7: "pod/" has an empty name; write pod for any`},
		{`pod: {name: "web\u00a0"}`, "", `:7: "web\u00a0" is not a name`},
		{"pod: {name: web, namespace: 'kube-*'}", "", ":7: a namespace or a container cannot have a *"},
		{"object: {ref: cm/c}\n    count: 2", "", ":8: only one object can have that name at a time; add `ever: true`"},
		{"log:\n      pod: web\n      message: |\n        one\n        two", "", ":9: a log is matched one line at a time"},
		{"journal:\n      message: x\n      unit: scheduler", "",
			":9: scheduler runs as a pod and does not write to the journal; use `log: {pod: kube-scheduler-*"},
		{"journal: {unit: etcd.service, message: x}", "", ":7: etcd.service runs as a pod"},
		{"journal: {unit: runtime, message: x}", "", ":7: no unit is named runtime; write containerd or crio"},
		{"object: {ref: widget/w}", widgets,
			":7: both a.example.com and b.example.com have a kind widget; write it with its group"},
		{"pod: {name: api}", object("apps/v1", "Deployment", "name: api"),
			":7: api is a Deployment, whose pods have longer names; write api-*"},
		{"log: {pod: kube-apiserver-*, message: x}", "",
			":7: the pod kube-apiserver-* is in kube-system; add `namespace: kube-system`"},
		{"pod: {name: etcd-control-plane}", "", ":7: the pod etcd-control-plane is in kube-system"},
		{"pod: {name: dns, namespace: kube-sytsem}", "",
			`:7: nothing in the scenario makes a namespace "kube-sytsem"; did you mean "kube-system"?`},
		{"object: {ref: cm/c, namespace: shop}", object("v1", "ConfigMap", "name: c, namespace: shop"),
			":7: configmap/c is applied in the run's own namespace, not in shop"},
		{"object: {ref: cm, namespace: default}", object("v1", "ConfigMap", "name: c, namespace: default"),
			":7: configmap/c is applied in the run's own"},
	} {
		_, err := loadText(withLine(c.line), c.manifests+pod)
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", FileName)+c.want))
	}
}

// The first release took each of these, and it meant what it says.
func TestLinesThatOnlyLookLikeMistakesAreTaken(t *testing.T) {
	for _, c := range []struct{ text, manifests string }{
		{withLine("event: {object: node/control-plane, namespace: ''}"), ""},
		{withLine("{event: {reason: A}, since: '((from))'}\nvars: {from: ''}"), ""},
		{withLine("pod: {selector: app=x}"), object("batch/v1", "Job", "generateName: x-")},
		{withLine("object: {ref: endpointslice, namespace: default}"),
			object("v1", "ConfigMap", "name: c, namespace: default")},
		{withLine("pod: {name: etcd-*}"), object("apps/v1", "StatefulSet", "name: etcd")},
		{withLine("object: {ref: cm/c, namespace: shop}"), object("v1", "Namespace", "name: shop")},
		{withLine("object: {ref: role/two words}"), ""},
		{withLine("{object: {ref: cm/c}, count: 2, ever: true}"), ""},
		{withLine("event: {reason: A}\nisolation: namespace"), object("events.k8s.io/v1", "Event", "name: e")},
		{strings.Replace(withLine("journal: {unit: scheduler, message: x}"), "bug:",
			"  - exec: {in: node, command: [logger, -t, scheduler, x]}\nbug:", 1), ""},
	} {
		_, err := loadText(c.text, c.manifests+pod)
		assert.Check(t, err, c.text)
	}
}

func TestWhatOnlyAShellWouldReadIsRefused(t *testing.T) {
	for step, refused := range map[string]bool{
		"exec: {in: node, command: [test, -n, $DB_HOST]}":                     true,
		"exec: {in: node, command: [sh, -c, $DB_HOST]}":                       false,
		`{kubectl: [get, node, "-ojsonpath='{.kind}'"], saveAs: kind}`:        true,
		`{kubectl: [get, node, "-ojsonpath={.items[0]['kind']}"], saveAs: a}`: false,
	} {
		text := applyingHead + "steps:\n  - " + step + "\n  - {exec: {in: node, command: [kubectl, version]}}\n"
		_, err := File(fstest.MapFS{FileName: {Data: []byte(text)}}, "", FileName)
		assert.Check(t, cmp.Equal(strings.Contains(fmt.Sprint(err), "no shell reads"), refused), "%s: %v", step, err)
	}
}

func TestAFaultOnKubeProxyNamesTheComponent(t *testing.T) {
	withFault := func(fault string) string {
		// The command could make any object, so other names are not checked.
		return strings.Replace(clean, "bug:", "  - exec: {in: node, command: [date]}\n  - fault: {"+fault+"}\nbug:", 1)
	}
	for _, fault := range []string{"kill: daemonset/kube-proxy", "api: {client: ds/kube-proxy, error: 500}"} {
		_, err := loadText(withFault(fault), pod)
		assert.Check(t, cmp.ErrorContains(err,
			":7: the scenario has no DaemonSet kube-proxy; name the component, like `kill: kube-proxy`"))
		_, err = loadText(withFault(fault), object("apps/v1", "DaemonSet", "name: kube-proxy")+pod)
		assert.Check(t, err, fault)
	}
	// A ready image has kubeadm's DaemonSet.
	for _, fault := range []string{"kill: kube-proxy", "kill: daemonset/kube-proxy, namespace: kube-system"} {
		_, err := loadText(withFault(fault), pod)
		assert.Check(t, err, fault)
	}
}
