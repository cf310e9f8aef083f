package compat_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"relapse": func() {
		code := cli.Main(os.Args[1:])
		fmt.Fprintln(os.Stderr, "exit", code) // testscript itself tells only zero from the rest
		os.Exit(code)
	}})
}

func TestEachVersionOfTheTimelineHasASample(t *testing.T) {
	paths, err := filepath.Glob("testdata/samples/*/saved/*/" + result.TimelineFile)
	assert.NilError(t, err)
	var versions []int
	for _, path := range paths {
		file, err := os.Open(path)
		assert.NilError(t, err)
		var first timeline.Entry
		assert.NilError(t, errors.Join(json.NewDecoder(file).Decode(&first), file.Close()))
		versions = append(versions, first.Start.Version)
	}
	for version := 1; version <= timeline.Version; version++ {
		assert.Check(t, cmp.Contains(versions, version))
	}
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// No script may reach an engine, a registry or micromamba.
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no-engine"))
			env.Setenv("RELAPSE_CACHE", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("RELAPSE_NO_PULL", "1")
			return errors.Join(
				os.CopyFS(filepath.Join(env.WorkDir, "samples"), os.DirFS("testdata/samples")),
				os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS("../../examples")),
				os.CopyFS(filepath.Join(env.WorkDir, "relapse-results/RUN"), os.DirFS("../cli/testdata/saved-v1")),
				os.CopyFS(filepath.Join(env.WorkDir, "e2e/testdata/failing"), os.DirFS("../../e2e/testdata/failing")),
			)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"opens-whole": opensWhole, "needs-engine": needsEngine, "pack": pack,
		},
	})
	assert.Equal(t, report.ExitInterrupted, 130)
}

// opensWhole judges and reports the folder saved, and expects the verdicts that it was saved with.
func opensWhole(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("relapse", "judge", "saved", "scenario", "-o", "json"))
	sameVerdicts(ts, "stdout")
	if said := ts.ReadFile("stdout"); strings.Contains(said, "is now") || strings.Contains(said, "have changed") {
		ts.Fatalf("the scenario is no longer the one that was run: %s", said)
	}
	ts.Check(ts.Exec("relapse", "report", "saved", "--results", "again", "-o", "json"))
	sameVerdicts(ts, "stdout")
	sameVerdicts(ts, "again/results.json")
}

func sameVerdicts(ts *testscript.TestScript, file string) {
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
	if got, want := read(file), read("saved/results.json"); len(want) == 0 || !maps.Equal(got, want) {
		ts.Fatalf("got %v, want %v", got, want)
	}
}

// needsEngine expects a command to accept its flags and its input, and to stop only for want of an engine.
func needsEngine(ts *testscript.TestScript, _ bool, args []string) {
	_ = ts.Exec(args[0], args[1:]...) // its exit code is in what it says
	said := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	if !strings.Contains(said, "no-engine") || strings.Contains(said, "exit 2\n") {
		ts.Fatalf("it did not get as far as the engine")
	}
}

// pack writes the folder args[1] into the archive args[0], as `helm package` would.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	ts.Check(errors.Join(files.AddFS(os.DirFS(ts.MkAbs(args[1]))), files.Close(), zipped.Close()))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), archive.Bytes(), 0o600))
}

func TestMakeTargets(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	assert.NilError(t, err)
	for target := range strings.FieldsSeq(
		"help build test e2e e2e-harness e2e-guest bisect sweep bench soak lint dist install",
	) {
		assert.Check(t, regexp.MustCompile(`(?m)^`+target+`:`).Match(makefile), "make %s is gone", target)
	}
	for variable := range strings.FieldsSeq("SCENARIO K GOOD BAD ARGS ENGINE PREFIX DESTDIR") {
		assert.Check(t, strings.Contains(string(makefile), "$("+variable+")"), "make no longer reads %s", variable)
	}
}
