// Package scenario has the types of the format that docs/reference.md describes, and what follows from a scenario
// alone. It reads no file: the package load makes its values, and has the package check refuse their mistakes.
//
// The struct tags are the format: `yaml` names a key, `doc` describes it in the JSON Schema,
// `enum` lists its values and `required` marks it so. Of the keys marked `action`, exactly one is given.
package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// APIVersion is the version of the format.
const APIVersion = "relapse/v1"

// Scenario is a scenario file with the variables of one case filled in.
type Scenario struct {
	APIVersion string            `yaml:"apiVersion" required:"true" enum:"relapse/v1"`
	Kind       string            `yaml:"kind" required:"true" enum:"Scenario"`
	Name       string            `yaml:"name" required:"true" doc:"Lower-case letters, digits and dashes."`
	Summary    string            `yaml:"summary" doc:"The bug in one line."`
	References []string          `yaml:"references" doc:"Where the bug was reported and fixed."`
	Reported   string            `yaml:"reported" doc:"The affected releases, as the report gives them."`
	Fidelity   string            `yaml:"fidelity" enum:"exact,induced,reenacted" doc:"How close the scenario is to the report."`
	Tags       []string          `yaml:"tags" doc:"Words to select scenarios by."`
	Requires   Requires          `yaml:"requires" doc:"Outside these limits the verdict is skipped."`
	Isolation  string            `yaml:"isolation" enum:"cluster,namespace" doc:"With namespace, runs share a cluster."`
	Timeout    Duration          `yaml:"timeout" doc:"Counted from the end of the last step. Default: the longest for, plus 60s."`
	Attempts   int               `yaml:"attempts" doc:"For a race: one hit is bug, and fixed needs this many clean attempts."`
	Breaks     []string          `yaml:"breaks" enum:"kubelet,runtime,apiserver,controller-manager,scheduler,etcd,kube-proxy,node" doc:"What the bug itself breaks, and so is no error."`
	Cluster    Cluster           `yaml:"cluster"`
	Sidecars   []Sidecar         `yaml:"sidecars" doc:"Containers on the cluster's network."`
	Namespaces []string          `yaml:"namespaces" doc:"Created for the run, and kept as manifests name them."`
	Images     []string          `yaml:"images" doc:"Images to load from the host's engine, besides those that the manifests name."`
	Vars       map[string]string `yaml:"vars" doc:"Defaults for ((name)); a case may override them."`
	WorkDir    string            `yaml:"workDir" doc:"The folder from which steps name their files. Default: that of this file."`
	Steps      []Step            `yaml:"steps" required:"true"`
	Given      []Observation     `yaml:"given" doc:"Premises of any verdict."`
	Bug        []Observation     `yaml:"bug" doc:"The bug's signature: every line must hold. Without it, bug means that fixed did not hold in time."`
	Fixed      []Observation     `yaml:"fixed" required:"true" doc:"The fix's signature: every line must hold."`
	Phrases    []Phrase          `yaml:"phrases" doc:"What the bug looks like in pasted output, for relapse identify."`
	Identify   Identification    `yaml:"identify" doc:"What tells the bug from others that print the same phrases."`
	Cases      []Case            `yaml:"cases" doc:"What is known."`

	// Case is the case that this value is for. It is empty if the file has none.
	Case Case `yaml:"-"`
	// Skipped has the named steps that the case leaves out, each with the index of the next that it takes.
	Skipped map[string]int `yaml:"-"`
	// Hash covers the file and its manifests.
	Hash string `yaml:"-"`
	// Source is the file's path, for messages.
	Source string `yaml:"-"`
	// Origin is what it was loaded from.
	Origin Origin `yaml:"-"`
	// Generated is set if relapse wrote it for one command, so that no advice may ask the user to change or run it.
	Generated bool `yaml:"-"`
	Position

	variants []*Scenario
	// own is what OwnNamespace returns.
	own string
	// vars is Vars with the case's own laid over it.
	vars Vars
	// unstretched is the scenario as it was written, if timeScale is set.
	unstretched *Scenario
	timeScale   float64
}

// Origin is what a scenario was loaded from. The loader keeps the files there, to edit and save them.
type Origin interface {
	// Overrides are the variables that the command line has set.
	Overrides() Vars
	// Root is the folder that --root has named, or is empty.
	Root() string
}

// Position is where something was written.
type Position struct {
	Line int `yaml:"-"`
	// Keys has the line of each key, and of those one level down, such as event.message.
	Keys map[string]int `yaml:"-"`
}

// LineOf is the line of a key, or of its holder if it was not written.
func (p Position) LineOf(key string) int { return cmp.Or(p.Keys[key], p.Line) }

// Requires limits where a scenario can run.
type Requires struct {
	Kubernetes string `yaml:"kubernetes" doc:"A range, such as \">=1.20\" or \">=1.20, <1.30\"."`
	Position
}

// Case is one known outcome.
type Case struct {
	Name       string            `yaml:"name"`
	Kubernetes string            `yaml:"kubernetes" doc:"A version, or a minor for its newest patch. Default: the newest release."`
	Runtime    string            `yaml:"runtime" doc:"Replaces cluster.runtime."`
	Vars       map[string]string `yaml:"vars"`
	Expect     string            `yaml:"expect" enum:"bug,fixed,healthy"`
	Control    []Observation     `yaml:"control" doc:"Makes this a control case, which is healthy when these hold and bug does not."`
	Position
}

// Label names the case for a person.
func (c Case) Label() string { return cmp.Or(c.Name, c.Kubernetes) }

// Is says whether a word on the command line names the case.
func (c Case) Is(word string) bool { return c.Label() == word || c.Label() == withoutV(word) }

var leadingV = regexp.MustCompile(`^v(\d+\.)`)

func withoutV(version string) string { return leadingV.ReplaceAllString(version, "$1") }

// SetsUpAs says whether another case has the same variables and runtime.
func (c Case) SetsUpAs(other Case) bool {
	return maps.Equal(c.Vars, other.Vars) && c.Runtime == other.Runtime
}

// IsControl says whether the case leaves the trigger out.
func (c Case) IsControl() bool { return len(c.Control) > 0 }

// Variants returns the scenario once for each case, or once if it has none.
func (s *Scenario) Variants() []*Scenario { return s.variants }

// CaseLabels names each case.
func (s *Scenario) CaseLabels() []string {
	var labels []string
	for _, c := range s.Cases {
		labels = append(labels, c.Label())
	}
	return labels
}

// Variant returns the scenario for the named case.
func (s *Scenario) Variant(name string) (*Scenario, error) {
	var names []string
	for _, variant := range s.variants {
		if variant.Case.Is(name) {
			return variant, nil
		}
		names = append(names, variant.Case.Label())
	}
	return nil, fmt.Errorf("%s has no case %q%s", s.Name, name, Suggest(name, names))
}

// Trigger is the index of the step after whose start a signature must show something new.
func (s *Scenario) Trigger() int {
	if marked := slices.IndexFunc(s.Steps, func(step Step) bool { return step.Trigger }); marked >= 0 {
		return marked
	}
	return len(s.Steps) - 1
}

// Signatures returns every observation that a verdict can rest on, those inside anyOf included.
func (s *Scenario) Signatures() []Observation {
	return flatten(slices.Concat(s.Given, s.Bug, s.Fixed, s.Case.Control))
}

// HasPhrases says whether the file has a list of phrases, even an empty one.
func (s *Scenario) HasPhrases() bool { return s.Keys["phrases"] != 0 }

// Observations returns every observation of the signatures and waits, those inside anyOf included.
func (s *Scenario) Observations() []Observation {
	var waits []Observation
	for _, step := range s.AllSteps() {
		if step.Wait != nil {
			waits = append(waits, *step.Wait)
		}
		if step.Repeat != nil && step.Repeat.Until != nil {
			waits = append(waits, *step.Repeat.Until)
		}
	}
	return append(s.Signatures(), flatten(waits)...)
}

// Overrides are the variables that the command line has set.
func (s *Scenario) Overrides() Vars {
	if s.Origin == nil {
		return nil
	}
	return s.Origin.Overrides()
}

// Root is the folder that --root has named, or is empty.
func (s *Scenario) Root() string {
	if s.Origin == nil {
		return ""
	}
	return s.Origin.Root()
}

// RootFlag is what a command needs besides Source to load the scenario again.
func (s *Scenario) RootFlag() []string {
	if s.Root() == "" {
		return nil
	}
	return []string{"--root", s.Root()}
}

// Overridden says whether the command line has changed a variable that the case sets itself.
func (s *Scenario) Overridden(c Case) bool {
	for name, value := range s.Overrides() {
		if own, set := c.Vars[name]; set && own != value {
			return true
		}
	}
	return false
}

var label = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$`)

// ValidName says whether a scenario, case or side container can have that name.
func ValidName(name string) bool { return label.MatchString(name) }
