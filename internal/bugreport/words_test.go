package bugreport

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

func deployment(replicas int) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: %d\n"+
		"  template:\n    metadata: {labels: {app: web}}\n    spec:\n"+
		"      containers: [{name: a, image: nginx, command: [/bin/bash, -c, id]}]\n", replicas)
}

func TestStepsInWordsThatMeanOneThing(t *testing.T) {
	const leftOut = ""
	for _, c := range []struct{ manifests, words, want string }{
		{configMap("a"), "Restart the ´kubelet´ on the node.", "; restart kubelet"},
		{configMap("a"), "Then restart kube-apiserver", "; restart apiserver"},
		{configMap("a"), "´sudo systemctl restart containerd.service´", "; restart runtime"},
		{configMap("a"), "Restart the kubelet on the other node.", leftOut},
		{configMap("a"), "Restart the operator.", leftOut},
		{configMap("a"), "Reboot the node.\n   The pod is then broken.", "; restart node"},
		{configMap("a"), "Delete the **ConfigMap**.", "; delete configmap a --timeout=45s"},
		{configMap("a"), "Delete the ConfigMap:\n~~~\nkubectl delete cm a --force\n~~~", "; delete cm a --force"},
		{configMap("a"), "Restart kubelet:\n~~~\nsystemctl restart kubelet\n~~~", "; restart kubelet"},
		{configMap("a"), "Delete the pod.", leftOut},
		{configMap("a") + "---\n" + configMap("b"), "Delete the ConfigMap.", leftOut},
		{deployment(1), "Delete the pod.", "; delete pod --selector=app=web --timeout=45s"},
		{deployment(2), "Delete the pod.", leftOut},
		{deployment(1), "Delete the pod while it starts.", leftOut},
		{configMap("a"), "Wait 20 minutes.", leftOut},
	} {
		d := prepared(t, "### Steps\n~~~\n"+c.manifests+"~~~\n1. "+c.words+"\n")
		_, after, _ := strings.Cut(stepsOf(t, d), ";")
		assert.Check(t, cmp.Equal(after, strings.TrimPrefix(c.want, ";")), c.words)
		assert.Check(t, cmp.Equal(len(d.LeftOut) == 1, c.want == leftOut), "%s: %v", c.words, d.LeftOut)
	}
}

func TestAPauseInWords(t *testing.T) {
	d := prepared(t, "### Steps\n1. Create a k8s cluster\n2. Apply the yaml\n3. Wait for about 2 minutes.\n\n"+getPods)
	assert.Check(t, cmp.Len(d.LeftOut, 0))
	assert.Equal(t, drafted(t, d).Steps[0].Sleep, scenario.Duration(2*time.Minute))
}

func TestCommandsForAPod(t *testing.T) {
	for commands, want := range map[string]string{
		"$ kubectl exec -it web -c a -- bash\nroot@web:/# ls /data | wc -l\n3\nroot@web:/# exit\n$ kubectl get cm": "" +
			"exec web -c a -- sh -c ls /data | wc -l; get cm",
		"kubectl run t --rm -it --image=busybox -- sh\n/ # nslookup db": "run t --image busybox -- sleep 3600; " +
			"exec t -- sh -c nslookup db",
		"kubectl port-forward svc/web 8080:http":  "port-forward svc/web 8080:http &",
		"kubectl exec web -- tail -f /log":        "exec web -- tail -f /log &",
		"kubectl rollout status deploy/web":       "rollout status deploy/web --timeout=45s",
		"kubectl debug web --image=busybox -- id": "debug web --image busybox -- id",
	} {
		d := prepared(t, "~~~\n"+commands+"\n~~~\n")
		assert.Check(t, cmp.Equal(stepsOf(t, d), want))
		assert.Check(t, cmp.Len(d.LeftOut, 0), commands)
	}
	d := prepared(t, getPods+"~~~\n/ # dd if=/dev/zero of=/a\n~~~\n")
	assert.Check(t, cmp.Len(d.LeftOut, 1))
}

func TestManifestsAsPeopleAbridgeThem(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	for _, c := range []struct{ text, steps, leftOut string }{
		{"~~~\n" + a + "  ...\ndata: {}\n~~~", "apply -f 1.yaml (a)", "[{6 what `...` stands for}]"},
		{"~~~\n" + a + "  <censored>\n~~~", "apply -f 1.yaml (a)", "[{6 what `<censored>` stands for}]"},
		{"~~~\n// a.yaml\n" + a + "--- the other---\n" + b + "~~~", "apply -f 1.yaml (a) (b)", "[]"},
		{"~~~\n" + a + "  finalizers: [a], // why not b?\n~~~", "apply -f 1.yaml (a)", "[{6 the remark after `//`}]"},
		{"~~~\nme on cloud > kg a\n" + a + "~~~", "apply -f 1.yaml (a)",
			"[{2 `me on cloud > kg a`, which is no part of the manifest}]"},
		{"Mine:\n´" + a + "---\n" + strings.TrimSpace(b) + "´\n\nIt fails.", "apply -f 1.yaml (a) (b)", "[]"},
		{"~~~\n" + a + "data:\n  page: |\n    <html>\n    ...\n~~~", "apply -f 1.yaml (a)", "[]"},
		{"### Steps\nkubectl create -f\n~~~\n" + a + "~~~", "create -f 1.yaml (a)", "[]"},
	} {
		d := prepared(t, c.text)
		assert.Check(t, cmp.Equal(stepsOf(t, d), c.steps), c.text)
		assert.Check(t, cmp.Equal(fmt.Sprint(d.LeftOut), c.leftOut), c.text)
	}
	d := prepared(t, "Start a static pod:\n~~~\n"+deployment(1)+"~~~\n")
	assert.Check(t, cmp.Contains(fmt.Sprint(d.LeftOut), "that the pod is static"))
	assert.Check(t, cmp.Contains(string(d.installed.Files["manifests-1.yaml"].Data), "- sh\n"))
}

func TestAPIsAndPluginsThatAreOffByDefault(t *testing.T) {
	const policy = "~~~\napiVersion: admissionregistration.k8s.io/%s\nkind: ValidatingAdmissionPolicy\n" +
		"metadata: {name: a}\n~~~"
	for text, want := range map[string]string{
		fmt.Sprintf(policy, "v1beta1"): "map[ValidatingAdmissionPolicy:true] " +
			"[--runtime-config=admissionregistration.k8s.io/v1beta1=true]",
		"Turn on the MultiCIDRServiceAllocator feature gate.": "map[MultiCIDRServiceAllocator:true] " +
			"[--runtime-config=api/alpha=true,api/beta=true]",
		fmt.Sprintf(policy, "v1"): "map[] []",
		"Enable the FooBar admission plugin: ´ENABLE_ADMISSION_PLUGINS=A,FooBar´": "map[] [--enable-admission-plugins=A,FooBar]",
	} {
		cluster := drafted(t, prepared(t, text+"\n\n"+getPods)).Cluster
		assert.Check(t, cmp.Equal(fmt.Sprint(cluster.FeatureGates, cluster.Flags.APIServer), want))
	}
}

func TestTheReleaseThatIsSuspected(t *testing.T) {
	const versions = "\n~~~\nClient Version: v1.24.12\nServer Version: v1.31.0%s\n~~~\n"
	for text, want := range map[string]string{
		"# A pod hangs" + fmt.Sprintf(versions, ""):               "[1.31.0]",
		"# A pod hangs" + fmt.Sprintf(versions, "-alpha.0.24+97"): "[1.30.0]",
		"# kubectl: describe panics" + fmt.Sprintf(versions, ""):  "[1.24.12]",
	} {
		assert.Check(t, cmp.Equal(fmt.Sprint(Parse([]byte(text)).Suspected()), want), text)
	}
}

func TestAnOrdinaryLogLineIsTheBugOnlyIfTheTitleQuotesIt(t *testing.T) {
	const message = "Ignoring the hints of a service since none were given"
	logged := timeline.Entry{Journal: &timeline.Line{Unit: "kube-proxy", Message: message}}
	text := "\n" + getPods + "~~~\n" + message + "\n~~~\n"

	d := prepared(t, `# It logs "Ignoring the hints" too often`+text)
	assert.Check(t, d.Probe().Logs)
	_, err := d.Learn(recorded(t, d), recorded(t, d, logged))
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(drafted(t, d).Bug[0].Journal.Unit, "kube-proxy"))

	d = prepared(t, "# Traffic goes astray"+text)
	_, err = d.Learn(recorded(t, d), recorded(t, d, logged))
	assert.ErrorIs(t, err, ErrNotShown)
}

func TestAnErrorInAPodsOwnLog(t *testing.T) {
	const message = "cannot open the widget: permission denied"
	d := prepared(t, getPods+"~~~\n"+message+"\n~~~\n")
	assert.Check(t, d.Probe().Logs)
	_, err := d.Learn(recorded(t, d), recorded(t, d, timeline.Entry{Log: &timeline.Line{Pod: "web", Message: message}}))
	assert.NilError(t, err)
	assert.Equal(t, drafted(t, d).Bug[0].Log.Pod, "*")
}

func TestPodsAreUpBeforeTheNextChange(t *testing.T) {
	d := prepared(t, "~~~\n"+deployment(1)+"~~~\n~~~\nkubectl get pods\nkubectl create cm a\nkubectl create cm b\n~~~")
	var verbs []string
	for _, step := range drafted(t, d).Steps {
		if step.Kubectl != nil {
			verbs = append(verbs, step.Kubectl.Verb())
		}
	}
	assert.DeepEqual(t, verbs, []string{"apply", "get", "wait", "create", "create"})
}

func TestAScriptsDefaultsAndTimeouts(t *testing.T) {
	pod := strings.Replace(deployment(1), "image: nginx", "image: nginx, imagePullPolicy: Never", 1)
	d := prepared(t, "~~~\n"+pod+"~~~\n~~~\nN=\"${1:-web}\"\nkubectl wait deploy/$N --for=delete --timeout=120s\n~~~")
	assert.Check(t, cmp.Equal(stepsOf(t, d), "apply -f 1.yaml (web); wait deploy/web --for=delete --timeout=120s"))
	assert.Check(t, cmp.Equal(drafted(t, d).Steps[2].Timeout, scenario.Duration(3*time.Minute)))
	assert.Check(t, !strings.Contains(string(d.installed.Files["manifests-1.yaml"].Data), "Never"))
}
