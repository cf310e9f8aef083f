package export

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestTheFilesOfAReproduction(t *testing.T) {
	s, err := load.Path("testdata/sample", nil)
	assert.NilError(t, err)
	from := sourceOf(s)
	from.Run = &result.Result{
		Kubernetes: "1.34.3", Runtime: "containerd", Verdict: judge.Bug, Evidence: []string{"a ``` fence"},
	}
	good := &result.Result{Kubernetes: "1.33.4", Verdict: judge.Fixed, Evidence: []string{"pod/web is Running"}}
	from.Bisect = &result.Bisect{Scenario: s.Name, Before: good, After: from.Run, Compare: "https://example.com/compare"}
	r := New(from, redact.New())
	var all strings.Builder
	for _, name := range r.Files {
		all.WriteString("-- " + name + " --\n" + strings.TrimSuffix(string(r.contents[name]), helpers))
	}
	golden.Assert(t, all.String(), "sample.golden")
}

func TestEachScenarioOfTheCatalogueGivesAScript(t *testing.T) {
	all, err := catalogue.All()
	assert.NilError(t, err)
	whole := 0
	for _, s := range all {
		r := New(sourceOf(s), redact.New())
		shell := exec.CommandContext(t.Context(), "sh", "-n")
		shell.Stdin = bytes.NewReader(r.contents[ScriptFile])
		output, err := shell.CombinedOutput()
		assert.Check(t, err, "%s: %s", s.Name, output)
		if t.Log(s.Name, r.NotCarriedOver, r.Notes); len(r.NotCarriedOver) == 0 {
			whole++
		}
	}
	t.Logf("%d of %d are carried over whole", whole, len(all))
	assert.Check(t, whole > len(all)/2)
}

func TestWhatIsNotCarriedOverIsListed(t *testing.T) {
	const start, end = "steps:\n  - apply: pod.yaml\n", "fixed:\n  - pod: {name: web}\n"
	const twoNodes = "cluster: {upgradeFrom: previous, nodes: [{role: control-plane}, {role: worker}, {role: worker}]}\n"
	for text, want := range map[string]string{
		start + "  - fault: {stop: kubelet}\n" + end:                                               "line 6, step 2 (fault: stop kubelet)",
		start + "  - fault: {restart: kube-proxy}\n" + end:                                         "only a restart of the kubelet",
		start + "  - repeat: {times: 2, steps: [{sleep: ((round))s}]}\n" + end:                     "a sleep only without variables",
		start + end + "cluster: {ipFamily: dual}\n":                                                "nothing for `cluster.ipFamily`",
		start + end + "cluster: {nodes: [" + strings.Repeat("{role: control-plane},", 3) + "]}\n":  "no load balancer",
		start + end + "cluster: {addons: [device-plugin]}\n":                                       "nothing for `cluster.addons`",
		start + "  - fault: {restart: etcd}\n" + end:                                               "only a restart of the kubelet",
		start + "  - {exec: {in: node, command: [date]}, background: true}\n" + end:                "nothing for `background`",
		start + "  - repeat: {times: 2, steps: [{fault: {kill: kubelet}}]}\n" + end:                "step 2.1",
		start + "  - wait: {http: {pod: web, port: 80}}\n" + end:                                   "nothing for `http`",
		start + "  - upgrade: all\n" + end + "cluster: {upgradeFrom: previous}\n":                  "nothing for `upgrade`",
		start + "  - upgrade: {nodes: all, drain: true}\n" + end + twoNodes:                        "nothing for `upgrade`",
		start + "  - {traffic: {service: web, port: 80}, name: load}\n" + end:                      "nothing for `traffic`",
		start + end + "sidecars: [{name: db, image: redis}]\n":                                     "line 8, sidecars",
		start + end + "cluster: {flags: {kube-proxy: [--v=2]}}\n":                                  "cluster.flags.kube-proxy",
		start + end + "  - {pod: {name: web, phase: Failed}, ever: true, absent: true, for: 1s}\n": "never was",
		start + end + "  - anyOf: [{pod: {name: web}}, {http: {pod: web, port: 80}}]\n":            "nothing for `http`",
	} {
		r := New(sourceOf(fake.Scenario(t, text, "pod.yaml", webPod)), redact.New())
		assert.Check(t, cmp.Contains(strings.Join(described(r.NotCarriedOver), "\n"), want))
		assert.Check(t, cmp.Contains(string(r.contents[IssueFile]), want))
	}
}

func TestAKeyThatTheFormatGainsIsAGap(t *testing.T) {
	type apply struct {
		File  string `yaml:"file"`
		Prune bool   `yaml:"prune"`
	}
	step := struct {
		Apply   *apply `yaml:"apply"`
		Sleep   apply  `yaml:"sleep"`
		Retries int    `yaml:"retries"`
	}{&apply{"a.yaml", true}, apply{File: "no longer a time"}, 1}
	assert.Error(t, checkKeys(step, stepKeys), "the script has nothing for `apply.prune`, `sleep`, `retries`")
}

func TestSecretsStayOutOfTheIssueAndFilesAreNeverReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"scenario.yaml": fake.ScenarioHead + `steps:
  - apply: secret.yaml
  - kubectl: [create, secret, generic, other, --from-literal=key=MARKER-literal]
  - kubectl: [apply, -k, .]
  - exec: {in: node, command: [login, ((token))]}
fixed: [{object: {ref: secret/db}}]
`,
		"secret.yaml":        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {a: MARKER-file, pin: q7z}\n",
		"kustomization.yaml": "resources: [pod.yaml]\n", "pod.yaml": webPod, ".env": "KEY=MARKER-unread\n",
	} {
		assert.NilError(t, os.WriteFile(name, []byte(content), 0o644))
	}
	options := Options{Load: load.Options{Vars: scenario.Vars{"token": "MARKER-var"}}, Out: "out"}
	e, err := Prepare(t.Context(), ".", options)
	assert.NilError(t, err)
	from := sourceOf(e.source.Scenario)
	from.Run = &result.Result{Verdict: judge.Bug, Evidence: []string{"it printed MARKER-file"}}
	r := New(from, redact.New())
	assert.NilError(t, r.Write("out"))
	assert.DeepEqual(t, r.WithSecrets, []string{"manifests/1-secret-db.yaml", ScriptFile})
	for _, name := range r.Files {
		hidden := []string{"MARKER-var", "MARKER-unread"}
		if name == IssueFile {
			hidden = []string{"MARKER", "q7z"}
		}
		for _, secret := range hidden {
			assert.Check(t, !bytes.Contains(r.contents[name], []byte(secret)), "%s has %s", name, secret)
		}
	}
	info, err := os.Stat(filepath.Join("out", r.WithSecrets[0]))
	assert.NilError(t, err)
	assert.Equal(t, info.Mode().Perm(), os.FileMode(0o600))
	assert.ErrorIs(t, r.Write("out"), os.ErrExist)
	_, err = Prepare(t.Context(), ".", options)
	assert.ErrorContains(t, err, "out")
}
