package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

func mustLoad(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := loadText(text, pod)
	assert.NilError(t, err)
	return s
}

func TestAnEditHasItsOwnHashAndLeavesTheOriginal(t *testing.T) {
	s := mustLoad(t, clean+"  - {kubernetes: '1.31', expect: fixed}\n").Variants()[1]
	before, hashes := meaning(t, s), map[string]bool{s.Hash: true}
	for name, change := range map[string]func(*Files){
		"a new key":   func(f *Files) { f.Set("attempts", "3") },
		"an old key":  func(f *Files) { f.Set("name", "other") },
		"a signature": func(f *Files) { scenario.Child(scenario.Child(f.Scenario, "fixed").Content[0], "for").Value = "11s" },
		"a manifest": func(f *Files) {
			metadata := scenario.Child(f.Manifests["pod.yaml"][0], "metadata")
			(&Files{Scenario: metadata}).Set("generateName", "x")
		},
	} {
		edited, err := Edit(s, change)
		assert.NilError(t, err, name)
		assert.Check(t, !hashes[edited.Hash], name)
		hashes[edited.Hash] = true
		assert.Check(t, cmp.Equal(edited.Case.Kubernetes, "1.31"), name)
		assert.Check(t, edited.Attempts == 3 || meaning(t, edited) != before, name)

		again, err := Edit(s, func(*Files) {})
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(again.Hash, s.Hash), name)
		assert.Check(t, cmp.Equal(meaning(t, s), before), name)
	}
}

func TestAnEditIsCheckedAsAFileIs(t *testing.T) {
	s := mustLoad(t, clean)
	_, err := Edit(s, func(f *Files) { f.Set("name", "Not A Name") })
	assert.Check(t, cmp.ErrorContains(err, FileName+`:3: "Not A Name" is not a name`))
	_, err = Edit(s, func(f *Files) { delete(f.Manifests, "pod.yaml") })
	assert.Check(t, cmp.ErrorContains(err, "cannot apply pod.yaml"))
}

func TestTheHashIsOfValuesAlone(t *testing.T) {
	s := mustLoad(t, clean)
	assert.Check(t, cmp.Equal(mustLoad(t, "# a comment\n\n"+clean).Hash, s.Hash))
	other, err := loadText(clean, pod+"spec: {hostname: a}\n")
	assert.NilError(t, err)
	assert.Check(t, other.Hash != s.Hash)
}

func TestStretchedMultipliesEveryTime(t *testing.T) {
	s := mustLoad(t, strings.Replace(clean, "bug:", `  - {sleep: 1s, timeout: 2s}
  - wait: {anyOf: [{pod: {name: web}, for: 3s}]}
  - fault: {stop: kubelet, for: 4s}
bug:`, 1)+"  - {control: [{pod: {name: web}, for: 5s}]}\n").Variants()[1]
	times := func(s *scenario.Scenario) []time.Duration {
		return []time.Duration{
			time.Duration(s.Steps[1].Sleep), s.Limit(s.Steps[1]), s.Limit(s.Steps[2]), time.Duration(s.Steps[3].Fault.For),
			time.Duration(s.Case.Control[0].For), time.Duration(s.Fixed[0].For), s.Deadline(),
		}
	}
	scaled := func(scale time.Duration) (all []time.Duration) {
		for _, seconds := range []time.Duration{1, 2, 123, 4, 5, 10, 70} {
			all = append(all, scale*seconds*time.Second)
		}
		return all
	}
	stretched := s.Stretched(3)
	assert.Check(t, cmp.DeepEqual(times(stretched), scaled(3)))
	assert.Check(t, cmp.DeepEqual(times(stretched.Stretched(2)), scaled(2)), "a scale replaces the last")
	assert.Check(t, cmp.DeepEqual(times(stretched.Stretched(0)), scaled(1)))
	assert.Check(t, cmp.DeepEqual(times(s), scaled(1)))
	edited, err := Edit(stretched, func(f *Files) { f.Set("name", "other") })
	assert.NilError(t, err)
	assert.Check(t, cmp.DeepEqual(times(edited), scaled(3)))
}

func TestTheFileMayEndInYml(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "scenario.yml"), []byte(clean), 0o600))
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "pod.yaml"), []byte(pod), 0o600))
	s, err := Path(dir, nil)
	assert.NilError(t, err)
	assert.Equal(t, s.Source, filepath.Join(dir, "scenario.yml"))
}
