package relapse

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/yaml"
)

const actionDir = ".github/actions/relapse/"

// job is a runner's folder, in which relapse and docker are programs that only note what they are given.
type job struct{ dir string }

func newJob(t *testing.T) job {
	t.Helper()
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("the action needs jq, which hosted runners have")
	}
	j := job{t.TempDir()}
	j.write(t, "relapse/bin/relapse", "#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
	j.write(t, "relapse/bin/docker", `#!/bin/sh
case $1 in
images) echo localhost/relapse-node:1 ;;
save) echo "$4" >"$3" ;;
load) cat "$4" ;;
esac`)
	return j
}

func (j job) write(t *testing.T, name, content string) {
	t.Helper()
	assert.NilError(t, os.MkdirAll(filepath.Dir(filepath.Join(j.dir, name)), 0o700))
	assert.NilError(t, os.WriteFile(filepath.Join(j.dir, name), []byte(content), 0o700))
}

// take returns what a step prints, its outputs and its part of the summary.
func (j job) take(t *testing.T, step string, inputs map[string]string, env ...string) string {
	t.Helper()
	script, err := filepath.Abs(actionDir + "steps.sh")
	assert.NilError(t, err)
	encoded, err := json.Marshal(inputs)
	assert.NilError(t, err)
	j.write(t, "said", "")
	said := filepath.Join(j.dir, "said")
	shell := exec.CommandContext(t.Context(), "bash", script, step)
	env = append(env, "PATH="+j.dir+"/relapse/bin:"+os.Getenv("PATH"), "RUNNER_TEMP="+j.dir,
		"RUNNER_ARCH=X64", "RELAPSE_INPUTS="+string(encoded), "GITHUB_OUTPUT="+said, "GITHUB_STEP_SUMMARY="+said)
	shell.Dir, shell.Env = j.dir, env
	output, err := shell.CombinedOutput()
	assert.NilError(t, err, "%s", output)
	more, err := os.ReadFile(said)
	assert.NilError(t, err)
	return string(output) + string(more)
}

func TestTheActionsInputsStayText(t *testing.T) {
	const odd = "$(touch ran) `touch ran` 'a' \"b\" *; touch ran"
	j := newJob(t)
	for _, c := range []struct {
		inputs map[string]string
		want   []string
	}{
		{map[string]string{"command": "", "args": `["./my-bug", "-k", "1.34"]`}, []string{"run", "./my-bug", "-k", "1.34"}},
		{
			map[string]string{
				"scenario": odd + "\n--\n", "kubernetes": "1.33, 1.34\n", "vars": "a=" + odd + "\n\nb=1,2", "root": odd,
			},
			[]string{
				"run", "--kubernetes=1.33", "--kubernetes=1.34", "--var=a=" + odd, "--var=b=1,2", "--root=" + odd, odd, "./--",
			},
		},
		{
			map[string]string{"run": odd + "\nmake test", "load": "a:1\nb:2", "timeout": "5m", "results": "-r"},
			[]string{
				"exec", "--results=-r", "--load=a:1", "--load=b:2", "--timeout=5m", "--", "bash", "-eo", "pipefail", "-c",
				odd + "\nmake test",
			},
		},
		{map[string]string{"command": "bisect", "good": "1.30", "bad": odd},
			[]string{"bisect", "--good=1.30", "--bad=" + odd}},
	} {
		assert.DeepEqual(t, strings.Split(j.take(t, "run", c.inputs), "\x00"), append(c.want, ""))
	}
	_, err := os.Stat(filepath.Join(j.dir, "ran"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestTheActionUsesEachInputAndPutsNoneIntoAScript(t *testing.T) {
	content, err := os.ReadFile(actionDir + "action.yml")
	assert.NilError(t, err)
	filter, err := os.ReadFile(actionDir + "arguments.jq")
	assert.NilError(t, err)
	var action struct {
		Inputs map[string]struct{}
		Runs   struct{ Steps []struct{ Run string } }
	}
	assert.NilError(t, yaml.Unmarshal(content, &action))
	for _, step := range action.Runs.Steps {
		assert.Check(t, !strings.Contains(step.Run, "${{"), step.Run)
	}
	for name := range action.Inputs {
		assert.Check(t,
			regexp.MustCompile(`[."]`+name+`\b`).Match(filter) || strings.Contains(string(content), "inputs."+name), name)
	}
}

func TestTheActionKeepsImagesAndSnapshotsAndNothingOfTheUsers(t *testing.T) {
	first, second := newJob(t), newJob(t)
	keys := first.take(t, "keys", map[string]string{"kubernetes": "1.34"})
	assert.Check(t, cmp.Regexp(`(?m)^job=relapse-images-X64-\w{16}-\w{16}-$`, keys))
	assert.Check(t, keys != first.take(t, "keys", map[string]string{"kubernetes": "1.33"}))
	for _, name := range []string{
		"snapshots/1.34.3-a/state", "workloads/mine/layer", "verdicts/a.json", "clusters/a/kubeconfig",
	} {
		first.write(t, "relapse/cache/"+name, "")
	}
	key := strings.TrimSpace(strings.TrimPrefix(first.take(t, "pack", nil, "JOB_KEY=job-", "RESTORED_KEY="), "key="))
	assert.Check(t, cmp.Regexp(`^job-\w{16}$`, key))

	assert.NilError(t, os.Rename(first.dir+"/relapse/kept", second.dir+"/relapse/kept"))
	assert.Equal(t, second.take(t, "unpack", nil), "localhost/relapse-node:1\n")
	restored, err := filepath.Glob(second.dir + "/relapse/cache/*/*")
	assert.NilError(t, err)
	assert.DeepEqual(t, restored, []string{second.dir + "/relapse/cache/snapshots/1.34.3-a"})
	assert.Equal(t, second.take(t, "pack", nil, "JOB_KEY=job-", "RESTORED_KEY="+key), "")
}

func TestTheActionWritesTheJobsSummary(t *testing.T) {
	j, inputs := newJob(t), map[string]string{"results": "-my results"}
	assert.Check(t, cmp.Contains(j.take(t, "summary", inputs), "relapse wrote no results"))
	j.write(t, "-my results/summary.md", "| a | bug |\n")
	assert.Equal(t, j.take(t, "summary", inputs), "| a | bug |\n")
}
