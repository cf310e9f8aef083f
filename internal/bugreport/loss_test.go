package bugreport

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/timeline"
)

const getPods = "~~~\nkubectl get pods\n~~~\n"

func sample(t *testing.T, name string) *Recipe {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	assert.NilError(t, err)
	return prepared(t, string(text))
}

func TestAnErrorMayComeFromAnyStep(t *testing.T) {
	d := sample(t, "quoted-error.md")
	assert.Equal(t, stepsOf(t, d), "apply -f 1.yaml (tally); get job tally")
	sources := drafted(t, d).Bug[0].AnyOf
	assert.Assert(t, cmp.Len(sources, 3))
	assert.Check(t, cmp.Regexp(sources[0].Step.Output,
		`The Job "tally" is invalid: spec.backoffLimitPerIndex: Invalid value: 1: requires indexed completion mode`))
	assert.Check(t, cmp.Len(d.LeftOut, 0))
}

func TestErrorsInProse(t *testing.T) {
	const message = "the widget cannot be mounted here"
	for _, text := range []string{
		"> " + message, "It fails with \"" + message + "\".", "The event says: " + message, "I get this error: " + message,
		"It stops at **´" + message + "´** each time.",
	} {
		got := drafted(t, prepared(t, text+"\n\n"+getPods)).Bug[0]
		assert.Check(t, len(got.AnyOf) > 0 && strings.HasSuffix(got.AnyOf[0].Step.Output, message), "%s: %+v", text, got)
	}
	d := prepared(t, getPods+"Since the update of last week my users all see that "+message+" whatever they try.")
	assert.Check(t, !d.Quoted())
	warning := timeline.Entry{Event: &timeline.Event{Kind: "Pod", Type: "Warning", Message: message}}
	_, err := d.Learn(recorded(t, d), recorded(t, d, warning))
	assert.NilError(t, err)
	assert.Equal(t, drafted(t, d).Bug[0].Need().Pattern, message)
}

func TestSettings(t *testing.T) {
	const kind = "~~~\nkind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	for text, want := range map[string]string{
		"With ´--feature-gates=FooBar=true,BazQux=true´.":                    "map[BazQux:true FooBar:true] [] 0",
		"Turn on the ´FooBar´ feature gate.":                                 "map[FooBar:true] [] 0",
		"### Steps\nUse the feature gate FooBar=false.":                      "map[FooBar:false] [] 0",
		"The API server has ´--enable-admission-plugins=A,B´.":               "map[] [--enable-admission-plugins=A,B] 0",
		"~~~\nI0101 10:00:00.1 1 a.go:1] feature gates: ok, IsUp=false\n~~~": "map[] [] 0",
		kind + "featureGates:\n  \"FooBar\": true\nruntimeConfig:\n  api/alpha: \"true\"\n" +
			"nodes: [{role: control-plane}, {role: worker}]\n~~~": "map[FooBar:true] [--runtime-config=api/alpha=true] 2",
	} {
		d := prepared(t, text+"\n\n"+getPods)
		assert.Check(t, cmp.Equal(stepsOf(t, d), "get pods"), text)
		cluster := drafted(t, d).Cluster
		assert.Check(t, cmp.Equal(fmt.Sprint(cluster.FeatureGates, cluster.Flags.APIServer, len(cluster.Nodes)), want), text)
		assert.Check(t, cmp.Len(d.LeftOut, 0), text)
	}
	probe, err := sample(t, "feature-gate.md").Probe().Scenario()
	assert.NilError(t, err)
	assert.Check(t, probe.Cluster.FeatureGates["InPlacePodVerticalScaling"])
}

func TestWhatIsNotCarriedOverIsListed(t *testing.T) {
	for text, want := range map[string]string{
		"### Steps\n1. Restart the kubelet twice.":                                                   "a step in words: Restart the kubelet twice.",
		"### Steps\n1. kubectl apply the map with two keys":                                          "a step in words",
		"### Steps\nDelete its node, and see:\n~~~\nNotReady\n~~~":                                   "a step in words",
		"### Steps\nThen apply it again.":                                                            "a step in words",
		"Then ´systemctl restart kubelet´ does it.":                                                  "only kubectl",
		"### Anything else?\nTry ´kubectl delete cm a´.":                                             `under "Anything else?"`,
		"### Expected\n~~~\n" + configMap("b") + "~~~":                                               `under "Expected"`,
		"It works with the FooBar feature gate disabled.":                                            "FooBar=false",
		"~~~python\nimport time\nfor x in watch(a,\n  b=1):\n~~~":                                    "a program in python",
		"~~~\nkubectl exec -it web -- /bin/sh\n~~~":                                                  "it opens a shell",
		"~~~\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n~~~":                 "with -k",
		"It needs an alpha feature gate.":                                                            "names none",
		"The kubelet runs with ´--cpu-manager-policy=static´.":                                       "--cpu-manager-policy",
		"Ours has:\n~~~\nlivenessProbe:\n  exec: {}\n~~~":                                            "a part of a manifest",
		"![the error](https://example.invalid/a.png)":                                                "a picture",
		"~~~\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nport: 300\n~~~": "port",
	} {
		d := prepared(t, "~~~\n"+configMap("a")+"~~~\n"+getPods+"\n"+text+"\n")
		assert.Check(t, cmp.Equal(stepsOf(t, d), "apply -f 1.yaml (a); get pods"), text)
		assert.Assert(t, cmp.Len(d.LeftOut, 1), text)
		assert.Check(t, cmp.Contains(d.LeftOut[0].Text, want))
		assert.Check(t, cmp.Contains(string(d.Draft().YAML()), want))
	}
}

func TestAScriptInAHereDocumentStaysAsItWasWritten(t *testing.T) {
	const script = "echo $(date +%T) $answer"
	d := prepared(t, "~~~\nN=a\nkubectl apply -f - <<EOF\n"+configMap("$N")+"data:\n  run: "+script+"\nEOF\n~~~\n")
	assert.Equal(t, stepsOf(t, d), "apply -f 1.yaml (a)")
	assert.Check(t, cmp.Contains(string(d.installed.Files["manifests-1.yaml"].Data), script))
	assert.DeepEqual(t, d.LeftOut, []Note{{3, "the value of `$(date +%T)`; it stands as it was written"}})
}

func TestAnAnswerOfTheAPIServerIsQuotedAndNotApplied(t *testing.T) {
	const message = "the widget is forbidden to all of you"
	for _, head := range []string{`"kind": "Status"`, `"kind": "Event", "auditID": "1"`} {
		d := prepared(t, getPods+"~~~\n{\n"+head+",\n\"apiVersion\": \"v1\",\n\"message\": \""+message+"\"\n}\n~~~\n")
		assert.Check(t, cmp.Len(d.LeftOut, 0), head)
		assert.Check(t, cmp.Equal(drafted(t, d).Bug[0].AnyOf[0].Step.Output, message), head)
	}
}

func TestTheWarningOfKubectlVersionIsNotTheBug(t *testing.T) {
	d := prepared(t, getPods+"### Kubernetes version\n~~~\nWARNING: version difference between client (1.28) and "+
		"server (1.31) exceeds the supported minor version skew of +/-1\n~~~\n")
	assert.Check(t, !d.Quoted())
}

func TestAFieldThatIsDroppedIsListed(t *testing.T) {
	d := prepared(t, "~~~\n"+configMap("a")+"status: {}\n---\n"+configMap("b")+"  uid: x\nstatus: {}\n~~~\n")
	assert.DeepEqual(t, d.LeftOut,
		[]Note{{2, "status of the ConfigMap a; if the bug needs that, put it back into manifests-1.yaml"}})
}

func TestADeletionThatWasWrittenByHandIsListed(t *testing.T) {
	d := prepared(t, "~~~\n"+configMap("a")+"  deletionTimestamp: 2026-01-01T00:00:00Z\n~~~\n")
	assert.Assert(t, cmp.Len(d.LeftOut, 1))
	assert.Check(t, cmp.Contains(d.LeftOut[0].Text, "metadata.deletionTimestamp"))
}

func TestAManifestDoesNotCarryOutAStepOnTheCluster(t *testing.T) {
	for words, notes := range map[string]int{"Enable ´FooBar´, then:": 1, "Restart the node, and:": 1, "Create this:": 0} {
		d := prepared(t, "### Steps\n"+words+"\n~~~\n"+configMap("a")+"~~~\n")
		assert.Check(t, cmp.Len(d.LeftOut, notes), words)
	}
}

func TestANumberUnderTheHeadingForTheVersionIsTheRelease(t *testing.T) {
	for text, want := range map[string]string{
		"### Kubernetes version\nSeen with 1.30.2":       "[1.30.2]",
		"### Kubernetes version\n~~~\nonly v1.30.2\n~~~": "[1.30.2]",
		"### Kubernetes version\nIt works on 1.30.2":     "[]",
		"### OS version\nSeen with 1.30.2":               "[]",
	} {
		assert.Check(t, cmp.Equal(fmt.Sprint(prepared(t, getPods+text).Releases), want), text)
	}
}

func TestAFileIsTheBlockOfTheKindThatItIsNamedFor(t *testing.T) {
	d := prepared(t, "~~~\nkubectl apply -f secret.yaml\nkubectl create -f my-configmap.yaml\n~~~\n~~~\n"+
		configMap("a")+"~~~\n")
	assert.Equal(t, stepsOf(t, d), "create -f 1.yaml (a)")
}

func TestAFileMayBeNamedInASummary(t *testing.T) {
	var text string
	for _, name := range []string{"a", "b"} {
		text += fmt.Sprintf("~~~\n$ kubectl apply -f ./%[1]s.yaml\n~~~\n\n<details><summary>The file %[1]s.yaml</summary>\n"+
			"~~~\n%s~~~\n</details>\n\n", name, configMap(name))
	}
	assert.Equal(t, stepsOf(t, prepared(t, text)), "apply -f 1.yaml (a); apply -f 2.yaml (b)")
}

func TestTheNameOfACommandIsNoStep(t *testing.T) {
	d := prepared(t, "´kubectl create quota´ hangs:\n~~~\nkubectl create quota q\n~~~\n")
	assert.Equal(t, stepsOf(t, d), "create quota q")
}

func TestTheContainerBeforeAnEventsMessageIsNoPartOfIt(t *testing.T) {
	row := Quote{Text: "Warning  Unhealthy  4s (x2 over 9s)  kubelet  spec.containers{web}: the probe has failed"}
	assert.Equal(t, row.message(), "the probe has failed")
}

func TestNamespaces(t *testing.T) {
	for commands, want := range map[string]string{
		"create rolebinding a --serviceaccount=default:default": "create rolebinding a --serviceaccount=((namespace)):default []",
		"create rolebinding a --serviceaccount shop:db -n shop": "create rolebinding a --serviceaccount ((namespace)):db []",
		"get --raw /api/v1/namespaces/default/pods":             "get --raw /api/v1/namespaces/((namespace))/pods []",
		"get cm --as system:serviceaccount:kube-system:a":       "get cm --as system:serviceaccount:kube-system:a []",
		"create ns shop\nkubectl label ns shop a=b":             "label ns ((namespace)) a=b []",
		"get cm -n shop\nkubectl get cm -n default":             "get cm -n shop; get cm [shop]",
		"delete namespace/shop":                                 "delete namespace/shop [shop]",
	} {
		d := prepared(t, "~~~\nkubectl "+commands+"\n~~~\n")
		assert.Check(t, cmp.Equal(fmt.Sprint(stepsOf(t, d), " ", drafted(t, d).Namespaces), want))
	}
	d := prepared(t, "~~~\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {a: b}}\n---\n"+
		configMap("a")+"  namespace: shop\ndata: {url: db.shop.svc}\n~~~\n")
	assert.Equal(t, stepsOf(t, d), "apply -f 1.yaml (((namespace))) (a)")
	assert.Check(t, cmp.Contains(string(d.installed.Files["manifests-1.yaml"].Data), "db.((namespace)).svc"))
}

func TestDefinitionsGetAStepOfTheirOwn(t *testing.T) {
	d := prepared(t, "~~~\napiVersion: a.example/v1\nkind: Widget\nmetadata: {name: w}\n---\n"+
		"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.a.example}\n~~~\n")
	assert.Equal(t, stepsOf(t, d), "apply -f definitions-1.yaml (widgets.a.example); apply -f 1.yaml (w)")
}

func TestWithNoQuoteTheSignatureIsWhatDiffers(t *testing.T) {
	ended := func(code int, output string) timeline.Entry {
		return timeline.Entry{Step: &timeline.Step{Name: "line-2", Ended: true, ExitCode: code, Output: output}}
	}
	accepted, refused := ended(0, "ok"), ended(1, "Error from server: it is odd")
	d := prepared(t, getPods)
	_, err := d.Learn(recorded(t, d, refused), recorded(t, d, accepted))
	assert.NilError(t, err)
	s := drafted(t, d)
	assert.Check(t, cmp.Equal(*s.Bug[0].Step.ExitCode, 0))
	assert.Check(t, cmp.Equal(s.Fixed[0].Step.Output, "Error from server: it is odd"))

	d = prepared(t, getPods)
	_, err = d.Learn(recorded(t, d, ended(1, `error: no matches for kind "Old"`)), recorded(t, d, accepted))
	assert.ErrorIs(t, err, ErrNotShown)

	// A difference is no stand-in for a message that has not come.
	d = prepared(t, getPods+"> the widget cannot be mounted here\n\n### Steps\nRestart the kubelet twice.\n")
	_, err = d.Learn(recorded(t, d, accepted), recorded(t, d, refused))
	assert.ErrorIs(t, err, ErrNotShown)
	for _, missing := range []string{"message of line 4", "step line-2 failed: Error from server", "Restart the kubelet"} {
		assert.Check(t, cmp.ErrorContains(err, missing))
	}
}

func TestAMessageOfTheOtherReleaseIsPointedOut(t *testing.T) {
	const message = "the widget cannot be mounted here"
	d := prepared(t, getPods+"> "+message)
	warning := timeline.Entry{Event: &timeline.Event{Kind: "Pod", Type: "Warning", Message: message}}
	_, err := d.Learn(recorded(t, d, warning), recorded(t, d))
	assert.ErrorContains(t, err, "only the other release printed what line 4 quotes")
}

func TestCommandsAndManifestsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"~~~\nkubectl get cm a || true\nkubectl get cm b || echo none\n~~~":   "get cm a; get cm b",
		"~~~\nkubectl get cm a -o yaml\n" + configMap("a") + "~~~":            "apply -f 1.yaml (a); get cm a -o yaml",
		"~~~\nkubectl exec web -- which sh\n~~~":                              "exec web -- which sh",
		"~~~\nkubectl create -f <<EOF\n" + configMap("a") + "EOF\n~~~":        "create -f 1.yaml (a)",
		"~~~\n" + configMap("a") + "~~~\n~~~\nkubectl apply a.yaml\n~~~":      "apply -f 1.yaml (a)",
		"~~~\nminikube kubectl -- get cm a\nk3s kubectl get cm b\n~~~":        "get cm a; get cm b",
		"k describe ing web\n~~~\npanic: runtime error\n~~~":                  "describe ing web",
		"~~~apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n~~~":        "apply -f 1.yaml (a)",
		"kubectl describe shows nothing\n\nIt is so for:\n" + getPods:         "get pods",
		"~~~\nkubectl get cm a || kubectl delete cm b\nkubectl get pods\n~~~": "get pods",
	} {
		assert.Check(t, cmp.Equal(stepsOf(t, prepared(t, text)), want), text)
	}
}

func TestWhatAReportTakesForGranted(t *testing.T) {
	cluster := drafted(t, prepared(t, "# [FG:FooBar] it breaks\n~~~\nkubectl top pods\n~~~")).Cluster
	assert.Check(t, cluster.FeatureGates["FooBar"])
	assert.Check(t, cmp.DeepEqual(cluster.Addons, []string{"metrics-server"}))
	assert.Check(t, cmp.Len(drafted(t, prepared(t, getPods)).Cluster.Addons, 0))
	assert.Check(t, prepared(t, "~~~\nkubectl top pods\n~~~").Probe().Watch > prepared(t, getPods).Probe().Watch)
}

func TestAMessageMayBeInAStatus(t *testing.T) {
	const message = "the widget cannot be mounted here"
	for _, status := range []string{
		`{"message": %q}`, `{"conditions": [{"type": "A"}, {"message": %q}]}`,
		`{"initContainerStatuses": [{"state": {"terminated": {"message": %q}}}]}`,
	} {
		d := prepared(t, getPods+"~~~\nmessage: "+message+"\n~~~")
		pod := timeline.Entry{Object: &timeline.Object{APIVersion: "v1", Kind: "Pod", Namespace: "own", Name: "web",
			State: fmt.Appendf(nil, `{"status": `+status+`}`, message)}}
		_, err := d.Learn(recorded(t, d), recorded(t, d, pod))
		assert.NilError(t, err)
		s := drafted(t, d)
		assert.Assert(t, s.Bug[0].Object != nil, status)
		assert.Check(t, cmp.Contains(s.Bug[0].Object.CEL, message))
		_, err = judge.New(s, nil)
		assert.Check(t, err)
	}
}

func TestTheRunsNamespaceIsNotCreatedAgain(t *testing.T) {
	const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {a: b}}\n"
	for manifests, want := range map[string]string{
		namespace:                            "apply -f 1.yaml (((namespace)))",
		namespace + "---\n" + configMap("a"): "apply -f definitions-1.yaml (((namespace))); create -f 1.yaml (a)",
	} {
		assert.Check(t, cmp.Equal(stepsOf(t, prepared(t, "~~~\nkubectl create -f - <<EOF\n"+manifests+"EOF\n~~~")), want))
	}
}

func TestACommandInASentenceIsSaidOfTheBlockBelow(t *testing.T) {
	d := prepared(t, "~~~\n"+configMap("a")+"~~~\nThen use ´kubectl apply --server-side´:\n\n~~~\n"+configMap("b")+"~~~")
	assert.Equal(t, stepsOf(t, d), "apply -f 1.yaml (a); apply --server-side -f 2.yaml (b)")
}

func TestAServiceMayNeedBothFamilies(t *testing.T) {
	for policy, want := range map[string]string{"RequireDualStack": "dual", "SingleStack": ""} {
		d := prepared(t, "~~~\napiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ipFamilyPolicy: "+policy+"}\n~~~")
		assert.Check(t, cmp.Equal(drafted(t, d).Cluster.IPFamily, want))
	}
}
