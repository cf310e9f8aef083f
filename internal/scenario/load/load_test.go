package load

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

const (
	clean = `apiVersion: relapse/v1
kind: Scenario
name: demo
steps:
  - apply: pod.yaml
bug:
  - event: {object: pod/web, message: "é"}
fixed:
  - pod: {name: web, phase: Running}
    for: 10s
cases:
  - {kubernetes: "1.30", expect: bug}
`
	pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n"
)

func loadText(text, manifest string) (*scenario.Scenario, error) {
	return File(fstest.MapFS{FileName: {Data: []byte(text)}, "pod.yaml": {Data: []byte(manifest)}}, "dir", FileName)
}

func meaning(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	body, err := s.Manifests()[0].Body.JSON()
	assert.NilError(t, err)
	return strings.Join([]string{s.Name, s.Case.Kubernetes, s.Bug[0].String(), s.Fixed[0].String(), string(body)}, "\n")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := loadText(clean, pod)
	assert.NilError(t, err)
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"BOM":              func(text string) string { return "\ufeff" + text },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"empty documents":  func(text string) string { return "---\n# nothing\n---\n" + text + "---\n" },
		"an unquoted 1.30": strings.NewReplacer(`"1.30"`, "1.30").Replace,
		"a v":              strings.NewReplacer(`"1.30"`, "v1.30").Replace,
		"anchors": strings.NewReplacer("pod/web,", "&o pod/web,", "{name: web, phase",
			"{<<: {name: &n web, phase: Failed}, phase").Replace,
		"a List": func(text string) string {
			return strings.Replace(text, pod, "kind: List\nitems: [{apiVersion: v1, kind: Pod, metadata: {name: web}}]", 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := loadText(save(clean), save(pod))
			assert.NilError(t, err)
			assert.Equal(t, meaning(t, got), meaning(t, want))
		})
	}
}

func TestMistakesNameFileLineAndFix(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 8) + "]\n"
	}
	const step, shared = "- apply: pod.yaml", "isolation: namespace\nsteps:\n  - "
	const running = "pod: {name: web, phase: Running}"
	long := strings.Repeat("x", 100_000)
	for _, c := range [][3]string{
		{"  - apply", "\t- apply", ":5: this line is indented with a tab"},
		{"apiVersion", "```yaml\napiVersion", ":1: this line is a Markdown fence"},
		{"apiVersion: ", "apiVersion:\u00a0", ":1: this line has a no-break space"},
		{running, "http: {pod: web, port: 80, path: /find?q=1}",
			`:9: a ? ends a value inside { } or [ ]; put it in quotes, like "/find?q=1"`},
		{step, "- exec:\n      in: node\n      command: [wget,\n        http://web/?a=b]",
			`:8: a ? ends a value inside { } or [ ]; put it in quotes, like "http://web/?a=b"`},
		{running, "pod: {name: web phase: Running}\n  - step:\n      output: a?b", "check the indentation from here on"},
		{step, step + "\n  - sleep: ((round))00ms", ":6: ((round)) has no value here"},
		{step, "- repeat: {times: 2, steps: [{sleep: ((round))x}]}", `:5: sleep: "((round))x" is not a duration`},
		{step, "- fault: {stop: kube-proxy}\ncluster: {services: false}",
			":5: kube-proxy does not run with `services: false`"},
		{"steps:", "cluster: {ipFamily: IPv6}\nsteps:", `:4: ipFamily cannot be "IPv6"; did you mean "ipv6"?`},
		{`"é"`, "((node.control-plane.ipv6))", ":7: ((node.control-plane.ipv6)) has no value in a cluster without IPv6"},
		{"expect: bug}", "expect: bug, runtime: containerd@1.7}", `:12: runtime cannot be "containerd@1.7"`},
		{"expect: bug}", "expect: bug, runtime: cri-o}\ncluster: {nodes: [{role: control-plane, runtime: containerd}]}",
			":12: each node names its own runtime"},
		{"steps:", "cluster: {addons: [device-plugins]}\nsteps:", `:4: addons cannot be "device-plugins"; did you mean`},
		{"steps:", "stepz:", `:4: the scenario has no key "stepz"; did you mean "steps"?`},
		{"name: demo", "name: demo\nname: again", `:4: key "name" is repeated from line 3`},
		{"Running", "Runninh", `:9: phase cannot be "Runninh"; did you mean "Running"?`},
		{"phase: Running", "phase: ", ":9: phase has no value"},
		{"steps:", "clock: skip\nsteps:", `has no key "clock"; move it under "cluster"`},
		{"10s", "10", `:10: for: "10" is not a duration; write it like 30s`},
		{`"é"`, `"(unclosed"`, ":7: error parsing regexp"},
		{"pod.yaml", "pods.yaml", `:5: cannot apply pods.yaml: there is no such file; did you mean "pod.yaml"?`},
		{"pod/web", "pdo/web", `:7: "pdo" is not a known kind`},
		{`"1.30"`, "latest", `:12: "latest" is not a Kubernetes version`},
		{"relapse/v1", "relapse/v2", `:1: apiVersion cannot be "relapse/v2"`},
		{"for: 10s", "since: nope", `:9: no step before this is named "nope"`},
		{"for: 10s", "absent: true", ":10: absent needs `for`"},
		{"for: 10s", "for: 10s\n    absent: true", ":9: fixed has only absences"},
		{"pod: {name: web, phase: Running}", "object: {ref: pod, cel: 'self.a =='}", ":9: cel is not a valid condition"},
		{"pod: {name: web, phase: Running}", "object: {ref: pod, cel: 'self.status.conditions[0].tpye.size() > 0'}",
			`:9: a PodCondition has no field "tpye"`},
		{running, "object: {ref: pod, cel: 'self.status.conditions.exists(c, c.tpye == 1)'}",
			`:9: a PodCondition has no field "tpye"`},
		{running, "object: {ref: job.batch, cel: 'self.?status.?actve.hasValue()'}", `:9: a JobStatus has no field "actve"`},
		{running, "object: {ref: pod, cel: 'has(self.spec.containers.name)'}", `:9: a list has no field "name"`},
		{running, "object:\n      ref: pod\n      cel: self.a ==", ":11: cel is not a valid condition"},
		{running, "pod: {name: wbe, namespace: ((namespace))}", `:9: no manifest has a pod "wbe"`},
		{running, "pod: {name: web, <<: running}", ":9: << merges only mappings"},
		{running, "pod: {<<: {name: web}, <<: {phase: Running}}", `:9: key "<<" is repeated`},
		{"pod/web", "pdo.v1/web", `:7: "pdo" is not a known kind`},
		{"Running", "\x1b[0mRunning", ":9: this line has a control character"},
		{step, step + "\n  - delete: {object: pod/wbe}", `:6: no manifest has a pod "wbe"`},
		{step, step + "\n  - exec: {in: pod/web, container: app, command: [ls]}", `:6: pod web has no container "app"`},
		{step, step + "\n  - {sleep: 1s, when: {a: pasued}}\nvars: {a: paused}",
			`:6: no case takes this step, since none has a: pasued; did you mean "paused"?`},
		{"expect: bug}", "expect: bug, name: a, vars: {pth: b}}\nsummary: ((path))",
			`:12: nothing uses the variable "pth"; did you mean "path"?`},
		{`"é"}`, "((a))}\nvars: {a: ((b)), b: c}", ":7: ((b)) comes from the value of another variable"},
		{"expect: bug}", "expect: bug}\n  - {kubernetes: v1.30, expect: fixed}", ":12: two cases have the name"},
		{"steps:", "sidecars: [{name: a, host: el7, port: 99999}]\nsteps:", ":4: port must be from 1 to 65535"},
		{"steps:", "a: &a " + long + "\nb: [" + strings.Repeat("*a, ", 400) + "]\nsteps:",
			"over the limit of 1000000 values, 32 MiB"},
		{"steps:", "vars: {a: " + long + "}\nsummary: " + strings.Repeat("((a))", 3000) + "\nsteps:",
			"over the limit of 64 MiB"},
		{"name: web, phase", "name: wbe, phase", `:9: no manifest has a pod "wbe"; did you mean "web"?`},
		{"pod: {name: web, phase: Running}", "log: {pod: web, container: app, message: x}",
			`:9: pod web has no container "app"`},
		{"for: 10s", "for: *long", ":10: no &long comes before this"},
		{"steps:", "a: " + strings.Repeat("[", 20000) + "\nsteps:", "over the limit of 100 levels"},
		{`"é"`, "((namespce))", `:7: ((namespce)) has no value here; did you mean "namespace"?`},
		{step, "- fault: {stop: kublet}", `:5: stop cannot take "kublet"; did you mean "kubelet"?`},
		{step, "- fault: {drop: {to: 10.0.0.1}}", `:5: drop cannot take "10.0.0.1"`},
		{step, "- exec: {in: host, command: [ls]}", `:5: exec cannot take "host"`},
		{step, "- fault: {fill: {path: /x, size: 9Gi}}", `:5: "9Gi" is not a size`},
		{"steps:\n  " + step, shared + "fault: {stop: kubelet}", ":6: a fault cannot share a cluster"},
		{"steps:\n  " + step, shared + "exec: {in: node, command: [ls]}", ":6: a command on a node cannot share"},
		{"steps:\n  " + step, shared + "wait: {journal: {message: x}}", ":6: a journal line cannot share"},
		{"steps:\n  " + step, shared + "delete: {object: pv/x}",
			":6: the cluster-wide object persistentvolume/x cannot share"},
		{"steps:", "breaks: [kubelet]\nisolation: namespace\nsteps:", ":4: a component under `breaks` cannot share"},
		{"steps:", bomb + "steps:", "over the limit of 1000000 values"},
		{"steps:", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "\nsteps:",
			":4: the file is over the limit"},
		{"steps:", strings.Repeat("#\n", 8<<20) + "steps:", "larger than the limit of 16 MiB"},
	} {
		_, err := loadText(strings.Replace(clean, c[0], c[1], 1), pod)
		assert.Check(t, cmp.ErrorContains(err, c[2]))
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", FileName)))
	}
}

func TestNamesThatCanBeThereAreTaken(t *testing.T) {
	for _, c := range [][3]string{
		{"name: web, phase", "name: web-0, phase",
			pod + "---\napiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: web}\n"},
		{"name: web, phase", "name: etcd-control-plane, namespace: kube-system, phase", pod},
		{"pod: {name: web, phase: Running}",
			`object: {ref: pod, cel: 'self.metadata.labels.app.startsWith(self.status["newField"])'}`, pod},
		{"pod: {name: web, phase: Running}", `object: {ref: pod, cel: 'self.status.message.contains("self.foo")'}`, pod},
		{"", "", pod + `spec: {"newField": 1, overhead: {cpu: 1}, nodeName: "1"}`},
		{"", "",
			`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "annotations": {"a\/b": "\ud83d\ude00 \\/"}}}`},
		{"- apply: pod.yaml", "- {apply: pod.yaml, allowFailure: true}", pod + "spce: {}"},
	} {
		_, err := loadText(strings.Replace(clean, c[0], c[1], 1), c[2])
		assert.Check(t, err)
	}
	s, err := loadText(strings.Replace(clean, "bug:",
		"  - exec: {in: Pod/web, command: [ls]}\n  - fault: {pause: Nodes/control-plane}\nbug:", 1), pod)
	assert.NilError(t, err)
	assert.Equal(t, s.Steps[1].Exec.In+" "+s.Steps[2].Fault.Pause, "pod/web node/control-plane")
}

func TestMistakesInManifests(t *testing.T) {
	const spec = "spec:\n  containers:\n    - command: [sleep, '1']\n"
	for _, c := range [][3]string{
		{"Pod", "Pdo", `:2: "Pdo" is not a kind of v1; did you mean "Pod"?`},
		{"Pod", "pod", `:2: "pod" is not a kind of v1; did you mean "Pod"?`},
		{"Pod", "Deployment", ":1: a Deployment has apiVersion apps/v1"},
		{"v1", "v11", `:1: "v11" is not an apiVersion`},
		{"command", "comand",
			`:6: Pod.spec.containers has no key "comand" (quote one that only some releases have); did you mean "command"?`},
		{"'1'", "1", `:6: Pod.spec.containers.command takes text; write "1"`},
	} {
		_, err := loadText(clean, strings.Replace(pod+spec, c[0], c[1], 1))
		assert.Check(t, cmp.ErrorContains(err, filepath.Join("dir", "pod.yaml")+c[2]))
	}
}

func TestNothingOutsideTheFolderIsRead(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.yaml")
	dir := filepath.Join(filepath.Dir(outside), "my café")
	assert.NilError(t, os.Mkdir(dir, 0o700))
	assert.NilError(t, os.WriteFile(outside, []byte(pod), 0o600))
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "pod.yaml"), []byte(pod), 0o600))
	assert.NilError(t, os.Symlink(outside, filepath.Join(dir, "link.yaml")))
	for _, name := range []string{"pod.yaml", "../outside.yaml", outside, "link.yaml"} {
		assert.NilError(t,
			os.WriteFile(filepath.Join(dir, FileName), []byte(strings.Replace(clean, "pod.yaml", name, 1)), 0o600))
		if _, err := Path(dir, nil); name == "pod.yaml" {
			assert.Check(t, err)
		} else {
			assert.Check(t, cmp.ErrorContains(err, "only files inside its folder"), name)
		}
	}
}

func TestCasesChooseVariablesAndSteps(t *testing.T) {
	text := strings.NewReplacer("steps:\n",
		"vars: {n: '1'}\nsteps:\n  - {sleep: 1s, when: {n: '2'}}\n  - {sleep: 2s, trigger: true}\n", "cases:\n",
		"cases:\n  - {name: two, vars: {n: '2'}, expect: bug}\n  - {control: [{pod: {name: web}}]}\n").Replace(clean)
	s, err := loadText(text, pod+"spec: {priority: ((n)), hostname: '((n))-$((n))'}\n")
	assert.NilError(t, err)
	for i, steps := range []int{3, 1, 2} {
		assert.Check(t, cmp.Len(s.Variants()[i].Steps, steps))
	}
	var manifest struct{ Spec json.RawMessage }
	body, _ := s.Manifests()[0].Body.JSON()
	assert.NilError(t, json.Unmarshal(body, &manifest))
	assert.Equal(t, string(manifest.Spec), `{"hostname":"2-$((n))","priority":2}`)
}

func FuzzLoad(f *testing.F) {
	f.Add(clean, pod)
	for _, name := range []string{"nfs-bad-export", "crio-runtime-drift", "logger-journald"} {
		text, err := os.ReadFile(filepath.Join("../../../scenarios", name, FileName))
		assert.NilError(f, err)
		f.Add(strings.NewReplacer("volume.yaml", "pod.yaml", "claim.yaml", "pod.yaml", "sync.yaml", "pod.yaml", "node-groups",
			"pod").Replace(string(text)), pod)
	}
	f.Fuzz(func(t *testing.T, text, manifest string) {
		s, err := loadText(text, manifest)
		if err != nil {
			assert.Assert(t, strings.HasPrefix(err.Error(), "dir/"), err)
			return
		}
		for _, step := range s.Steps {
			assert.Assert(t, scenario.Filled(step, scenario.Vars{"node": "x"}).String() != "")
		}
	})
}
