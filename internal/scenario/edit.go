package scenario

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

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
	SetChild(f.Scenario, key, &yaml.Node{Kind: yaml.ScalarNode, Value: value, Line: f.Scenario.Line})
}

// SetChild gives a key of a mapping a value.
func SetChild(mapping *yaml.Node, key string, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			mapping.Content[i+1] = value
			return
		}
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: max(1, mapping.Line)}, value)
}

// RemoveChild takes keys out of a mapping.
func RemoveChild(mapping *yaml.Node, keys ...string) {
	for i := len(mapping.Content) - 2; i >= 0 && mapping.Kind == yaml.MappingNode; i -= 2 {
		if slices.Contains(keys, mapping.Content[i].Value) {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		}
	}
}

// Parse reads YAML that relapse itself has written.
func Parse(text string) *yaml.Node {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		panic(fmt.Sprintf("%v in %s", err, text))
	}
	return document.Content[0]
}

// CopyFiles returns what the scenario was read from.
func (s *Scenario) CopyFiles() *Files {
	files := &Files{Manifests: map[string][]*yaml.Node{}}
	for name, documents := range s.files.parsed {
		files.Manifests[name] = Vars{}.expandNode(&yaml.Node{Content: documents}).Content
	}
	files.Scenario = files.Manifests[s.files.file][0]
	delete(files.Manifests, s.files.file)
	return files
}

// Edit is the one way to change a scenario. It returns the same case of a new scenario, which has been
// checked as a file would be and has a hash of its own. It reads no file, and leaves s as it is.
// The lines of the new one are those of the files that Save writes.
func (s *Scenario) Edit(change func(*Files)) (*Scenario, error) {
	files := s.CopyFiles()
	change(files)
	files.Manifests[s.files.file] = []*yaml.Node{files.Scenario}
	contents := map[string][]byte{}
	for _, tree := range s.files.trees {
		maps.Copy(contents, tree)
	}
	for name, documents := range files.Manifests {
		var err error
		if sameValues(documents, s.files.parsed[name]) {
			contents[name] = s.files.texts[name]
		} else if contents[name], err = Marshal(documents...); err != nil {
			return nil, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	src := newSource(s.files.dir, s.files.file, maps.Clone(s.files.overrides))
	src.edited = true
	edited, err := src.load(s.files.withModes(contents))
	if err != nil {
		return nil, err
	}
	same := slices.IndexFunc(edited, func(v *Scenario) bool {
		return v.Case.Name == s.Case.Name && v.Case.Kubernetes == s.Case.Kubernetes && v.Case.IsControl() == s.Case.IsControl()
	})
	return edited[max(0, same)].Stretched(s.timeScale), nil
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

func (s *Scenario) contents() map[string][]byte {
	contents := s.files.contents()
	delete(contents, s.files.file)
	contents[FileName] = s.files.texts[s.files.file]
	return contents
}

// FileNames lists what Save writes.
func (s *Scenario) FileNames() []string { return slices.Sorted(maps.Keys(s.contents())) }

// Save writes the scenario, and each file that it reads, into a folder. A copy is as private as its original.
func (s *Scenario) Save(dir string) error {
	for name, content := range s.contents() {
		path := filepath.Join(dir, filepath.FromSlash(name))
		mode := s.files.modes[name]
		if name == FileName {
			mode = s.files.modes[s.files.file]
		}
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = wholefile.WriteBytes(path, CopyMode(mode), content)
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
func (s *Scenario) Standalone(secret ...string) (*Scenario, error) {
	written := *s
	written.files.overrides = maps.Clone(s.files.overrides)
	maps.DeleteFunc(written.files.overrides, func(name, _ string) bool { return !slices.Contains(secret, name) })
	return written.Edit(func(files *Files) {
		vars := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.Sorted(maps.Keys(s.vars)) {
			if name != WebhookCA && !slices.Contains(secret, name) {
				SetChild(vars, name, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s.vars[name]})
			}
		}
		RemoveChild(files.Scenario, "cases")
		if SetChild(files.Scenario, "vars", vars); len(vars.Content) == 0 {
			RemoveChild(files.Scenario, "vars")
		}
		s.keepTaken(Child(files.Scenario, "steps"))
	})
}

func (s *Scenario) keepTaken(steps *yaml.Node) {
	steps.Content = slices.DeleteFunc(steps.Content, func(step *yaml.Node) bool {
		if !whenHolds(Child(step, "when"), s.vars) {
			return true
		}
		RemoveChild(step, "when")
		s.keepTaken(Child(Child(step, "repeat"), "steps"))
		return false
	})
}
