// Package load makes scenarios of files, and files of scenarios: it decodes YAML, reads folders, renders applications,
// edits and saves. What it returns has passed the package check.
package load

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/fixtures/webhook"
	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// FileName is the name of the file that makes a folder a scenario.
const FileName = "scenario.yaml"

// FileIn returns the name of a folder's scenario file, which may end in .yml too, or nothing.
func FileIn(dir string) string {
	for _, name := range []string{FileName, "scenario.yml"} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) &&
			!errors.Is(err, syscall.ENOTDIR) {
			return name
		}
	}
	return ""
}

// The limits on a whole scenario. Each case, and each step that applies a file, makes a copy with its variables
// expanded.
const (
	maxCases   = 100
	overBudget = "with variables expanded for each case, the scenario is over the limit of %d MiB; simplify it"
)

// Path loads a scenario folder, or a scenario file. It reads nothing outside the folder, links included.
// overrides replace the variables of the file and of its cases.
func Path(name string, overrides scenario.Vars) (*scenario.Scenario, error) {
	return Options{Vars: overrides}.Path(name)
}

// File loads and checks a scenario, for every one of its cases. dir names files in messages.
func File(files fs.FS, dir, file string) (*scenario.Scenario, error) {
	return first(newSource(dir, file, nil).load(files))
}

func first(variants []*scenario.Scenario, err error) (*scenario.Scenario, error) {
	if err != nil {
		return nil, err
	}
	return variants[0], nil
}

// source is a scenario's files. Each is known by its name within dir, which is the root.
type source struct {
	dir, file string
	// root is dir if the command line has named that.
	root   string
	parsed map[string][]*yaml.Node
	// trees has the files that are handed on as they are, by the file or folder that a step names.
	trees map[string]map[string][]byte
	// texts has the parsed files as they were written.
	texts map[string][]byte
	// modes says who may read each file.
	modes map[string]fs.FileMode
	// overrides are the variables from the command line.
	overrides scenario.Vars
	// edited is set for a scenario that a search has changed, which may have lost the last use of such a variable.
	edited bool
	// command is set until the file has been rewritten for one.
	command *Command
}

func newSource(dir, file string, overrides scenario.Vars) source {
	return source{
		dir: dir, file: file, overrides: overrides, modes: map[string]fs.FileMode{},
		parsed: map[string][]*yaml.Node{}, texts: map[string][]byte{}, trees: map[string]map[string][]byte{},
	}
}

// Overrides makes a source the origin of its scenarios.
func (src source) Overrides() scenario.Vars { return src.overrides }

func sourceOf(s *scenario.Scenario) source { return s.Origin.(source) }

// load returns the scenario once for each case.
func (src source) load(files fs.FS) ([]*scenario.Scenario, error) {
	l := loader{source: src, files: files, Problems: check.NewProblems(filepath.Join(src.dir, src.file))}
	variants := l.variants()
	if !l.Any() {
		check.Names(l.Problems, variants)
		l.checkCasesDiffer(l.parsed[src.file][0], variants)
	}
	if l.Any() {
		return nil, l.Err()
	}
	hash := src.hash()
	src.noteModes(files)
	for _, variant := range variants {
		variant.Source, variant.Hash, variant.Origin = l.File, hash, src
	}
	scenario.Join(variants)
	return variants, nil
}

// hash covers every value of every file, and not their comments or layout.
func (src source) hash() string {
	hash := sha256.New()
	add := func(name string, documents []*yaml.Node) {
		fmt.Fprintf(hash, "%q", name)
		scenario.EachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
			fmt.Fprintf(hash, "%d %d %s %d %q",
				node.Kind, node.Style&^yaml.FlowStyle, node.Tag, len(node.Content), node.Value)
		})
	}
	add("", src.parsed[src.file])
	fmt.Fprintf(hash, "%q", src.overrides)
	for _, name := range slices.Sorted(maps.Keys(src.parsed)) {
		if name != src.file {
			add(name, src.parsed[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(src.trees)) {
		for _, file := range slices.Sorted(maps.Keys(src.trees[name])) {
			fmt.Fprintf(hash, "%q %q", file, src.trees[name][file])
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type loader struct {
	check.Problems
	source
	files fs.FS
	// expanded counts towards limit.ExpandedBytes.
	expanded int
}

func (l *loader) in(file string) check.Problems {
	return l.In(filepath.Join(l.dir, file))
}

func (l *loader) documents(file string) ([]*yaml.Node, error) {
	if documents, ok := l.parsed[file]; ok {
		return documents, nil
	}
	text, err := readText(l.files, file)
	switch pathErr, isOfPath := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, l.noSuchFile(file)
	case isOfPath:
		return nil, fmt.Errorf("%w; %w", pathErr.Err, render.ErrOutside)
	case err != nil:
		return nil, err
	}
	l.parsed[file], l.texts[file] = parseDocuments(text, l.in(file)), text
	return l.parsed[file], nil
}

// variants returns the scenario for each case that could be decoded.
func (l *loader) variants() []*scenario.Scenario {
	documents, err := l.documents(l.file)
	switch {
	case err != nil:
		l.Addf(0, "%v", err)
	case l.Any():
	case len(documents) == 0:
		l.Addf(1, "the file is empty; start it with `apiVersion: %s`", scenario.APIVersion)
	case len(documents) > 1:
		l.Addf(documents[1].Line,
			"a second document starts here; put manifests in a file of their own, and `apply` that")
	case len(scenario.Child(documents[0], "cases").Content) > maxCases:
		l.Addf(scenario.Child(documents[0], "cases").Line,
			"there are more than the limit of %d cases; split the scenario", maxCases)
	}
	if l.Any() || !l.affordsAll(documents[0]) {
		return nil
	}
	root := documents[0]
	if l.command != nil {
		l.command.rewrite(root)
		l.texts[l.file], _ = Marshal(root) // it fails only if the decoder does
	}
	var variants []*scenario.Scenario
	for i, c := range casesOf(root) {
		vars := l.caseVars(scenario.Vars{scenario.WebhookCA: webhook.CABundle()}, root, c)
		if !l.afford(l.Problems, root, vars) {
			break
		}
		if variant := l.variant(vars.ExpandNode(root), vars, i); variant != nil {
			variants = append(variants, variant)
		}
	}
	return variants
}

// afford says whether there is room to expand a node. It reports only the first that has none.
func (l *loader) afford(p check.Problems, node *yaml.Node, vars scenario.Vars) bool {
	if l.expanded > limit.ExpandedBytes {
		return false
	}
	if l.expanded += expandedSize(node, vars); l.expanded > limit.ExpandedBytes {
		p.Addf(node.Line, overBudget, limit.ExpandedBytes>>20)
	}
	return l.expanded <= limit.ExpandedBytes
}

// casesOf has one empty case for a scenario that has none.
func casesOf(root *yaml.Node) []*yaml.Node {
	if cases := scenario.Child(root, "cases").Content; len(cases) > 0 {
		return cases
	}
	return []*yaml.Node{{}}
}

// caseVars lays the variables of the file, of a case and of the command line over vars, and returns that.
func (l *loader) caseVars(vars scenario.Vars, root, c *yaml.Node) scenario.Vars {
	for _, holder := range []*yaml.Node{root, c} {
		var own scenario.Vars
		decoder{l.Problems}.decode(scenario.Child(holder, "vars"), reflect.ValueOf(&own).Elem(), "vars")
		maps.Copy(vars, own)
	}
	maps.Copy(vars, l.overrides)
	return vars
}

// readers has a row for each kind of step that names files.
var readers = map[string]func(*loader, *scenario.Step, scenario.Vars){
	"apply":     (*loader).loadApply,
	"kustomize": (*loader).loadKustomize,
	"helm":      (*loader).loadHelm,
	"kubectl":   (*loader).loadKubectl,
}

func (l *loader) variant(root *yaml.Node, vars scenario.Vars, index int) *scenario.Scenario {
	s := &scenario.Scenario{}
	decoder{l.Problems}.decode(root, reflect.ValueOf(s).Elem(), "the scenario")
	if l.checkWorkDir(s); l.Any() {
		return nil
	}
	written := s.Steps
	s.Choose(index, vars, func(step *scenario.Step) {
		if read := readers[step.Action()]; read != nil {
			step.WorkDir = l.workDir(s)
			read(l, step, vars)
		}
	})
	// A run renders the charts again for its own release, which need not be the case's.
	s = previewed(l.Problems, s, cmp.Or(s.Cluster.UpgradeFrom, s.Case.Kubernetes), s.Case.Kubernetes)
	check.Case(l.Problems, s, written, root)
	return s
}

// Folder loads the scenario in one folder of files.
func Folder(files fs.FS, folder string, overrides scenario.Vars) (*scenario.Scenario, error) {
	return Options{Vars: overrides}.Folder(files, folder)
}

// Folder loads the scenario in one folder of files, which is its root.
func (o Options) Folder(files fs.FS, folder string) (*scenario.Scenario, error) {
	sub, err := fs.Sub(files, folder)
	if err != nil {
		return nil, err
	}
	src := newSource(folder, FileName, o.Vars)
	src.command = o.Command
	return first(src.load(sub))
}
