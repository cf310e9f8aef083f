package compat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/cli"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"relapse": func() {
		code := cli.Main(os.Args[1:])
		fmt.Fprintln(os.Stderr, "exit", code) // testscript itself tells only zero from the rest
		os.Exit(code)
	}})
}

func TestScenarioFilesLoad(t *testing.T) {
	folders, err := filepath.Glob("testdata/scenarios/*")
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(folders, 39))
	for _, folder := range folders {
		_, err := load.Path(folder, nil)
		assert.Check(t, err)
	}
}

func TestCommands(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	assert.NilError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// No script may reach an engine, a registry or micromamba.
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no-engine"))
			env.Setenv("RELAPSE_CACHE", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("RELAPSE_NO_PULL", "1")
			env.Setenv("SCENARIOS", filepath.Join(testdata, "scenarios"))
			return errors.Join(
				os.CopyFS(filepath.Join(env.WorkDir, "saved"), os.DirFS(filepath.Join(testdata, "saved"))),
				os.CopyFS(filepath.Join(env.WorkDir, "second"), os.DirFS(filepath.Join(testdata, "second"))),
			)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"same-verdicts": sameVerdicts},
	})
	assert.Equal(t, report.ExitInterrupted, 130)
}

// sameVerdicts compares two JSON reports.
func sameVerdicts(ts *testscript.TestScript, _ bool, files []string) {
	read := func(file string) map[string]string {
		var content struct {
			Results []struct{ Scenario, Case, Kubernetes, Runtime, Verdict, Expected string }
		}
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &content))
		verdicts := map[string]string{}
		for _, r := range content.Results {
			verdicts[r.Case] = fmt.Sprint(r)
		}
		return verdicts
	}
	if got, want := read(files[0]), read(files[1]); len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
		ts.Fatalf("got %v, want %v", got, want)
	}
}

func TestMakeTargets(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	assert.NilError(t, err)
	for target := range strings.FieldsSeq("help build test e2e e2e-harness bisect sweep bench soak lint dist install") {
		assert.Check(t, regexp.MustCompile(`(?m)^`+target+`:`).Match(makefile), "make %s is gone", target)
	}
	for variable := range strings.FieldsSeq("SCENARIO K GOOD BAD ARGS PREFIX DESTDIR") {
		assert.Check(t, strings.Contains(string(makefile), "$("+variable+")"), "make no longer reads %s", variable)
	}
}
