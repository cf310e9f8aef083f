package load

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// Files is a copy of what a scenario was read from.
type Files struct {
	// Scenario is the scenario file's mapping.
	Scenario *yaml.Node
	// Manifests has the documents of each applied file, by its name in the folder.
	Manifests map[string][]*yaml.Node
}

// Set gives a key of the scenario file a plain value.
func (f *Files) Set(key, value string) {
	scenario.SetChild(f.Scenario, key, &yaml.Node{Kind: yaml.ScalarNode, Value: value, Line: f.Scenario.Line})
}

// CopyFiles returns what the scenario was read from.
func CopyFiles(s *scenario.Scenario) *Files {
	old := sourceOf(s)
	files := &Files{Manifests: map[string][]*yaml.Node{}}
	for name, documents := range old.parsed {
		files.Manifests[name] = scenario.Vars{}.ExpandNode(&yaml.Node{Content: documents}).Content
	}
	files.Scenario = files.Manifests[old.file][0]
	delete(files.Manifests, old.file)
	return files
}

// Edit is the one way to change a scenario. It returns the same case of a new scenario, which has been
// checked as a file would be and has a hash of its own. It reads no file, and leaves s as it is.
// The lines of the new one are those of the files that Save writes.
func Edit(s *scenario.Scenario, change func(*Files)) (*scenario.Scenario, error) {
	old := sourceOf(s)
	files := CopyFiles(s)
	change(files)
	files.Manifests[old.file] = []*yaml.Node{files.Scenario}
	contents := map[string][]byte{}
	for _, tree := range old.trees {
		maps.Copy(contents, tree)
	}
	for name, documents := range files.Manifests {
		var err error
		if sameValues(documents, old.parsed[name]) {
			contents[name] = old.texts[name]
		} else if contents[name], err = Marshal(documents...); err != nil {
			return nil, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	src := newSource(old.dir, old.file, maps.Clone(old.overrides))
	src.edited = true
	edited, err := src.load(old.withModes(contents))
	if err != nil {
		return nil, err
	}
	same := slices.IndexFunc(edited, func(v *scenario.Scenario) bool {
		return v.Case.Name == s.Case.Name && v.Case.Kubernetes == s.Case.Kubernetes && v.Case.IsControl() == s.Case.IsControl()
	})
	return edited[max(0, same)].Stretched(s.TimeScale()), nil
}

func sameValues(a, b []*yaml.Node) bool {
	return slices.EqualFunc(a, b, func(a, b *yaml.Node) bool {
		return a.Kind == b.Kind && a.Value == b.Value && a.Tag == b.Tag && a.Style == b.Style && sameValues(a.Content, b.Content)
	})
}

// Marshal writes YAML documents.
func Marshal(documents ...*yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	if len(documents) == 0 {
		return nil, nil
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// contents has each file that was read.
func (src source) contents() map[string][]byte {
	contents := map[string][]byte{}
	for _, tree := range src.trees {
		maps.Copy(contents, tree)
	}
	maps.Copy(contents, src.texts)
	return contents
}

func savedContents(s *scenario.Scenario) map[string][]byte {
	old := sourceOf(s)
	contents := old.contents()
	delete(contents, old.file)
	contents[FileName] = old.texts[old.file]
	return contents
}

// FileNames lists what Save writes.
func FileNames(s *scenario.Scenario) []string { return slices.Sorted(maps.Keys(savedContents(s))) }

// Save writes the scenario, and each file that it reads, into a folder. A copy is as private as its original.
func Save(s *scenario.Scenario, dir string) error {
	old, files := sourceOf(s), fstest.MapFS{}
	for name, content := range savedContents(s) {
		files[name] = &fstest.MapFile{Data: content, Mode: old.modes[name]}
	}
	files[FileName].Mode = old.modes[old.file]
	return SaveFiles(files, dir)
}

// SaveFiles writes a scenario's files into a folder, each no less private than its mode says.
func SaveFiles(files fstest.MapFS, dir string) error {
	for name, file := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = wholefile.WriteBytes(path, CopyMode(file.Mode), file.Data)
		}
		if err != nil {
			return fmt.Errorf("saving the scenario: %w", err)
		}
	}
	return nil
}

// Standalone returns the case as a scenario of its own, with no other cases. Its variables are written
// into the file, and the steps that it leaves out are gone. The variables of the command line that secret
// names stay out of the file, and must be given again when it is loaded.
func Standalone(s *scenario.Scenario, secret ...string) (*scenario.Scenario, error) {
	written, src := *s, sourceOf(s)
	src.overrides = maps.Clone(src.overrides)
	maps.DeleteFunc(src.overrides, func(name, _ string) bool { return !slices.Contains(secret, name) })
	written.Origin = src
	return Edit(&written, func(files *Files) {
		vars := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.Sorted(maps.Keys(s.Values())) {
			if name != scenario.WebhookCA && !slices.Contains(secret, name) {
				scenario.SetChild(vars, name, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s.Values()[name]})
			}
		}
		scenario.RemoveChild(files.Scenario, "cases")
		if scenario.SetChild(files.Scenario, "vars", vars); len(vars.Content) == 0 {
			scenario.RemoveChild(files.Scenario, "vars")
		}
		keepTaken(s, scenario.Child(files.Scenario, "steps"))
	})
}

func keepTaken(s *scenario.Scenario, steps *yaml.Node) {
	steps.Content = slices.DeleteFunc(steps.Content, func(step *yaml.Node) bool {
		if !whenHolds(scenario.Child(step, "when"), s.Values()) {
			return true
		}
		scenario.RemoveChild(step, "when")
		keepTaken(s, scenario.Child(scenario.Child(step, "repeat"), "steps"))
		return false
	})
}
