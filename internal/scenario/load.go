package scenario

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
	"strings"
	"syscall"

	"github.com/relapse-project/relapse/fixtures/webhook"
	"github.com/relapse-project/relapse/internal/limit"

	"go.yaml.in/yaml/v3"
)

// FileName is the name of the file that makes a folder a scenario.
const FileName = "scenario.yaml"

// FileIn returns the name of a folder's scenario file, which may end in .yml too, or nothing.
func FileIn(dir string) string {
	for _, name := range []string{FileName, "scenario.yml"} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return name
		}
	}
	return ""
}

// The limits on a whole scenario. Each case, and each step that applies a file, makes a copy with its variables expanded.
const (
	maxCases         = 100
	maxExpandedBytes = limit.ExpandedBytes
	// valueBytes is what a value counts for, besides its text.
	valueBytes = limit.ValueBytes
	overBudget = "with variables expanded for each case, the scenario is over the limit of %d MiB; simplify it"
)

// Manifest is one object of an applied file.
type Manifest struct {
	APIVersion, Kind, Name, Namespace string
	Body                              Document
	// Home is the namespace that it lands in. It is empty for the run's own.
	Home string
	// File and Line say where it was written. Path is the file's name in the scenario's folder.
	File, Path string
	Line       int
}

// Ref refers to the manifest's object.
func (m Manifest) Ref() Ref {
	return Ref{Kind: strings.ToLower(m.Kind), Group: GroupOf(m.APIVersion), Name: m.Name}
}

// LoadPath loads a scenario folder, or a scenario file. It reads nothing outside the folder, links included.
func LoadPath(name string) (*Scenario, error) { return LoadPathWith(name, nil) }

// LoadPathWith is LoadPath with variables that replace those of the file and of its cases.
func LoadPathWith(name string, overrides Vars) (*Scenario, error) {
	dir, file := name, cmp.Or(FileIn(name), FileName)
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		dir, file = filepath.Dir(name), filepath.Base(name)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, &Error{File: name, Message: "there is no such folder to read"}
	}
	defer root.Close()
	return first(newSource(dir, file, overrides).load(root.FS()))
}

// Load loads and checks a scenario, for every one of its cases. dir names files in messages.
func Load(files fs.FS, dir, file string) (*Scenario, error) {
	return first(newSource(dir, file, nil).load(files))
}

func first(variants []*Scenario, err error) (*Scenario, error) {
	if err != nil {
		return nil, err
	}
	return variants[0], nil
}

// source is a scenario's files.
type source struct {
	dir, file string
	parsed    map[string][]*yaml.Node
	// trees has the files that are handed on as they are, by the file or folder that a step names.
	trees map[string]map[string][]byte
	// texts has the parsed files as they were written.
	texts map[string][]byte
	// modes says who may read each file.
	modes map[string]fs.FileMode
	// overrides are the variables from the command line.
	overrides Vars
	// edited is set for a scenario that a search has changed, which may have lost the last use of such a variable.
	edited bool
}

func newSource(dir, file string, overrides Vars) source {
	return source{
		dir: dir, file: file, overrides: overrides, modes: map[string]fs.FileMode{},
		parsed: map[string][]*yaml.Node{}, texts: map[string][]byte{}, trees: map[string]map[string][]byte{},
	}
}

// load returns the scenario once for each case.
func (src source) load(files fs.FS) ([]*Scenario, error) {
	l := loader{source: src, files: files, problems: problems{file: filepath.Join(src.dir, src.file), list: new([]error)}}
	variants := l.load(src.file)
	if !l.any() {
		checkNames(l.problems, variants)
		l.checkCasesDiffer(l.parsed[src.file][0], variants)
	}
	if l.any() {
		return nil, errors.Join(*l.list...)
	}
	hash := src.hash()
	src.noteModes(files)
	for _, variant := range variants {
		variant.variants, variant.Source, variant.Hash, variant.files = variants, l.problems.file, hash, src
	}
	return variants, nil
}

// hash covers every value of every file, and not their comments or layout.
func (src source) hash() string {
	hash := sha256.New()
	add := func(name string, documents []*yaml.Node) {
		fmt.Fprintf(hash, "%q", name)
		eachValue(&yaml.Node{Content: documents}, func(node *yaml.Node) {
			fmt.Fprintf(hash, "%d %d %s %d %q", node.Kind, node.Style&^yaml.FlowStyle, node.Tag, len(node.Content), node.Value)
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
	problems
	source
	files fs.FS
	// expanded counts towards maxExpandedBytes.
	expanded int
	// helmRevisions counts the helm steps of the present case, by namespace and release.
	helmRevisions map[string]int
}

func (l *loader) in(file string) problems {
	return problems{file: filepath.Join(l.dir, file), list: l.list}
}

func (l *loader) documents(file string) ([]*yaml.Node, error) {
	if documents, ok := l.parsed[file]; ok {
		return documents, nil
	}
	text, err := readText(l.files, file)
	if pathErr := (*fs.PathError)(nil); errors.Is(err, fs.ErrNotExist) {
		return nil, l.noSuchFile(file)
	} else if errors.As(err, &pathErr) {
		return nil, fmt.Errorf("%w; a scenario reads only files inside its folder", pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	l.parsed[file], l.texts[file] = parseDocuments(text, l.in(file)), text
	return l.parsed[file], nil
}

func (l *loader) load(file string) []*Scenario {
	documents, err := l.documents(file)
	switch {
	case err != nil:
		l.addf(0, "%v", err)
	case l.any():
	case len(documents) == 0:
		l.addf(1, "the file is empty; start it with `apiVersion: %s`", APIVersion)
	case len(documents) > 1:
		l.addf(documents[1].Line, "a second document starts here; put manifests in a file of their own, and `apply` that")
	case len(Child(documents[0], "cases").Content) > maxCases:
		l.addf(Child(documents[0], "cases").Line, "there are more than the limit of %d cases; split the scenario", maxCases)
	}
	if l.any() || !l.affordsAll(documents[0]) {
		return nil
	}
	root := documents[0]
	cases := Child(root, "cases").Content
	var variants []*Scenario
	for i := range max(1, len(cases)) {
		vars := Vars{WebhookCA: webhook.CABundle()}
		maps.Copy(vars, l.vars(root))
		if len(cases) > 0 {
			maps.Copy(vars, l.vars(cases[i]))
		}
		maps.Copy(vars, l.overrides)
		if !l.afford(l.problems, root, vars) {
			break
		}
		if variant := l.variant(vars.expandNode(root), vars, i); variant != nil {
			variants = append(variants, variant)
		}
	}
	return variants
}

// afford says whether there is room to expand a node. It reports only the first that has none.
func (l *loader) afford(p problems, node *yaml.Node, vars Vars) bool {
	if l.expanded > maxExpandedBytes {
		return false
	}
	if l.expanded += vars.expandedSize(node); l.expanded > maxExpandedBytes {
		p.addf(node.Line, overBudget, maxExpandedBytes>>20)
	}
	return l.expanded <= maxExpandedBytes
}

func (l *loader) vars(holder *yaml.Node) Vars {
	var vars map[string]string
	l.decode(Child(holder, "vars"), reflect.ValueOf(&vars).Elem(), "vars")
	if vars == nil {
		return Vars{}
	}
	return vars
}

func (l *loader) variant(root *yaml.Node, vars Vars, index int) *Scenario {
	s := &Scenario{vars: vars}
	if l.decode(root, reflect.ValueOf(s).Elem(), "the scenario"); l.any() {
		return nil
	}
	for i := range s.Cases {
		s.Cases[i].Kubernetes = withoutV(s.Cases[i].Kubernetes)
		if s.Cases[i].IsControl() {
			s.Cases[i].Expect = cmp.Or(s.Cases[i].Expect, "healthy")
		}
	}
	if len(s.Cases) > 0 {
		s.Case = s.Cases[index]
	}
	v := validator{problems: l.problems, Scenario: s, written: slices.Clone(s.Steps), root: root}
	s.Steps, s.Skipped, l.helmRevisions = nil, map[string]int{}, map[string]int{}
	for _, step := range v.written {
		for _, name := range stepNames(withInner([]Step{step})) {
			s.Skipped[name] = len(s.Steps)
		}
		s.Steps = append(s.Steps, l.taken(s, step)...)
	}
	for _, step := range s.AllSteps() {
		delete(s.Skipped, step.Name) // cases may each have their own step of one name
	}
	s.placeManifests()
	v.validate()
	return s
}

// taken returns those of the steps that the case takes, with their files read.
func (l *loader) taken(s *Scenario, written ...Step) (steps []Step) {
	for _, step := range written {
		if !s.takes(step) {
			continue
		}
		step.spellOutTargets()
		if step.Repeat != nil {
			step.Repeat = new(*step.Repeat)
			step.Repeat.Steps = l.taken(s, step.Repeat.Steps...)
		}
		if load := stepKinds[step.Action()].load; load != nil {
			load(l, &step, s.vars)
		}
		steps = append(steps, step)
	}
	return steps
}

// takes says whether this case takes a step. A control that has no variables to leave the
// trigger out with skips the step that is marked as the trigger.
func (s *Scenario) takes(step Step) bool {
	for name, want := range step.When {
		if s.vars[name] != want {
			return false
		}
	}
	return !step.Trigger || !s.Case.IsControl() || len(s.Case.Vars) > 0
}

// manifests reads the file that a line of the scenario names. With nil vars, it is taken verbatim.
func (l *loader) manifests(line int, file string, vars Vars) []Manifest {
	documents, err := l.documents(file)
	if err == nil && len(documents) == 0 && !l.any() {
		err = errors.New("it holds no manifest")
	}
	if err != nil {
		l.addf(line, "cannot apply %s: %v", file, err)
	}
	manifests := l.manifestsIn(documents, l.in(file), vars)
	for i := range manifests {
		manifests[i].Path = file
	}
	return manifests
}

func (l *loader) manifestsIn(documents []*yaml.Node, p problems, vars Vars) (manifests []Manifest) {
	for _, object := range objectsIn(documents, p) {
		if !l.afford(p, object, vars) {
			break
		}
		m := manifestOf(vars.expandNode(object), p.file)
		m.Body.verbatim = vars == nil
		if _, err := m.Body.JSON(); err != nil {
			p.addf(m.Line, "this manifest cannot be read as Kubernetes would: %v", err)
		}
		manifests = append(manifests, m)
	}
	return manifests
}

func manifestOf(object *yaml.Node, file string) Manifest {
	metadata := Child(object, "metadata")
	return Manifest{
		APIVersion: Child(object, "apiVersion").Value, Kind: Child(object, "kind").Value,
		Name: Child(metadata, "name").Value, Namespace: Child(metadata, "namespace").Value,
		Body: Document{node: object}, File: file, Line: object.Line,
	}
}

// LoadFolder loads the scenario in one folder of files.
func LoadFolder(files fs.FS, folder string, overrides Vars) (*Scenario, error) {
	sub, err := fs.Sub(files, folder)
	if err != nil {
		return nil, err
	}
	return first(newSource(folder, FileName, overrides).load(sub))
}
