package run_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/rejudge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/suite"
)

// shown gathers what a command prints, and tells of each line.
type shown struct {
	mu   sync.Mutex
	text strings.Builder
	each func(line string)
}

func (s *shown) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.each != nil {
		s.each(string(line))
	}
	return s.text.Write(line)
}

type commandTest struct {
	runtest.Host
	command *suite.Command
	out     *shown
	cluster *fake.Cluster
}

func newCommandTest(t *testing.T, script string) *commandTest {
	t.Helper()
	c := &commandTest{command: runtest.Script(script), out: &shown{}}
	c.Host = runtest.NewHost(t, fake.New(t), func(cluster *fake.Cluster, _ string) judge.Verdict {
		c.cluster = cluster
		return judge.Fixed
	})
	c.command.Stdout, c.command.Stderr = c.out, c.out
	return c
}

func (c *commandTest) run(ctx context.Context, s *scenario.Scenario) result.Result {
	job := run.Job{Scenario: s, Release: release.Release{Version: release.Version{Minor: 34}}}
	return c.Command(run.Options{Command: c.command, Saved: true}).Run(ctx, job)
}

func TestACommandIsTheJudge(t *testing.T) {
	const fault = "{fault: {restart: apiserver}}"
	for name, c := range map[string]struct {
		script, steps string
		verdict       judge.Verdict
		code          int
		says          string
	}{
		"passes":           {"kubectl get pods", "", judge.Fixed, 0, "connected to the API server once"},
		"fails":            {"kubectl get pods; echo no luck >&2; exit 7", "", judge.Bug, 7, "it printed: no luck"},
		"skips":            {"exit 125", "", judge.Skipped, 125, "exited with 125"},
		"tests nothing":    {"true", "", judge.Inconclusive, 0, "never connected"},
		"tests the client": {"kubectl version", "", judge.Fixed, 0, "ran the release's kubectl"},
		"lacks a program":  {"no-such-program", "", judge.Bug, 127, "cannot find or run a program"},
		"is killed":        {"kubectl get pods; kill -KILL $$", "", judge.Inconclusive, 137, "killed by SIGKILL"},
		"meets a fault": {"kubectl get pods; sleep 2", "{hostCommand: start}, " + fault, judge.Fixed, 0,
			`the fault "restart apiserver"`},
		"passes before a fault": {"kubectl get pods", "{hostCommand: start}, {sleep: 2s}, " + fault, judge.Inconclusive, 0,
			"had ended before the step"},
		"fails before a fault": {"kubectl get pods; false", "{hostCommand: start}, {sleep: 2s}, " + fault,
			judge.Inconclusive, 1, "had ended before the step"},
		"has an idle fault": {"kubectl get pods", "{fault: {api: {client: scheduler, error: 500}}}", judge.Inconclusive, 0,
			"matched no request"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := runtest.SetUp(t, "cluster: {networkPolicies: false}\nsteps: ["+c.steps+"]", nil)
			test := newCommandTest(t, c.script)
			test.Exec = runtest.WithProxy
			got := test.run(t.Context(), s)
			var text strings.Builder
			report.WriteResult(&text, got)
			assert.Equal(t, got.Verdict, c.verdict, text.String())
			assert.Check(t, cmp.Contains(text.String(), c.says))
			assert.Check(t, cmp.Equal((&report.Report{Results: []result.Result{got}}).CommandExitCode(), c.code))
			again, err := rejudge.Run(got.Dir, "", "")
			assert.NilError(t, err)
			assert.Check(t, cmp.Equal(again.Verdict, got.Verdict))
		})
	}
}

func TestACommandThatCannotStartIsAnError(t *testing.T) {
	c := newCommandTest(t, "")
	c.command.Words = []string{filepath.Join(t.TempDir(), "check")}
	assert.NilError(t, os.WriteFile(c.command.Words[0], []byte("exit 0\n"), 0o700))
	got := c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Equal(t, got.Verdict, judge.Error)
	assert.Check(t, cmp.Contains(got.Reason, "check its #! line"))
}

func TestAScenarioCannotBringItsOwnCommand(t *testing.T) {
	c := newCommandTest(t, "")
	c.command = nil
	got := c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Equal(t, got.Verdict, judge.Error)
	assert.Check(t, cmp.Contains(got.Reason, "relapse exec --setup"))
}

func TestABrokenClusterIsNeverTheCommandsFault(t *testing.T) {
	for _, end := range []string{"exit 0", "exit 1", "sleep 60"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			c := newCommandTest(t, "kubectl get pods; echo now; "+end)
			c.out.each = func(string) { c.cluster.Machines[0].Restart("etcd") }
			got := c.run(t.Context(), runtest.SetUp(t, "", nil))
			assert.Equal(t, got.Verdict, judge.Error)
			assert.Check(t, cmp.Contains(got.Reason, "the cluster broke"))
			assert.Check(t, cmp.Equal((&report.Report{Results: []result.Result{got}}).CommandExitCode(), report.ExitUndecided))
		})
	}
}

func TestAFailureWhileTheClusterDidNotAnswerIsAnError(t *testing.T) {
	t.Parallel()
	c := newCommandTest(t, "kubectl get pods; echo slow; sleep 4; echo; exit 1")
	c.out.each = func(line string) { c.cluster.Machines[0].SetProblem("apiserver", strings.TrimSpace(line)) }
	got := c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Equal(t, got.Verdict, judge.Error)
	assert.Check(t, cmp.Contains(got.Reason, "the cluster was not well while it ran"))
}

// children starts one in the command's group, one in a session of its own, and prints their process IDs.
const children = `sleep 60 & echo $!; setsid sleep 60 & echo $!; sleep 0.2; `

func checkEnded(t *testing.T, printed string) {
	t.Helper()
	for _, word := range strings.Fields(printed)[:2] {
		pid, err := strconv.Atoi(word)
		assert.NilError(t, err)
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			if err == nil && !strings.Contains(string(status), "zombie") {
				return poll.Continue("process %d is still running", pid)
			}
			return poll.Success()
		}, poll.WithTimeout(time.Second))
	}
}

func TestNothingOutlivesACommand(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only /proc shows a process that has left its group")
	}
	t.Run("that ends", func(t *testing.T) {
		c := newCommandTest(t, children+"kubectl get pods")
		got := c.run(t.Context(), runtest.SetUp(t, "", nil))
		assert.Check(t, cmp.Equal(got.Verdict, judge.Fixed))
		assert.Check(t, cmp.Contains(got.Notes, "relapse ended the processes that the command left running (2)"))
		checkEnded(t, c.out.text.String())
	})
	t.Run("that hangs", func(t *testing.T) {
		c := newCommandTest(t, children+"trap 'exit 0' TERM; kubectl get pods; wait")
		c.command.Timeout = 2 * time.Second
		got := c.run(t.Context(), runtest.SetUp(t, "", nil))
		assert.Check(t, cmp.Equal(got.Verdict, judge.Inconclusive))
		assert.Check(t, cmp.Contains(got.Reason, "had not ended after 2s"))
		assert.Check(t, got.ExitCode == nil)
		checkEnded(t, c.out.text.String())
	})
	t.Run("that is interrupted", func(t *testing.T) {
		ctx, stop := interrupt.Notify(t.Context(), syscall.SIGUSR1)
		defer stop()
		c := newCommandTest(t, children+"trap 'kubectl get pods && echo cleaned up; exit 1' USR1; echo ready; wait")
		c.out.each = func(line string) {
			if line == "ready\n" {
				assert.Check(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
			}
		}
		got := c.run(ctx, runtest.SetUp(t, "", nil))
		assert.Check(t, cmp.Equal(got.Reason, result.Interrupted))
		assert.Check(t, cmp.Contains(c.out.text.String(), "cleaned up"))
		checkEnded(t, c.out.text.String())
	})
}

func TestACommandGetsItsOwnClusterAndOnlyTheCommandLinesVariables(t *testing.T) {
	own := filepath.Join(t.TempDir(), "config")
	t.Setenv("KUBECONFIG", own)
	t.Setenv("HELM_KUBECONTEXT", "production")
	c := newCommandTest(t, `echo "((tag)) $tag ((file)) [$file$HELM_KUBECONTEXT] $RELAPSE_KUBERNETES"
echo "$KUBECONFIG"; cat "$KUBECONFIG"`)
	c.run(t.Context(), runtest.SetUp(t, "vars: {file: from-a-file}", scenario.Vars{"tag": "v2"}))
	printed := c.out.text.String()
	assert.Check(t, cmp.Contains(printed, "v2 v2 ((file)) [] 1.34.0\n"))
	assert.Check(t, cmp.Contains(printed, "namespace: default"))
	assert.Check(t, !strings.Contains(printed, own))
}

func TestNoVerdictOfACommandIsTakenFromAnEarlierOne(t *testing.T) {
	c, s := newCommandTest(t, "kubectl get pods"), runtest.SetUp(t, "", nil)
	assert.Equal(t, c.run(t.Context(), s).Verdict, judge.Fixed)
	c.command = runtest.Script("kubectl get pods; false")
	assert.Equal(t, c.run(t.Context(), s).Verdict, judge.Bug)
}

func TestACommandsSecretsAreNeitherShownNorSaved(t *testing.T) {
	const marker = "MARKER-5e1f"
	t.Setenv("REGISTRY_TOKEN", marker+"-env")
	t.Setenv("HALF", "MARKER-5e")
	c := newCommandTest(t, `echo made; sleep 1; printf '%s\033[0m1f-cluster\n' $HALF; printf %s "$REGISTRY_TOKEN" | base64
echo "$REGISTRY_TOKEN" "$0"; exit 1`)
	c.command.Words = append(c.command.Words, "--password="+marker+"-flag")
	c.out.each = func(line string) {
		if line == "made\n" {
			c.cluster.Server.Put("{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: its-own}, stringData: {a: " +
				marker + "-cluster}}")
		}
	}
	got := c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Check(t, cmp.Equal(strings.Count(c.out.text.String(), "[redacted]"), 4), c.out.text.String())
	assert.Check(t, !strings.Contains(c.out.text.String()+fmt.Sprint(got), marker))
	log, err := os.ReadFile(filepath.Join(got.Dir, result.LogsDir, "command.log"))
	assert.NilError(t, err)
	assert.Check(t, cmp.Contains(string(log), "made\n"))
	assert.NilError(t, fs.WalkDir(os.DirFS(got.Dir), ".", func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(got.Dir, path))
		assert.Check(t, !strings.Contains(string(content), marker), path)
		return err
	}))
}

func TestCommandsTakeTurnsUnlessAskedNotTo(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "lock")
	c, s := newCommandTest(t, "kubectl get pods; mkdir "+lock+" && sleep 1 && rmdir "+lock), runtest.SetUp(t, "", nil)
	c.Seed = nil
	for parallel, want := range map[int]int{0: 0, 2: report.ExitContradicted} {
		runner := c.Command(run.Options{Command: c.command, Parallel: parallel})
		jobs, err := run.Selection{Releases: []string{"1.33", "1.34"}}.CommandJobs(t.Context(), runner.Resolver, s)
		assert.NilError(t, err)
		results := report.Report{Results: runner.RunAll(t.Context(), jobs, nil)}
		assert.Check(t, cmp.Equal(results.CommandExitCode(), want))
	}
}

func TestASlowReaderLosesNoOutput(t *testing.T) {
	t.Parallel()
	c := newCommandTest(t, "echo first; sleep 0.2; seq 5000; printf last")
	c.out.each = func(line string) {
		if line == "first\n" {
			time.Sleep(2 * time.Second)
		}
	}
	c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Check(t, strings.HasSuffix(c.out.text.String(), "\n5000\nlast"))
}

func TestACommandThatIgnoresTheSignalIsKilled(t *testing.T) {
	t.Parallel()
	c := newCommandTest(t, "trap '' TERM; sleep 600")
	c.command.Timeout = time.Second
	got := c.run(t.Context(), runtest.SetUp(t, "", nil))
	assert.Check(t, cmp.Contains(got.Reason, "had not ended after 1s"))
	assert.Check(t, got.Seconds < 60)
}
