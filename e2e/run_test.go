package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/e2e-framework/pkg/env"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

const rightCases = `cases: [{kubernetes: 1.30.0, expect: bug}, {kubernetes: 1.33.0, expect: fixed}]`

// writeScenario returns the folder of a scenario that has its bug before 1.32, and no answer on 1.35.
func writeScenario(t *testing.T, name, more string) string {
	t.Helper()
	dir := t.TempDir()
	text := strings.Replace(fake.ScenarioHead, "name: test", "name: "+name, 1) + more + `
steps: [{exec: {in: node, command: [probe]}, name: probe, allowFailure: true}]
bug: [{step: {name: probe, exitCode: 1}}]
fixed: [{step: {name: probe, exitCode: 0}}]
`
	assert.NilError(t, os.WriteFile(filepath.Join(dir, load.FileName), []byte(text), 0o600))
	return dir
}

// fakeHost stands in for the engine until the test ends.
type fakeHost struct {
	*fake.Backend
	opened []run.Options
}

func useFake(t *testing.T) *fakeHost {
	t.Helper()
	t.Setenv("RELAPSE_RESULTS", t.TempDir())
	h := &fakeHost{Backend: fake.New(t)}
	h.Exec = func(_ context.Context, m *fake.Machine, _ machines.Streams, _ []string) (int, error) {
		switch minor := m.Cluster.Spec.Release.Version.Minor; {
		case minor == 35:
			return 0, fake.ErrInjected
		case minor < 32:
			return 1, nil
		}
		return 0, nil
	}
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	original := openRunner
	t.Cleanup(func() { openRunner = original })
	openRunner = func(_ context.Context, options run.Options) (*run.Runner, func(), error) {
		h.opened = append(h.opened, options)
		return run.NewRunner(h.Backend, fake.Releases{}, c, options), func() {}, nil
	}
	return h
}

func summary(results []Result) (lines []string) {
	for _, r := range results {
		lines = append(lines, r.Label()+" "+string(r.Verdict))
	}
	return lines
}

func TestRunReturnsEachCaseInOrder(t *testing.T) {
	h := useFake(t)
	results := Run(t, writeScenario(t, "zebra", rightCases), writeScenario(t, "ant", rightCases))
	assert.DeepEqual(t, summary(results),
		[]string{"zebra 1.30.0 bug", "zebra 1.33.0 fixed", "ant 1.30.0 bug", "ant 1.33.0 fixed"})
	assert.Check(t, cmp.Len(h.opened, 1))
	assert.Check(t, h.Ledger().Deleted == 4 && h.Ledger().Peak <= h.Capacity(), "%+v", h.Ledger())
}

func TestEveryOptionTakesEffect(t *testing.T) {
	h, root := useFake(t), t.TempDir()
	dir := filepath.Join(root, "ant")
	assert.NilError(t, os.Rename(writeScenario(t, "ant", "summary: ((word))\nworkDir: ..\n"+rightCases), dir))
	options := Options{
		Vars: map[string]string{"word": "given"}, Root: root, Kubernetes: []string{"1.29", "1.34"},
		Runtime: scenario.CRIO, Results: t.TempDir(), Cold: true, Parallel: 1, TimeScale: 3, Clock: scenario.SkipClock,
	}
	for field, value := range reflect.ValueOf(options).Fields() {
		assert.Check(t, !value.IsZero(), "this test does not set %s", field.Name)
	}
	t.Cleanup(func() { // the reports are written by a cleanup of Run's, which comes before this one
		reports, err := filepath.Glob(filepath.Join(options.Results, "*.json"))
		assert.Check(t, err == nil && len(reports) == 1, "%s", reports)
	})
	results := options.Run(t, dir)
	assert.DeepEqual(t, summary(results), []string{"ant 1.29.0 cri-o word=given bug", "ant 1.34.0 cri-o word=given fixed"})
	assert.Equal(t, results[0].Summary, "given")
	for i, cluster := range h.Clusters() {
		assert.Check(t, cmp.Equal(cluster.Spec.Nodes[0].Runtime, scenario.CRIO))
		assert.Check(t, cluster.Spec.OwnClock)
		assert.Check(t, cmp.Equal(results[i].TimeScale, 3.0))
		assert.Check(t, cmp.Equal(filepath.Dir(results[i].Dir), options.Results))
	}
	assert.Check(t, h.opened[0].Cold)
	assert.Equal(t, h.Ledger(), fake.Ledger{Deleted: 2, Peak: 1})
}

func TestAProgramGetsTheVerdictsWithNoTest(t *testing.T) {
	h := useFake(t)
	results, err := Options{}.RunContext(t.Context(), writeScenario(t, "ant", rightCases))
	assert.NilError(t, err)
	assert.DeepEqual(t, []Verdict{results[0].Verdict, results[1].Verdict}, []Verdict{Bug, Fixed})
	assert.Equal(t, h.Ledger().Deleted, 2)
	_, err = Options{Vars: map[string]string{"namespace": "mine"}}.RunContext(t.Context(), "env-multibyte")
	assert.ErrorContains(t, err, "one that each run sets by itself")
}

func TestAFeatureStartsNothingUntilItIsTested(t *testing.T) {
	h := useFake(t)
	all := Options{}.Features(
		t,
		writeScenario(t, "ant", "tags: [storage]\n"+rightCases),
		writeScenario(t, "bee", rightCases),
	)
	assert.Check(t, cmp.Len(h.Clusters(), 0))
	assert.Check(t, all[0].Labels().Contains("tag", "storage"))
	env.New().Test(t, all[0])
	assert.Equal(t, h.Ledger(), fake.Ledger{Deleted: 2, Peak: 1})
}

const childVariable = "RELAPSE_TEST_CHILD"

// goTest runs body as this test in a process of its own, with more after its name in -run.
func goTest(t *testing.T, more string, body func(t *testing.T)) (output string, passed bool) {
	t.Helper()
	if os.Getenv(childVariable) != "" {
		h := useFake(t)
		t.Cleanup(func() { t.Logf("opened %d, started %d", len(h.opened), len(h.Clusters())) })
		body(t)
		t.SkipNow() // the rest is the parent's
	}
	self, err := os.Executable()
	assert.NilError(t, err)
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$" + more
	child := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+pattern)
	child.Env = append(os.Environ(), childVariable+"=1")
	printed, err := child.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		assert.NilError(t, err)
	}
	return string(printed), err == nil
}

func TestEachCaseIsASubtestThatDoesItsOwnWork(t *testing.T) {
	output, passed := goTest(t, "", func(t *testing.T) {
		Options{Parallel: 1}.Run(t, writeScenario(t, "ant", rightCases))
	})
	assert.Assert(t, passed, output)
	for _, version := range []string{"1.30.0", "1.33.0"} {
		name := regexp.QuoteMeta(t.Name() + "/ant/" + version)
		assert.Check(t,
			cmp.Regexp(`=== (RUN|NAME) +`+name+`\n( .*\n)*? .*\[ant `+version+`\] \(4/5 steps\) step 1/1`, output))
		// The start of a fake cluster alone takes 0.05s.
		assert.Check(t, cmp.Regexp(`--- PASS: `+name+` \((0\.0[5-9]|0\.[1-9]|[1-9])`, output))
	}
}

func TestRunRunsOnlyWhatIsSelected(t *testing.T) {
	for name, c := range map[string]struct{ pattern, want string }{
		"case":     {"/bee/1.33", "(?s)\\[bee 1.33.0 fixed\\].*opened 1, started 1"},
		"scenario": {"/ant", "(?s)\\[ant 1.30.0 bug ant 1.33.0 fixed\\].*opened 1, started 2"},
		"release":  {"/./1.30", "(?s)\\[ant 1.30.0 bug bee 1.30.0 bug\\].*opened 1, started 2"},
		"nothing":  {"/cat", "(?s)\\[\\].*opened 0, started 0"},
	} {
		t.Run(name, func(t *testing.T) {
			output, passed := goTest(t, c.pattern, func(t *testing.T) {
				t.Log(summary(Run(t, writeScenario(t, "ant", rightCases), writeScenario(t, "bee", rightCases))))
			})
			assert.Check(t, passed, output)
			assert.Check(t, cmp.Regexp(c.want, output))
		})
	}
}

func TestWhatFailsATest(t *testing.T) {
	const requires = `requires: {kubernetes: ">=1.32"}`
	for name, c := range map[string]struct {
		options  Options
		scenario string
		passes   bool
		want     string
	}{
		"contradiction": {
			Options{}, `cases: [{kubernetes: 1.30.0, expect: fixed}]`, false,
			"the verdict is bug, and the case expects fixed",
		},
		"error": {
			Options{Kubernetes: []string{"1.35"}}, rightCases, false, fmt.Sprint(judge.Error,
				": .*", fake.ErrInjected),
		},
		"all-skipped":  {Options{Kubernetes: []string{"1.30", "1.31"}}, requires, false, "every case was skipped"},
		"some-skipped": {Options{Kubernetes: []string{"1.30", "1.33"}}, requires, true, `--- SKIP: \S+/ant/1.30.0`},
		"runtime": {
			Options{Runtime: "crio"}, rightCases, false, `(?s)the runtime cannot be "crio".*cri-o.*opened 0`,
		},
		"release":  {Options{Kubernetes: []string{"1.99"}}, rightCases, false, "(?s)no such release.*started 0"},
		"parallel": {Options{Parallel: -1}, rightCases, false, "(?s)Parallel must be at least 1.*opened 0"},
		"scenario": {Options{}, "stepz: []", false, `(?s)scenario.yaml:4: .*stepz.*opened 0`},
	} {
		t.Run(name, func(t *testing.T) {
			output, passed := goTest(
				t,
				"",
				func(t *testing.T) { c.options.Run(t, writeScenario(t, "ant", c.scenario)) },
			)
			assert.Check(t, passed == c.passes, output)
			assert.Check(t, cmp.Regexp(c.want, output))
		})
	}
}
