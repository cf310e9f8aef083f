package scenario

import (
	"fmt"
	"strings"
)

// Step is one action, and how to take it.
type Step struct {
	Apply  string       `yaml:"apply" action:"true" doc:"Applies the manifests in a file beside the scenario."`
	Patch  *Patch       `yaml:"patch" action:"true"`
	Delete *Delete      `yaml:"delete" action:"true"`
	Wait   *Observation `yaml:"wait" action:"true" doc:"Blocks until the observation holds."`
	Sleep  Duration     `yaml:"sleep" action:"true"`
	Exec   *Exec        `yaml:"exec" action:"true"`
	Fault  *Fault       `yaml:"fault" action:"true"`

	Name         string            `yaml:"name" doc:"For since and the step observation."`
	Timeout      Duration          `yaml:"timeout" doc:"Default: 2m."`
	AllowFailure bool              `yaml:"allowFailure" doc:"A rejection or a non-zero exit is recorded, and the run goes on."`
	SaveAs       string            `yaml:"saveAs" doc:"Makes the output a variable."`
	Trigger      bool              `yaml:"trigger" doc:"Evidence counts as new from the start of this step, not of the last."`
	When         map[string]string `yaml:"when" doc:"The step is taken only in cases with these variable values."`

	// Manifests is the content of Apply.
	Manifests []Manifest `yaml:"-"`
	Position
}

// Patch is a JSON merge patch.
type Patch struct {
	Object    string   `yaml:"object" required:"true" doc:"KIND/NAME."`
	Namespace string   `yaml:"namespace"`
	Merge     Document `yaml:"merge" required:"true"`
}

// Delete deletes an object.
type Delete struct {
	Object      string `yaml:"object" required:"true" doc:"KIND/NAME."`
	Namespace   string `yaml:"namespace"`
	Wait        *bool  `yaml:"wait" doc:"Default: true."`
	GracePeriod *int64 `yaml:"gracePeriod" doc:"In seconds."`
}

// Exec runs a command.
type Exec struct {
	In        string   `yaml:"in" required:"true" doc:"node, node/NAME, pod/NAME or sidecar/NAME."`
	Container string   `yaml:"container" doc:"For a pod with several."`
	Command   []string `yaml:"command" required:"true"`
}

// stepKind is what the format knows about one kind of step.
type stepKind struct {
	describe func(Step) string
	// check, if set, checks what the shape of the step cannot say. earlier ends with the step itself.
	check func(v validator, step Step, earlier []Step)
	// scope, if set, says what the step acts on.
	scope func(Step) scope
}

// scope is what a step acts on. It decides whether a cluster can be shared, and which names can be checked.
type scope struct {
	// objects are the API objects that it names.
	objects []Subject
	// beyond describes what else it does outside the run's namespace.
	beyond string
	// opaque is set if it can make objects that no manifest shows.
	opaque bool
}

// stepKinds has a row for each key of Step that is an action.
var stepKinds = map[string]stepKind{
	"apply": {
		describe: func(s Step) string { return "apply " + s.Apply },
		scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
	},
	"patch": {
		describe: func(s Step) string { return "patch " + s.Patch.Object },
		check:    func(v validator, s Step, _ []Step) { v.checkRef(s.of("patch"), s.Patch.Object, true) },
		scope:    func(s Step) scope { return objectScope(s.Patch.Object, s.Patch.Namespace) },
	},
	"delete": {
		describe: func(s Step) string { return "delete " + s.Delete.Object },
		check:    func(v validator, s Step, _ []Step) { v.checkRef(s.of("delete"), s.Delete.Object, true) },
		scope:    func(s Step) scope { return objectScope(s.Delete.Object, s.Delete.Namespace) },
	},
	"wait": {
		describe: func(s Step) string { return "wait for " + s.Wait.String() },
		check:    func(v validator, s Step, earlier []Step) { v.checkObservation(*s.Wait, earlier) },
	},
	"sleep": {
		describe: func(s Step) string { return "sleep " + s.Sleep.String() },
	},
	"exec": {
		describe: func(s Step) string { return fmt.Sprintf("exec in %s: %.80s", s.Exec.In, oneLine(s.Exec.Command...)) },
		check: func(v validator, s Step, _ []Step) {
			v.checkTarget(s.of("exec"), "exec", s.Exec.In, "node", "node/", "pod/", "sidecar/")
		},
		scope: execScope,
	},
	"fault": {
		describe: func(s Step) string { return "fault: " + s.Fault.String() },
		check:    func(v validator, s Step, _ []Step) { v.checkFault(*s.Fault) },
		scope:    func(s Step) scope { return scope{beyond: "a fault", opaque: s.Fault.Write != nil} },
	},
}

func objectScope(ref, namespace string) scope {
	return scope{objects: []Subject{{Ref: ParseRef(ref), Namespace: namespace}}}
}

func execScope(s Step) scope {
	switch kind, name, _ := strings.Cut(s.Exec.In, "/"); kind {
	case "pod":
		return scope{objects: []Subject{{Ref: Ref{Kind: kind, Name: name}, Container: s.Exec.Container}}}
	case "node":
		return scope{beyond: "a command on a node", opaque: true}
	}
	return scope{opaque: true}
}

// StepActions lists the kinds of step.
func StepActions() []string { return actionKeys[Step]() }

// Action is the key that says what the step does.
func (s Step) Action() string { return actionsOf(s)[0] }

func (s Step) String() string { return stepKinds[s.Action()].describe(s) }

func (s Step) scope() scope {
	if of := stepKinds[s.Action()].scope; of != nil {
		return of(s)
	}
	return scope{}
}

func oneLine(words ...string) string {
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// spellOutTargets lets a target have its kind in any form that a reference may, such as Pod/web.
func (s Step) spellOutTargets() {
	var targets []*string
	if s.Exec != nil {
		targets = append(targets, &s.Exec.In)
	}
	if s.Fault != nil {
		targets = append(targets, s.Fault.target())
	}
	for _, target := range targets {
		for _, kind := range []string{"pod", "node", "sidecar"} {
			if ref := ParseRef(*target); ref.IsKind(kind) && ref.Group == "" && ref.Name != "" {
				*target = kind + "/" + ref.Name
			}
		}
	}
}

// Manifests returns what all steps apply.
func (s *Scenario) Manifests() []Manifest {
	var all []Manifest
	for _, step := range s.Steps {
		all = append(all, step.Manifests...)
	}
	return all
}
