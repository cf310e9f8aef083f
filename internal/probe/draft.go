package probe

import (
	"maps"
	"slices"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Draft is a scenario that relapse is putting together.
type Draft struct {
	scenario.Scenario
	// Above and Beside have comments by the key that they are about. Footer is one at the end.
	Above, Beside map[string]string
	Footer        string

	files fstest.MapFS
}

// NewDraft returns one that installs an application. It has no signature yet.
func NewDraft(name string, a app.Application) *Draft {
	return &Draft{
		Scenario: scenario.Scenario{
			APIVersion: scenario.APIVersion, Kind: "Scenario", Name: name,
			Namespaces: a.Namespaces, Images: a.Images, Cluster: a.Cluster, Steps: slices.Clone(a.Steps),
		},
		Above: map[string]string{}, Beside: map[string]string{}, files: a.Files,
	}
}

// include adds what the steps of another application need.
func (d *Draft) include(a app.Application) {
	d.files = maps.Clone(d.files)
	maps.Copy(d.files, a.Files)
	d.Images, d.Namespaces = union(d.Images, a.Images), union(d.Namespaces, a.Namespaces)
}

// Expect adds a case.
func (d *Draft) Expect(version release.Version, verdict judge.Verdict) {
	d.Cases = append(d.Cases, scenario.Case{Kubernetes: version.String(), Expect: string(verdict)})
}

// YAML is its scenario file.
func (d *Draft) YAML() []byte {
	root := scenario.Encode(d.Scenario)
	for pair := range slices.Chunk(root.Content, 2) {
		key, value := pair[0], pair[1]
		key.HeadComment, value.LineComment = d.Above[key.Value], d.Beside[key.Value]
	}
	root.Content[len(root.Content)-2].FootComment = d.Footer
	text, _ := load.Marshal(root) // it is made of plain values
	return text
}

func (d *Draft) folder() fstest.MapFS {
	files := fstest.MapFS{load.FileName: {Data: d.YAML()}}
	maps.Copy(files, d.files)
	return files
}

// Load checks it as a file would be, and writes nothing. dir names its files in messages.
func (d *Draft) Load(dir string) (*scenario.Scenario, error) {
	return load.File(d.folder(), dir, load.FileName)
}

// generate loads it as a scenario that nobody has written.
func (d *Draft) generate(dir string) (*scenario.Scenario, error) {
	s, err := d.Load(dir)
	if err != nil {
		return nil, err
	}
	s.Generated = true
	return s, nil
}

// Save writes it into a folder, even if it has mistakes.
func (d *Draft) Save(dir string) error { return load.SaveFiles(d.folder(), dir) }
