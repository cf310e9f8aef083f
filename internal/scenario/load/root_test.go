package load_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

// repository writes one whose scenario in tests/upgrade has these steps, and makes it the working folder.
func repository(t *testing.T, steps string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"repo/tests/upgrade/scenario.yaml": "apiVersion: relapse/v1\nkind: Scenario\nname: upgrade\nsteps: " + steps +
			"\nfixed: [{object: {ref: configmap}}]\n",
		"repo/tests/upgrade/own.yaml":                   configMapNamed("own"),
		"repo/tests/upgrade/overlay/kustomization.yaml": "resources: [../../../base]\nnamePrefix: test-\n",
		"repo/base/kustomization.yaml":                  "resources: [base.yaml]\n",
		"repo/base/base.yaml":                           configMapNamed("base"),
		"repo/chart/Chart.yaml":                         "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"repo/chart/templates/settings.yaml":            configMapNamed("'{{ .Values.name }}'"),
		"repo/values.yaml":                              "name: chart\n",
		"repo/scenario.yaml":                            configMapNamed("top"),
		"repo/large.bin":                                "",
		"private.yaml":                                  configMapNamed("private"),
	} {
		assert.NilError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		assert.NilError(t, os.WriteFile(name, []byte(content), 0o644))
	}
	assert.NilError(t, os.Truncate("repo/large.bin", 2*limit.TreeBytes))
}

func manifestNames(s *scenario.Scenario) (names []string) {
	for _, m := range s.Manifests() {
		names = append(names, m.Name)
	}
	return names
}

var stepsThatNeedARoot = map[string][]string{
	"[{helm: {chart: ../../chart, valuesFiles: [../../values.yaml]}}]": {"chart"},
	"[{kustomize: overlay}]":                                      {"test-base"},
	"[{kustomize: ../../base}]":                                   {"base"},
	"[{apply: own.yaml}, {apply: ../../scenario.yaml}]":           {"own", "top"},
	"[{kubectl: [apply, -k, overlay]}]":                           {"test-base"},
	"[{kubectl: [apply, -k, ../../base]}]":                        {"base"},
	"[{kubectl: [apply, -f, ../../base/base.yaml]}]":              {"base"},
	"[{kubectl: [kustomize, overlay]}, {apply: own.yaml}]":        {"own"},
	"[{kubectl: [create, cm, x, --from-file=../../values.yaml]}]": nil,
}

func TestARootLetsStepsLeaveTheirFolderAndASavedCopyNeedsNone(t *testing.T) {
	for steps, want := range stepsThatNeedARoot {
		t.Run(steps, func(t *testing.T) {
			repository(t, steps)
			_, err := load.Path("repo/tests/upgrade", nil)
			assert.Check(t, cmp.ErrorContains(err, "--root"))
			s, err := load.Options{Root: "repo"}.Path("repo/tests/upgrade")
			assert.NilError(t, err)
			assert.Equal(t, s.Source, "repo/tests/upgrade/scenario.yaml")
			assert.DeepEqual(t, manifestNames(s), want)

			alone, err := load.Standalone(s)
			assert.NilError(t, err)
			assert.DeepEqual(t, alone.RootFlag(), []string{"--root", "repo"})
			assert.NilError(t, load.Save(alone, "saved"))
			assert.NilError(t, os.RemoveAll("repo"))
			again, err := load.Path("saved", nil)
			assert.NilError(t, err)
			assert.DeepEqual(t, manifestNames(again), want)
			assert.Equal(t, len(again.Steps[0].Attached), len(s.Steps[0].Attached))
			assert.Equal(t, again.Fixed[0].Line, alone.Fixed[0].Line)
			assert.DeepEqual(t, load.FileNames(again), load.FileNames(alone))
		})
	}
}

func TestNothingLeadsOutOfTheRoot(t *testing.T) {
	for _, steps := range []string{
		"[{apply: ../../../private.yaml}]", "[{apply: /private.yaml}]", "[{apply: link.yaml}]", "[{apply: .}]",
		"[{helm: {chart: ../../chart, valuesFiles: [link.yaml]}}]", "[{kubectl: [apply, -f, link.yaml]}]",
		"[{apply: private.yaml}]\nworkDir: ../../..",
	} {
		t.Run(steps, func(t *testing.T) {
			repository(t, steps)
			assert.NilError(t, os.Symlink("../../../private.yaml", "repo/tests/upgrade/link.yaml"))
			_, err := load.Options{Root: "repo"}.Path("repo/tests/upgrade")
			assert.Check(t, cmp.ErrorContains(err, "under the one that --root names"))
		})
	}
}

func TestTheRootMustHoldTheScenario(t *testing.T) {
	repository(t, "[{apply: own.yaml}]")
	_, err := load.Options{Root: "repo/chart"}.Path("repo/tests/upgrade")
	assert.Check(t, cmp.ErrorContains(err, "it is not under --root repo/chart"))
	_, err = load.Options{Root: "nowhere"}.Path("repo/tests/upgrade")
	assert.Check(t, cmp.ErrorContains(err, "there is no folder nowhere"))
	assert.NilError(t, os.Symlink("repo/tests/upgrade", "shortcut"))
	t.Chdir("shortcut")
	_, err = load.Options{Root: "../.."}.Path(".")
	assert.NilError(t, err)
}

func TestTheHashCoversWhatIsReadUnderTheRootAndNothingElse(t *testing.T) {
	repository(t, "[{kubectl: [apply, -k, overlay]}]")
	hashAfterWriting := func(name string) string {
		assert.NilError(t, os.WriteFile(name, []byte(configMapNamed("other")), 0o644))
		s, err := load.Options{Root: "repo"}.Path("repo/tests/upgrade")
		assert.NilError(t, err)
		return s.Hash
	}
	first := hashAfterWriting("private.yaml")
	assert.Check(t, hashAfterWriting("repo/scenario.yaml") == first)
	assert.Check(t, hashAfterWriting("repo/base/base.yaml") != first)
}

func TestAnEditNamesFilesAsStepsDo(t *testing.T) {
	repository(t, "[{apply: own.yaml}, {apply: ../../base/base.yaml}]")
	s, err := load.Options{Root: "repo"}.Path("repo/tests/upgrade")
	assert.NilError(t, err)
	edited, err := load.Edit(s, func(files *load.Files) {
		assert.DeepEqual(t, slices.Sorted(maps.Keys(files.Manifests)), []string{"../../base/base.yaml", "own.yaml"})
		files.Manifests["own.yaml"] = []*yaml.Node{files.Manifests["../../base/base.yaml"][0]}
	})
	assert.NilError(t, err)
	assert.DeepEqual(t, manifestNames(edited), []string{"base", "base"})
}
