package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/scenario"
)

const webPod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: busybox}]}\n"

func sourceOf(s *scenario.Scenario) Source {
	return Source{Scenario: s, Kubernetes: "1.34.3", Cluster: Cluster{
		Image: "localhost/relapse-node:1.34.3-0", StockImage: "kindest/node:v1.34.3",
		Config: []byte("kind: Cluster\n"), StockConfig: []byte("kind: Cluster\n"),
	}}
}

type played struct {
	dir, output string
	code        int
	calls       []call
}

// play runs a scenario's script in a real shell, with this program for its tools.
func play(t *testing.T, s *scenario.Scenario, on stage) played {
	t.Helper()
	p := played{dir: t.TempDir()}
	self, err := os.Executable()
	assert.NilError(t, err)
	for _, tool := range []string{"kind", "kubectl", "docker"} {
		assert.NilError(t, os.Symlink(self, filepath.Join(p.dir, tool)))
	}
	content, err := json.Marshal(on)
	assert.NilError(t, err)
	assert.NilError(t, os.WriteFile(filepath.Join(p.dir, "stage.json"), content, 0o600))
	out := filepath.Join(p.dir, "-a 'folder'")
	assert.NilError(t, New(sourceOf(s), redact.New()).Write(out))
	shell := exec.CommandContext(t.Context(), "sh", filepath.Join(out, ScriptFile))
	shell.Env = []string{
		"PATH=" + p.dir + ":" + os.Getenv("PATH"), stageVariable + "=" + p.dir, "TMPDIR=" + p.dir, "KUBECONFIG=/the-users",
	}
	output, _ := shell.CombinedOutput() // the exit code is the answer
	p.output, p.code = string(output), shell.ProcessState.ExitCode()
	noted, _ := os.ReadFile(filepath.Join(p.dir, "calls")) // there may have been none
	for line := range bytes.Lines(noted) {
		var c call
		assert.NilError(t, json.Unmarshal(line, &c))
		assert.Check(t, strings.HasPrefix(c.Kubeconfig, p.dir), "%v has the user's kubeconfig", c)
		p.calls = append(p.calls, c)
	}
	left, _ := filepath.Glob(filepath.Join(p.dir, "reproduce.*"))
	assert.Check(t, cmp.Len(left, 0))
	return p
}

func (p played) callWith(t *testing.T, word string) call {
	t.Helper()
	at := slices.IndexFunc(p.calls, func(c call) bool { return slices.Contains(c.Args, word) })
	assert.Assert(t, at >= 0, "no call has %q:\n%s", word, p.output)
	return p.calls[at]
}

func podsIn(phases ...string) string {
	var pods []string
	for i, phase := range phases {
		pods = append(pods, fmt.Sprintf(`{metadata: {name: web%s}, status: {phase: %s,
			containerStatuses: [{name: web, restartCount: 0, containerID: c, state: {running: {}}}]}}`,
			strings.Repeat("-x", i), phase))
	}
	return "[" + strings.Join(pods, ",") + "]"
}

func TestTheScriptGivesAVerdictOnlyWithEvidence(t *testing.T) {
	const (
		applied  = "timeout: 1s\nsteps: [{apply: pod.yaml, name: make, allowFailure: true}]\n"
		event    = "event: {object: pod/web, reason: Failed, message: 'invalid\\s+UTF-8'}"
		running  = "fixed: [{pod: {name: 'web*', phase: Running}}]\n"
		both     = applied + "bug: [{" + event + "}, {pod: {name: web, phase: Pending}}]\n" + running
		rejected = applied + "bug: [{step: {name: make, exitCode: 1}}]\nfixed: [{step: {name: make, exitCode: 0}}]\n"
		silent   = "timeout: 2s\nsteps: [{apply: pod.yaml, name: make}]\nbug: [{log: {pod: web, message: panic}}]\n" +
			"fixed: [{step: {name: make}}, {log: {pod: web, message: panic}, absent: true, for: 1s}]\n"
		failed = `[{involvedObject: {name: web}, count: 1, message: "is invalid\n UTF-8 ::error::"}]`
	)
	type lists = map[string]string
	type answers = map[string]answer
	for name, c := range map[string]struct {
		scenario string
		stage    stage
		code     int
		says     string
	}{
		"the bug":      {both, stage{After: lists{"pod": podsIn("Pending"), "event": failed}}, 1, "on v1.34.3: bug"},
		"the fix":      {both, stage{After: lists{"pod": podsIn("Running")}}, 0, "on v1.34.3: fixed"},
		"half the bug": {both, stage{After: lists{"pod": podsIn("Pending")}}, 125, "bug does not hold: event"},
		"an old state": {
			both, stage{Before: lists{"pod": podsIn("Running")}, After: lists{"pod": podsIn("Running")}}, 125, "",
		},
		"one replica": {both, stage{After: lists{"pod": podsIn("Running", "Pending")}}, 125, "fixed is unknown"},
		"a race":      {both + "attempts: 3\n", stage{After: lists{"pod": podsIn("Running")}}, 125, "is a race"},
		"both": {
			applied + "bug: [{" + event + "}]\n" + running,
			stage{After: lists{"pod": podsIn("Running"), "event": failed}}, 125, "both signatures have held",
		},
		"a line that it cannot rule out": {
			applied + "bug: [{metric: {of: kubelet, name: up}}]\n" + running,
			stage{After: lists{"pod": podsIn("Running")}}, 125, "bug is unknown: metric",
		},
		"a premise that fails": {
			both + "given: [{pod: {name: web, phase: Failed}}]\n", stage{After: lists{"pod": podsIn("Running")}}, 125, "",
		},
		"a broken cluster": {
			both, stage{After: lists{"pod": podsIn("Running")}, Answers: answers{"/healthz": {Code: 1}}}, 125, "not healthy",
		},
		"a rejection": {rejected, stage{Answers: answers{"apply": {Err: "Error from server", Code: 1}}},
			1, "exit code 1"},
		"a lost server": {rejected, stage{Answers: answers{"apply": {Err: "refused", Code: 1}}}, 125,
			"could not be taken"},
		"silence":            {silent, stage{After: lists{"pod": podsIn("Running")}}, 0, "fixed"},
		"silence of nothing": {silent, stage{}, 125, "fixed is unknown: log"},
		"a log that it cannot read": {
			silent, stage{After: lists{"pod": podsIn("Running")}, Answers: answers{"logs": {Code: 1}}}, 125, "is unknown",
		},
		"a timeout":            {applied + running, stage{After: lists{"pod": podsIn("Failed")}}, 1, "rests on a timeout"},
		"a timeout on nothing": {applied + running, stage{}, 125, "inconclusive"},
		"a missing image": {
			applied + running, stage{After: lists{"pod": `[{metadata: {name: web},
				status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}}]`}},
			125, "cannot get its image",
		},
		"a step that it lacks": {
			"steps: [{apply: pod.yaml}, {fault: {reboot: node}}]\n" + running,
			stage{After: lists{"pod": podsIn("Running")}}, 125, "not carried over, so the script ends here: step 2",
		},
		"an until that was so before": {
			"steps: [{repeat: {times: 2, until: {pod: {name: web}}, steps: [{apply: pod.yaml}]}}]\n" + running,
			stage{Before: lists{"pod": podsIn("Pending")}, After: lists{"pod": podsIn("Running")}}, 125, "after 2 rounds",
		},
		"an until that comes true": {
			"steps: [{repeat: {until: {step: {name: a}}, steps: [{apply: pod.yaml, name: a}]}}]\n" + running,
			stage{After: lists{"pod": podsIn("Running")}}, 0, "fixed",
		},
		"a line from the set-up": {
			"timeout: 1s\nsteps: [{sleep: 1s}, {apply: pod.yaml, name: a}]\nfixed: [{step: {name: a}}, {" + event + "}]\n",
			stage{Before: lists{"event": failed}, After: lists{"event": failed}}, 125, "fixed is unknown: event",
		},
		"a wait that fails": {
			"steps: [{apply: pod.yaml}, {wait: {pod: {name: web, ready: true}}, timeout: 1s}]\n" + running,
			stage{After: lists{"pod": podsIn("Running")}}, 125, "step 2 did not hold",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := play(t, fake.Scenario(t, c.scenario, "pod.yaml", webPod), c.stage)
			assert.Check(t, cmp.Equal(p.code, c.code), p.output)
			assert.Check(t, cmp.Contains(p.output, c.says))
			created, deleted := p.callWith(t, "--config"), p.calls[len(p.calls)-1]
			assert.DeepEqual(t, deleted.Args[:4], []string{"delete", "cluster", "--name", created.Args[3]})
		})
	}
}

func TestAStateThatAStartPassesThroughMustLast(t *testing.T) {
	t.Parallel()
	s := fake.Scenario(t, `timeout: 10m
steps: [{apply: pod.yaml}]
bug: [{pod: {name: web, phase: Pending}}]
fixed: [{pod: {name: web, phase: Running}}]`, "pod.yaml", webPod)
	p := play(t, s, stage{
		After: map[string]string{"pod": podsIn("Pending")}, Later: map[string]string{"pod": podsIn("Running")},
	})
	assert.Equal(t, p.code, 0, p.output)
}

func TestASavedVersionDoesNotBecomeANumber(t *testing.T) {
	t.Parallel()
	s := fake.Scenario(t, `steps: [{exec: {in: node, command: [echo, first]}, saveAs: word}, {apply: filled.yaml}]
fixed: [{object: {ref: configmap/c}}]`, "filled.yaml",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: ((word))}}")
	p := play(t, s, stage{Answers: map[string]answer{"first": {Out: "1.10\n"}}})
	assert.Check(t, cmp.Equal(p.code, 125))
	assert.Check(t, cmp.Contains(p.output, "1.10 needs quotes"))
}

func TestNoValueIsReadAsCode(t *testing.T) {
	t.Parallel()
	const value = "-x 'a' \"b\" $(touch ran) `touch ran`; touch ran\n$HOME \\ * ! }\ntouch ran #"
	const file = "-a '$(touch ran)'.yaml"
	quoted := strconv.Quote(value)
	s := fake.Scenario(t, fmt.Sprintf(`summary: %[1]s
timeout: 1s
steps:
  - {exec: {in: node, command: [echo, first]}, saveAs: word}
  - exec: {in: node, command: [sh, -c, %[1]s, "-((word))-"]}
  - kubectl: [annotate, -f, %[2]q, %[1]s]
  - patch: {object: pod/web, merge: {metadata: {annotations: {a: %[1]s}}}}
  - apply: filled.yaml
  - apply: %[2]q
fixed:
  - object: {ref: pod/web, cel: %[3]q}
  - log: {pod: web, message: '\$\(touch ran\) .touch ran.; touch ran'}
`, quoted, file, "self.metadata.annotations.a == "+quoted),
		file, webPod, "filled.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: ((word))}\n")
	pod := strings.Replace(podsIn("Running"), "name: web}", "name: web, annotations: {a: "+quoted+"}}", 1)
	on := stage{
		After:   map[string]string{"pod": pod},
		Answers: map[string]answer{"first": {Out: "a/b.c\n"}, "logs": {Out: value + "\n"}},
	}
	s.Steps[4].Trigger = true
	p := play(t, s, on)
	assert.Check(t, cmp.Equal(p.code, 0), p.output)
	assert.DeepEqual(t, p.callWith(t, "-a/b.c-").Args[2:], []string{"sh", "-c", value, "-a/b.c-"})
	assert.DeepEqual(t, p.callWith(t, "annotate").Args[7:], []string{"annotate", "-f", file, value})
	body, _ := json.Marshal(value)
	p.callWith(t, `--patch={"metadata":{"annotations":{"a":`+string(body)+`}}}`)
	assert.Check(t, cmp.Contains(p.callWith(t, "apply").Input, "a: a/b.c"))

	on.Answers["first"] = answer{Out: "|;e touch ran;s|a"}
	saved := play(t, s, on)
	assert.Check(t, cmp.Contains(saved.output, "did not print one plain word"))
	for _, dir := range []string{p.dir, saved.dir} {
		ran, _ := filepath.Glob(filepath.Join(dir, "*", "ran"))
		assert.Check(t, cmp.Len(ran, 0))
	}
}

func TestNoClusterIsDeletedThatTheScriptDidNotStart(t *testing.T) {
	t.Parallel()
	s := fake.Scenario(t, "steps: [{apply: pod.yaml}]\nfixed: [{pod: {name: web}}]\n", "pod.yaml", webPod)
	p := play(t, s, stage{Answers: map[string]answer{"clusters": {Err: "no engine", Code: 1}}})
	assert.Equal(t, p.code, 125)
	assert.DeepEqual(t, p.calls[len(p.calls)-1].Args, []string{"get", "clusters"})
}
