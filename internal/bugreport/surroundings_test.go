package bugreport

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestAShortLoopIsWrittenOut(t *testing.T) {
	const leftOut = ""
	for loop, want := range map[string]string{
		"for n in a b; do kubectl get cm $n; done":                "get cm a; get cm b; ",
		"for n in {2..3}; do\n  kubectl get cm c${n}\ndone":       "get cm c2; get cm c3; ",
		"for n in $(seq 2); do kubectl get cm c$n; done":          "get cm c1; get cm c2; ",
		"export L='a b'\nfor n in $L; do kubectl get cm $n; done": "get cm a; get cm b; ",
		"for n in $(seq 1 900); do kubectl get cm c$n; done":      leftOut,
		"for n in *.yaml; do kubectl get cm $n; done":             leftOut,
		"for n in a b; do kubectl get cm $n && break; done":       leftOut,
		"for n in $(kubectl get cm); do kubectl get cm $n; done":  leftOut,
		"for n in a b; do if true; then kubectl get cm; fi; done": leftOut,
	} {
		d := prepared(t, "~~~\n"+loop+"\n~~~\n"+getPods)
		assert.Check(t, cmp.Equal(stepsOf(t, d), want+"get pods"), loop)
		assert.Check(t, cmp.Equal(len(d.LeftOut) == 1, want == leftOut), "%s: %v", loop, d.LeftOut)
	}
}

func TestWhatOnlyTheReportersClusterHas(t *testing.T) {
	const (
		claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec: {storageClassName: gp2}\n"
		class = "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: gp2}\n"
		pod   = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a, image: nginx}]\n"
		terms = "  affinity: {nodeAffinity: {required: [{key: kubernetes.io/hostname, operator: In, values: [n1, n2]}]}}\n"
	)
	for _, c := range []struct{ manifests, after, want, leftOut string }{
		{claim, "", "storageClassName: standard", "the StorageClass gp2"},
		{claim + class, "", "storageClassName: gp2", ""},
		{claim, `> Error: storageclass.storage.k8s.io "gp2" not found for it`, "storageClassName: gp2", ""},
		{pod + "  nodeSelector: {kubernetes.io/hostname: n1}\n", "", "hostname: control-plane", "the node n1"},
		{pod + terms, "", "- control-plane - n2", "the node n1"},
	} {
		d := prepared(t, "~~~\n"+c.manifests+"~~~\n"+c.after+"\n")
		written := strings.Join(strings.Fields(string(d.installed.Files["manifests-1.yaml"].Data)), " ")
		assert.Check(t, cmp.Contains(written, c.want))
		assert.Assert(t, cmp.Equal(len(d.LeftOut) == 1, c.leftOut != ""), "%v", d.LeftOut)
		if c.leftOut != "" {
			assert.Check(t, cmp.Contains(d.LeftOut[0].Text, c.leftOut))
		}
	}
}

func TestAKubeletsPortableFieldsAreCarriedOver(t *testing.T) {
	const config = "~~~\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 30\n~~~\n"
	d := prepared(t, config+getPods)
	fields, err := drafted(t, d).Cluster.Kubelet.JSON()
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(string(fields), `{"maxPods":30}`))
	assert.Check(t, cmp.Len(d.LeftOut, 0))

	d = prepared(t, getPods+"### Workaround\n"+config)
	assert.Check(t, drafted(t, d).Cluster.Kubelet.Node() == nil)
	assert.Check(t, cmp.Len(d.LeftOut, 1))
}

func TestAStepThatEnablesAName(t *testing.T) {
	d := prepared(t, "### Steps\n1. Enable ´InPlacePodVerticalScaling´.\n\n"+getPods)
	assert.Check(t, cmp.DeepEqual(d.Cluster.FeatureGates, map[string]bool{"InPlacePodVerticalScaling": true}))
	assert.Check(t, cmp.Len(d.LeftOut, 0))
}
