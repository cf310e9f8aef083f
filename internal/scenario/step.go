package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Step is one action, and how to take it.
type Step struct {
	Apply     *Apply       `yaml:"apply" action:"true" doc:"Applies the manifests in a file or a folder beside the scenario."`
	Kustomize *Kustomize   `yaml:"kustomize" action:"true" doc:"Builds a folder with kustomize, and applies it."`
	Helm      *Helm        `yaml:"helm" action:"true" doc:"Installs a chart, or upgrades a release that an earlier step installed."`
	Patch     *Patch       `yaml:"patch" action:"true"`
	Delete    *Delete      `yaml:"delete" action:"true"`
	Get       *Get         `yaml:"get" action:"true" doc:"Prints an object or a part of it, for saveAs or the step observation."`
	Kubectl   Kubectl      `yaml:"kubectl" action:"true" doc:"Runs the release's own kubectl, in the run's namespace and the scenario's folder."`
	Wait      *Observation `yaml:"wait" action:"true" doc:"Blocks until the observation holds."`
	Sleep     Duration     `yaml:"sleep" action:"true"`
	Exec      *Exec        `yaml:"exec" action:"true"`
	Fault     *Fault       `yaml:"fault" action:"true"`
	Repeat    *Repeat      `yaml:"repeat" action:"true"`
	Upgrade   string       `yaml:"upgrade" action:"true" doc:"all, control-plane, node or node/NAME: takes that to the case's release."`

	Name         string            `yaml:"name" doc:"For since and the step observation."`
	Timeout      Duration          `yaml:"timeout" doc:"Default: 2m."`
	AllowFailure bool              `yaml:"allowFailure" doc:"A rejection or a non-zero exit is recorded, and the run goes on."`
	Background   bool              `yaml:"background" doc:"For exec and kubectl: the next step starts at once."`
	SaveAs       string            `yaml:"saveAs" doc:"Makes the output a variable."`
	Trigger      bool              `yaml:"trigger" doc:"Evidence counts as new from the start of this step, not of the last."`
	When         map[string]string `yaml:"when" doc:"The step is taken only in cases with these variable values."`

	// Manifests is the content of the files that it applies.
	Manifests []Manifest `yaml:"-"`
	Position
	// files are handed on as they are.
	files map[string][]byte
	// asWritten is set for an application, whose namespaces are kept.
	asWritten bool
	// leftOut names the hooks of its chart that are not run.
	leftOut []string
}

// stepKind is what the format knows about one kind of step.
type stepKind struct {
	describe func(Step) string
	// check, if set, checks what the shape of the step cannot say. earlier ends with the step itself.
	check func(v validator, step Step, earlier []Step)
	// scope, if set, says what the step acts on.
	scope func(Step) scope
	// load, if set, reads the files that it names.
	load func(l *loader, step *Step, vars Vars)
	// warns is set if it gets the API server's warnings, and backgrounds if it can run in the background.
	warns, backgrounds bool
}

// scope is what a step acts on. It decides whether a cluster can be shared, and which names can be checked.
type scope struct {
	// objects are the API objects that it names.
	objects []Subject
	// beyond describes what else it does outside the run's namespace.
	beyond string
	// machine is set if that is more than API objects.
	machine bool
	// opaque is set if it can make objects that no manifest shows.
	opaque bool
	// services is set if what it makes needs kube-proxy.
	services bool
}

// stepKinds has a row for each key of Step that is an action.
var stepKinds map[string]stepKind

// The checks look up other steps in the table, which Go does not allow in an initialiser.
func init() {
	stepKinds = map[string]stepKind{
		"apply": {
			describe: func(s Step) string { return describeDelivery("apply "+s.Apply.File, s) },
			scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
			check:    validator.checkApply, load: (*loader).loadApply, warns: true,
		},
		"kustomize": {
			describe: func(s Step) string { return describeDelivery("kustomize "+s.Kustomize.Folder, s) },
			scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
			load:     (*loader).loadKustomize, warns: true,
		},
		"helm": {
			describe: func(s Step) string { return describeDelivery("helm "+s.Helm.Chart, s) },
			scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
			check:    validator.checkHelm, load: (*loader).loadHelm, warns: true,
		},
		"patch": {
			scope:    func(s Step) scope { return s.Patch.scope() },
			describe: describePatch, check: validator.checkPatch, warns: true,
		},
		"delete": {
			describe: func(s Step) string { return "delete " + s.Delete.String() },
			scope:    func(s Step) scope { return s.Delete.scope() },
			check:    func(v validator, s Step, _ []Step) { v.checkObjects(s, s.Delete.Target) }, warns: true,
		},
		"get": {
			describe: func(s Step) string { return "get " + s.Get.String() },
			scope:    func(s Step) scope { return s.Get.scope() },
			check:    validator.checkGet, warns: true,
		},
		"kubectl": {
			describe: func(s Step) string { return fmt.Sprintf("kubectl %.120s", oneLine(s.Kubectl...)) },
			scope:    kubectlScope, check: validator.checkKubectl, load: (*loader).loadKubectl, warns: true, backgrounds: true,
		},
		"wait": {
			describe: func(s Step) string { return "wait for " + s.Wait.String() },
			check:    func(v validator, s Step, earlier []Step) { v.checkObservation(*s.Wait, earlier) },
		},
		"sleep": {describe: func(s Step) string { return "sleep " + s.Sleep.String() }},
		"exec":  {describe: describeExec, scope: execScope, check: validator.checkExec, backgrounds: true},
		"fault": {
			describe: func(s Step) string { return "fault: " + s.Fault.String() },
			scope:    faultScope,
			check:    func(v validator, s Step, _ []Step) { v.checkFault(*s.Fault) },
		},
		"repeat": {describe: describeRepeat, check: validator.checkRepeat},
		"upgrade": {
			describe: func(s Step) string { return "upgrade " + s.Upgrade },
			scope:    func(Step) scope { return scope{beyond: "an upgrade", machine: true} },
			check:    validator.checkUpgrade,
		},
	}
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
func (s *Step) spellOutTargets() {
	var targets []*string
	if s.Exec != nil {
		targets = append(targets, &s.Exec.In)
	}
	if s.Upgrade != "" {
		targets = append(targets, &s.Upgrade)
	}
	if s.Fault != nil {
		targets = append(targets, s.Fault.targets()...)
	}
	for _, target := range targets {
		for _, kind := range []string{"pod", "node", "sidecar", "service", "deployment", "statefulset", "daemonset", "job"} {
			if ref := ParseRef(*target); ref.IsKind(kind) && ref.Group == "" && ref.Name != "" {
				*target = kind + "/" + ref.Name
			}
		}
	}
}

// Manifests returns what all steps apply.
func (s *Scenario) Manifests() []Manifest {
	var all []Manifest
	for _, step := range s.AllSteps() {
		all = append(all, step.Manifests...)
	}
	return all
}

// Contents is all that a step hands to the cluster from files.
func (s Step) Contents() []byte {
	var contents []byte
	for _, step := range withInner([]Step{s}) {
		for _, m := range step.Manifests {
			if step.Helm == nil { // a chart may render random values
				body, _ := m.Body.JSON() // checked on loading
				contents = append(contents, body...)
			}
		}
		if step.Helm != nil {
			values, _ := step.Helm.Values.JSON() // checked on loading
			contents = append(contents, values...)
		}
		for _, name := range slices.Sorted(maps.Keys(step.files)) {
			contents = append(contents, step.files[name]...)
		}
	}
	return contents
}

// HooksLeftOut names the hooks of its chart that are not run, each as KIND/NAME and its events.
func (s Step) HooksLeftOut() []string { return s.leftOut }

// Subjects lists the API objects that a step names.
func (s Step) Subjects() []Subject { return s.scope().objects }
