package relapse

import (
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/yaml"
)

type workflowStep struct {
	Uses string
	With struct {
		GoVersion   string `json:"go-version"`
		CheckLatest bool   `json:"check-latest"`
	}
}

func stepsOf(t *testing.T, path string) []workflowStep {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NilError(t, err)
	var file struct {
		Runs struct{ Steps []workflowStep }
		Jobs map[string]struct{ Steps []workflowStep }
	}
	assert.NilError(t, yaml.Unmarshal(content, &file))
	steps := file.Runs.Steps
	for _, job := range file.Jobs {
		steps = append(steps, job.Steps...)
	}
	return steps
}

// newestGo is the newest Go that relapse, or a program that it compiles, asks for.
func newestGo(t *testing.T) (newest string) {
	t.Helper()
	modules, err := fs.Glob(Files, "images/*/module/go.mod.txt")
	assert.NilError(t, err)
	for _, path := range append(modules, "go.mod") {
		content, err := Files.ReadFile(path)
		assert.NilError(t, err)
		asked := "go" + string(regexp.MustCompile(`(?m)^go (\S+)`).FindSubmatch(content)[1])
		if version.Compare(asked, newest) > 0 {
			newest = asked
		}
	}
	return newest
}

// setup-go keeps Go from fetching a newer toolchain, so it must install the newest patch by itself.
func TestWorkflowsInstallAGoThatCompilesEveryPart(t *testing.T) {
	paths, err := filepath.Glob(".github/workflows/*.yml")
	assert.NilError(t, err)
	found := 0
	for _, path := range append(paths, ".github/actions/relapse/action.yml") {
		for _, step := range stepsOf(t, path) {
			if strings.HasPrefix(step.Uses, "actions/setup-go@") {
				found++
				assert.Check(t, cmp.Equal("go"+step.With.GoVersion, version.Lang(newestGo(t))), path)
				assert.Check(t, step.With.CheckLatest, path)
			}
		}
	}
	assert.Check(t, found > 0)
}
