package load

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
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
	// Manifests has the documents of each applied file, by the name that a step has for it.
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
		copied := scenario.Vars{}.ExpandNode(&yaml.Node{Content: documents}).Content
		if name == old.file {
			files.Scenario = copied[0]
		} else {
			files.Manifests[nameFrom(old.workDir(s), name)] = copied
		}
	}
	return files
}

// Edit is the one way to change a scenario. It returns the same case of a new scenario, which has been
// checked as a file would be and has a hash of its own. It reads no file, and leaves s as it is.
// The lines of the new one are those of the files that Save writes.
func Edit(s *scenario.Scenario, change func(*Files)) (*scenario.Scenario, error) {
	old := sourceOf(s)
	files := CopyFiles(s)
	change(files)
	parsed := map[string][]*yaml.Node{old.file: {files.Scenario}}
	for name, documents := range files.Manifests {
		parsed[path.Join(old.workDir(s), name)] = documents
	}
	contents := map[string][]byte{}
	for _, tree := range old.trees {
		maps.Copy(contents, tree)
	}
	for name, documents := range parsed {
		var err error
		if sameValues(documents, old.parsed[name]) {
			contents[name] = old.texts[name]
		} else if contents[name], err = Marshal(documents...); err != nil {
			return nil, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	src := newSource(old.dir, old.file, maps.Clone(old.overrides))
	src.root, src.edited = old.root, true
	edited, err := src.load(old.withModes(contents))
	if err != nil {
		return nil, err
	}
	same := slices.IndexFunc(edited, func(v *scenario.Scenario) bool {
		return v.Case.Name == s.Case.Name && v.Case.Kubernetes == s.Case.Kubernetes &&
			v.Case.IsControl() == s.Case.IsControl()
	})
	return edited[max(0, same)].Stretched(s.TimeScale()), nil
}

// IsEdited says whether a scenario came from Edit, so that its Source is not what it does.
func IsEdited(s *scenario.Scenario) bool {
	src, _ := s.Origin.(source)
	return src.edited
}

func sameValues(a, b []*yaml.Node) bool {
	return slices.EqualFunc(a, b, func(a, b *yaml.Node) bool {
		return a.Kind == b.Kind && a.Value == b.Value && a.Tag == b.Tag && a.Style == b.Style &&
			sameValues(a.Content, b.Content)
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

// savedRoot is where a saved scenario has the files of its root, if that was not its own folder.
const savedRoot = "files"

// saved is the scenario as a folder that needs no root. Its files keep their places relative to one another.
func saved(s *scenario.Scenario) fstest.MapFS {
	old, files := sourceOf(s), fstest.MapFS{}
	text, under := old.texts[old.file], "."
	if path.Dir(old.file) != "." {
		moved := CopyFiles(s)
		under = savedRoot
		scenario.SetChild(moved.Scenario, "workDir", scenario.Encode(path.Join(under, old.workDir(s))))
		text, _ = Marshal(moved.Scenario) // it has been read
	}
	for name, content := range old.contents() {
		if name != old.file {
			files[path.Join(under, name)] = &fstest.MapFile{Data: content, Mode: old.modes[name]}
		}
	}
	files[FileName] = &fstest.MapFile{Data: text, Mode: old.modes[old.file]}
	return files
}

// FileNames lists what Save writes.
func FileNames(s *scenario.Scenario) []string { return slices.Sorted(maps.Keys(saved(s))) }

// Save writes the scenario, and each file that it reads, into a folder. A copy is as private as its original.
func Save(s *scenario.Scenario, dir string) error { return SaveFiles(saved(s), dir) }

// SaveFiles writes a scenario's files into a folder, each no less private than its mode says.
func SaveFiles(files fstest.MapFS, dir string) error {
	for name, file := range files {
		target := filepath.Join(dir, filepath.FromSlash(name))
		err := os.MkdirAll(filepath.Dir(target), 0o755)
		if err == nil {
			err = wholefile.WriteBytes(target, CopyMode(file.Mode), file.Data)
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
				scenario.SetChild(vars, name, scenario.Encode(s.Values()[name]))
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
