// Package export writes a scenario as a reproduction that needs only kind and kubectl, and as the text of an issue.
// What the script has no way to do is listed, and keeps it from giving a verdict that would depend on that.
package export

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// The files that every reproduction has. The script knows the two configurations by these names.
const (
	ScriptFile      = "reproduce.sh"
	IssueFile       = "issue.md"
	configFile      = "kind.yaml"
	stockConfigFile = "kind-stock.yaml"
)

// Cluster is how plain kind starts a scenario's cluster.
type Cluster struct {
	// Config is for Image, which relapse has built. StockConfig is for StockImage, which anybody can pull.
	Image, StockImage   string
	Config, StockConfig []byte
	// DockerHost is the engine that has Image.
	DockerHost string
}

// Source is what a reproduction is made of.
type Source struct {
	Scenario   *scenario.Scenario
	Kubernetes string
	Cluster    Cluster
	// Run is relapse's own run on that release, and Bisect a bisect of the scenario. Either may be nil.
	Run    *result.Result
	Bisect *result.Bisect
	// MadeUp names the secret variables that were given other values.
	MadeUp []string
}

// Gap is a part of a scenario that the script has no way to do.
type Gap struct {
	Line int    `json:"line"`
	What string `json:"what"`
	Why  string `json:"why"`
}

func (g Gap) String() string { return fmt.Sprintf("line %d, %s: %s", g.Line, g.What, g.Why) }

// Reproduction is the files of an export, and what its user must know of them.
type Reproduction struct {
	Files []string `json:"files"`
	// NotCarriedOver is empty if the script does all that the scenario does.
	NotCarriedOver []Gap    `json:"notCarriedOver"`
	Notes          []string `json:"notes,omitempty"`
	// WithSecrets names the files that have a Secret or a credential of the scenario's.
	WithSecrets []string `json:"withSecrets,omitempty"`

	contents map[string][]byte
	mode     fs.FileMode
}

// New makes a reproduction. secrets are hidden in the issue, and in what is said about the files.
func New(from Source, secrets *redact.Redactor) *Reproduction {
	secrets.LearnScenario(from.Scenario)
	s := newScript(from)
	s.files[ScriptFile] = s.render()
	r := &Reproduction{
		NotCarriedOver: append([]Gap{}, s.gaps...), Notes: s.notes, contents: s.files, mode: load.ModeOf(from.Scenario),
	}
	for i, gap := range r.NotCarriedOver {
		r.NotCarriedOver[i] = Gap{gap.Line, secrets.Text(gap.What), secrets.Text(gap.Why)}
	}
	r.contents[configFile], r.contents[stockConfigFile] = from.Cluster.Config, from.Cluster.StockConfig
	for _, name := range slices.Sorted(maps.Keys(r.contents)) {
		text := string(r.contents[name])
		if name == ScriptFile {
			text = s.ownPart()
		}
		if s.hasSecret[name] || secrets.Text(text) != text {
			r.WithSecrets = append(r.WithSecrets, name)
		}
	}
	r.contents[IssueFile] = issue(from, r, secrets)
	r.Files = slices.Sorted(maps.Keys(r.contents))
	return r
}

// Write makes the files in a folder. It replaces none, and a copy is as private as what it was made of.
func (r *Reproduction) Write(dir string) error {
	for _, name := range r.Files {
		mode := r.mode
		if slices.Contains(r.WithSecrets, name) {
			mode = 0o600
		}
		if name == ScriptFile {
			mode |= mode & 0o444 >> 2 // whoever may read it may run it
		}
		if err := create(filepath.Join(dir, filepath.FromSlash(name)), mode, r.contents[name]); err != nil {
			return fmt.Errorf("writing the reproduction: %w", err)
		}
	}
	return nil
}

func create(path string, mode fs.FileMode, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
