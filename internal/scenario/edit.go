package scenario

import (
	"embed"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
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
	if written := Child(f.Scenario, key); written.Line != 0 {
		*written = yaml.Node{Kind: yaml.ScalarNode, Value: value, Line: written.Line}
		return
	}
	for _, text := range []string{key, value} {
		f.Scenario.Content = append(f.Scenario.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: f.Scenario.Line})
	}
}

// Edit is the one way to change a scenario. It returns the same case of a new scenario, which has been
// checked as a file would be and has a hash of its own. It reads no file, and leaves s as it is.
func (s *Scenario) Edit(change func(*Files)) (*Scenario, error) {
	files := Files{Manifests: map[string][]*yaml.Node{}}
	for name, documents := range s.files.parsed {
		files.Manifests[name] = Vars{}.expandNode(&yaml.Node{Content: documents}).Content
	}
	files.Scenario = files.Manifests[s.files.file][0]
	delete(files.Manifests, s.files.file)
	change(&files)

	edited := source{dir: s.files.dir, file: s.files.file, parsed: files.Manifests, trees: maps.Clone(s.files.trees), edited: true}
	edited.parsed[edited.file] = []*yaml.Node{files.Scenario}
	variants, err := edited.load(embed.FS{})
	if err != nil {
		return nil, err
	}
	same := slices.IndexFunc(variants, func(v *Scenario) bool {
		return v.Case.Name == s.Case.Name && v.Case.Kubernetes == s.Case.Kubernetes && v.Case.IsControl() == s.Case.IsControl()
	})
	return variants[max(0, same)].Stretched(s.timeScale), nil
}
