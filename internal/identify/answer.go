package identify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Answer is what `relapse identify` says.
type Answer struct {
	Matches  []Bug    `json:"matches"`
	Warnings []string `json:"warnings,omitempty"`
}

// Bug is a known bug that the input looks like.
type Bug struct {
	Scenario   string   `json:"scenario"`
	Confidence string   `json:"confidence"`
	Why        []string `json:"why"`
	Evidence   []string `json:"evidence"`
	// Sources has the place of each line of Evidence.
	Sources  []Source `json:"sources"`
	Summary  string   `json:"summary"`
	Affected string   `json:"affected"`
	Command  string   `json:"command"`
	Check    string   `json:"check"`
	Generic  bool     `json:"generic"`
	Hints    []string `json:"hints,omitempty"`
}

// Source is where a line of evidence is from.
type Source struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Object string `json:"object,omitempty"`
}

// Question is what `relapse identify` asks.
type Question struct {
	// Paths are files, folders and archives. A dash stands for Stdin.
	Paths []string
	Stdin io.Reader
	// Scenarios, if set, are folders to compare with in place of the catalogue.
	Scenarios []string
	// Root is as in load.Options.
	Root string
	// Release, if set, is taken in place of any that the input names.
	Release string
}

// Answer reads the inputs, and ranks the scenarios against them.
func (q Question) Answer() (Answer, error) {
	search, err := searchAmong(q.Scenarios, q.Root, q.Release)
	if err != nil {
		return Answer{}, err
	}
	matches, err := searchPaths(search, q.Paths, q.Stdin)
	answer := Answer{Matches: []Bug{}, Warnings: search.Warnings()}
	for _, m := range matches {
		answer.Matches = append(answer.Matches, describeMatch(m, len(q.Scenarios) > 0))
	}
	return answer, err
}

func searchAmong(own []string, root, version string) (*Search, error) {
	scenarios, err := catalogue.Select(own, nil, load.Options{Root: root})
	if err != nil {
		return nil, err
	}
	search, err := NewSearch(scenarios)
	if err != nil || version == "" {
		return search, err
	}
	parsed, err := release.ParseVersion(version)
	if err != nil {
		return nil, fmt.Errorf("-k: %w", err)
	}
	search.Release = &parsed
	return search, nil
}

func searchPaths(search *Search, paths []string, stdin io.Reader) ([]Match, error) {
	for _, path := range paths {
		var err error
		if path == "-" {
			err = search.Read("stdin", stdin)
		} else {
			err = search.ReadPath(path)
		}
		if err != nil {
			return nil, err
		}
	}
	matches, err := search.Matches()
	if errors.Is(err, ErrEmpty) {
		err = fmt.Errorf("%s: %w; check the command that wrote it", strings.Join(paths, ", "), err)
	}
	return matches, err
}

func describeMatch(m Match, own bool) Bug {
	s, word := m.Scenario, m.Scenario.Name
	if own {
		word = shellescape.QuoteCommand(append([]string{s.Source}, s.RootFlag()...))
	}
	found := Bug{
		Scenario: s.Name, Confidence: m.Confidence.String(), Why: m.Why, Summary: s.Summary,
		Affected: catalogue.Affected(s), Generic: m.Generic, Hints: m.Hints,
		Command: "relapse run " + word, Check: cmp.Or(m.Check, "relapse run "+word+" -k VERSION"),
	}
	for _, e := range m.Evidence {
		found.Evidence = append(found.Evidence, redact.New().Text(e.Text))
		found.Sources = append(found.Sources, Source{e.File, e.Line, e.Object.String()})
	}
	return found
}
