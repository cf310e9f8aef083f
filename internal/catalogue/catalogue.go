// Package catalogue finds scenarios by name, folder or tag, and knows what each was measured to do.
package catalogue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// All returns the built-in scenarios, by name.
func All() ([]*scenario.Scenario, error) {
	names := Names()
	all, problems := make([]*scenario.Scenario, len(names)), make([]error, len(names))
	var loading sync.WaitGroup
	for i, name := range names {
		loading.Go(func() { all[i], problems[i] = builtIn(name) })
	}
	loading.Wait()
	return all, errors.Join(problems...)
}

var loaded sync.Map

func builtIn(name string) (*scenario.Scenario, error) {
	if s, ok := loaded.Load(name); ok {
		return s.(*scenario.Scenario), nil
	}
	s, err := load.Folder(relapse.Files, "scenarios/"+name, nil)
	if err == nil {
		loaded.Store(name, s)
	}
	return s, err
}

// Names lists the built-in scenarios.
func Names() []string {
	entries, _ := relapse.Files.ReadDir("scenarios") // embedded
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Find returns what one word names: a scenario's folder or file, a folder of scenario folders, or a built-in scenario.
func Find(word string, options load.Options) ([]*scenario.Scenario, error) {
	isScenario := load.FileIn(word) != ""
	if !isScenario && slices.Contains(Names(), word) {
		s, err := builtIn(word)
		if len(options.Vars) > 0 || options.Command != nil {
			s, err = options.Folder(relapse.Files, "scenarios/"+word)
		}
		return []*scenario.Scenario{s}, err
	}
	entries, err := os.ReadDir(word)
	if errors.Is(err, os.ErrNotExist) && !strings.ContainsRune(word, filepath.Separator) {
		hint := scenario.Suggest(word, Names())
		if !strings.HasSuffix(hint, "?") {
			hint = "; `relapse list` shows the catalogue"
		}
		return nil, fmt.Errorf("there is no scenario or folder %q%s", word, hint)
	}
	var paths []string
	for _, entry := range entries {
		if !isScenario && load.FileIn(filepath.Join(word, entry.Name())) != "" {
			paths = append(paths, filepath.Join(word, entry.Name()))
		}
	}
	if len(paths) == 0 {
		paths = []string{word}
	}
	var found []*scenario.Scenario
	var problems error
	for _, path := range paths {
		s, err := options.Path(path)
		found, problems = append(found, s), errors.Join(problems, err)
	}
	return found, problems
}

// FindOne returns the named case, or else the first, of the one scenario that word names.
func FindOne(word, caseName string, options load.Options) (*scenario.Scenario, error) {
	found, err := Find(word, options)
	switch {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, fmt.Errorf("%s holds %d scenarios; name one of them", word, len(found))
	case caseName != "":
		return found[0].Variant(caseName)
	}
	return found[0], nil
}

// IsApplication says whether a word names files that are no scenario, and hold none.
func IsApplication(word string) bool {
	if _, err := os.Stat(word); err != nil || slices.Contains(Names(), word) {
		return word == "-"
	}
	inner, _ := filepath.Glob(filepath.Join(word, "*")) // a bad pattern has none
	return !looksLikeScenario(word) &&
		!slices.ContainsFunc(append(inner, word), func(path string) bool { return load.FileIn(path) != "" })
}

var scenarioHeader = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?relapse/`)

// LeftOut warns of each scenario file, in the folders of scenarios that words name, that Find does not take.
func LeftOut(words []string) (warnings []string) {
	for _, word := range words {
		if load.FileIn(word) != "" {
			continue
		}
		for _, depth := range []string{"*", "*/*", "*/*/*"} {
			names, _ := fs.Glob(os.DirFS(word), depth) // the pattern is valid
			for _, name := range names {
				top, _, _ := strings.Cut(name, "/")
				path := filepath.Join(word, name)
				if load.FileIn(filepath.Join(word, top)) == "" && looksLikeScenario(path) {
					warnings = append(warnings, fmt.Sprintf("%s is left out; name it, or make it %s",
						path, filepath.Join(word, "NAME", load.FileName)))
				}
			}
		}
	}
	return warnings
}

func looksLikeScenario(path string) bool {
	info, err := os.Stat(path)
	lower := strings.ToLower(filepath.Base(path))
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 || !strings.Contains(lower, ".yaml") &&
		!strings.Contains(lower, ".yml") {
		return false
	}
	content, _ := os.ReadFile(path) // one that cannot be read is not known to be a scenario
	return strings.HasPrefix(lower, "scenario.") || scenarioHeader.Match(content)
}

// Select returns the named scenarios, or the whole catalogue, that have all the tags. A fidelity counts as a tag.
func Select(words, tags []string, options load.Options) ([]*scenario.Scenario, error) {
	if len(words) == 0 && len(options.Vars) > 0 {
		return nil, errors.New("--var needs a scenario; name one")
	}
	var selected []*scenario.Scenario
	var problems error
	if len(words) == 0 {
		selected, problems = All()
	}
	for _, word := range words {
		found, err := Find(word, options)
		selected, problems = append(selected, found...), errors.Join(problems, err)
	}
	if problems != nil {
		return nil, problems
	}
	known := WordsOf(selected, TagsOf)
	for _, tag := range tags {
		if !slices.Contains(known, tag) {
			return nil, fmt.Errorf("no scenario has the tag %q%s", tag, scenario.Suggest(tag, known))
		}
		selected = slices.DeleteFunc(selected, func(s *scenario.Scenario) bool { return !slices.Contains(TagsOf(s), tag) })
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no scenario has all of the tags %s; leave one out", strings.Join(tags, ", "))
	}
	return selected, nil
}

// WordsOf gathers the distinct words of several scenarios.
func WordsOf(scenarios []*scenario.Scenario, of func(*scenario.Scenario) []string) (words []string) {
	for _, s := range scenarios {
		words = append(words, of(s)...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// TagsOf returns a scenario's tags, with its fidelity.
func TagsOf(s *scenario.Scenario) []string {
	return append(strings.Fields(s.Fidelity), s.Tags...)
}

// FindTriggered is FindOne for a search, which has no use for a control case.
func FindTriggered(word, caseName string, options load.Options) (*scenario.Scenario, error) {
	s, err := FindOne(word, caseName, options)
	if err == nil && s.Case.IsControl() {
		return nil, fmt.Errorf("%s:%d: a control case leaves the trigger out; name another with --case",
			s.Source, s.Case.Line)
	}
	return s, err
}
