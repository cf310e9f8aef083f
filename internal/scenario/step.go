package scenario

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Step is one action, and how to take it.
type Step struct {
	Apply      *Apply       `yaml:"apply" action:"true" doc:"Applies the manifests in a file or a folder beside the scenario."`
	Kustomize  *Kustomize   `yaml:"kustomize" action:"true" doc:"Builds a folder with kustomize, and applies it."`
	Helm       *Helm        `yaml:"helm" action:"true" doc:"Has Helm install, upgrade, roll back, test or uninstall a release."`
	Patch      *Patch       `yaml:"patch" action:"true"`
	Delete     *Delete      `yaml:"delete" action:"true"`
	Get        *Get         `yaml:"get" action:"true" doc:"Prints an object or a part of it, for saveAs or the step observation."`
	Kubectl    Kubectl      `yaml:"kubectl" action:"true" doc:"Runs the release's own kubectl, in the run's namespace and the scenario's folder."`
	Wait       *Observation `yaml:"wait" action:"true" doc:"Blocks until the observation holds."`
	Sleep      Duration     `yaml:"sleep" action:"true" doc:"It can have a variable of the run, as in ((round))00ms."`
	Settle     Duration     `yaml:"settle" action:"true" doc:"Blocks until the faults are over, the pods are ready, and no recorded object has changed for so long."`
	Exec       *Exec        `yaml:"exec" action:"true"`
	Fault      *Fault       `yaml:"fault" action:"true"`
	Repeat     *Repeat      `yaml:"repeat" action:"true"`
	Upgrade    *Upgrade     `yaml:"upgrade" action:"true" doc:"Takes the cluster, or a part of it, to the case's release."`
	Traffic    *SendTraffic `yaml:"traffic" action:"true" doc:"Requests a Service from inside the cluster, until the verdict."`
	RunCronJob *RunCronJob  `yaml:"runCronJob" action:"true" doc:"Runs a CronJob once, and waits for its Job to end."`

	HostCommand string `yaml:"hostCommand" action:"true" enum:"start" doc:"Where the command that follows -- on the command line starts. Later steps are taken while it runs."`

	Name         string            `yaml:"name" doc:"For since and the step observation."`
	Timeout      Duration          `yaml:"timeout" doc:"Default: 2m."`
	AllowFailure bool              `yaml:"allowFailure" doc:"A rejection or a non-zero exit is recorded, and the run goes on."`
	Background   bool              `yaml:"background" doc:"For exec and kubectl: the next step starts at once."`
	SaveAs       string            `yaml:"saveAs" doc:"Makes the output a variable."`
	Trigger      bool              `yaml:"trigger" doc:"Evidence counts as new from the start of this step, not of the last."`
	When         map[string]string `yaml:"when" doc:"The step is taken only in cases with these variable values."`

	// SleepText is set if sleep has a variable of the run. Until that is filled in, Sleep is a placeholder.
	SleepText string `yaml:"-"`
	// WorkDir is the folder, within the root, from which it names files.
	WorkDir string `yaml:"-"`
	// Manifests is the content of the files that it applies.
	Manifests []Manifest `yaml:"-"`
	// Attached has the files that are handed on as they are, by their names in the root.
	Attached map[string][]byte `yaml:"-"`
	// AsWritten is set for an application, whose namespaces are kept.
	AsWritten bool `yaml:"-"`
	// HooksLeftOut names the hooks of its chart that are not run, each as KIND/NAME and its events.
	HooksLeftOut []string `yaml:"-"`
	// Preview is set for a helm step.
	Preview Preview `yaml:"-"`
	Position
}

// stepKind is what the format knows about one kind of step.
type stepKind struct {
	describe func(Step) string
	// scope, if set, says what the step acts on.
	scope func(Step) scope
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
var stepKinds = map[string]stepKind{
	"apply": {
		describe: func(s Step) string { return describeDelivery("apply "+s.Apply.File, s) },
		scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
	},
	"kustomize": {
		describe: func(s Step) string { return describeDelivery("kustomize "+s.Kustomize.Folder, s) },
		scope:    func(s Step) scope { return manifestsScope(s.Manifests) },
	},
	"helm":  {describe: describeHelm, scope: helmScope},
	"patch": {describe: describePatch, scope: func(s Step) scope { return s.Patch.scope() }},
	"delete": {
		describe: func(s Step) string { return "delete " + s.Delete.String() },
		scope:    func(s Step) scope { return s.Delete.scope() },
	},
	"get": {
		describe: func(s Step) string { return "get " + s.Get.String() },
		scope:    func(s Step) scope { return s.Get.scope() },
	},
	"kubectl": {
		describe: func(s Step) string { return fmt.Sprintf("kubectl %.120s", oneLine(s.Kubectl...)) },
		scope:    kubectlScope,
	},
	"wait":        {describe: func(s Step) string { return "wait for " + s.Wait.String() }},
	"sleep":       {describe: describeSleep},
	"settle":      {describe: func(s Step) string { return "wait until nothing has changed for " + s.Settle.String() }},
	"exec":        {describe: describeExec, scope: execScope},
	"fault":       {describe: func(s Step) string { return "fault: " + s.Fault.String() }, scope: faultScope},
	"repeat":      {describe: describeRepeat},
	"hostCommand": {describe: func(Step) string { return "start the command" }, scope: commandScope},
	"upgrade": {
		describe: func(s Step) string { return s.Upgrade.String() },
		scope:    func(Step) scope { return scope{beyond: "an upgrade", machine: true} },
	},
	"traffic": {describe: func(s Step) string { return s.Traffic.String() }, scope: trafficScope},
	"runCronJob": {
		describe: func(s Step) string { return "run " + s.RunCronJob.Subject().String() },
		scope:    func(s Step) scope { return patternScope(s.RunCronJob.Subject()) },
	},
}

// StepActions lists the kinds of step.
func StepActions() []string { return ActionKeys(reflect.TypeFor[Step]()) }

// Action is the key that says what the step does.
func (s Step) Action() string { return ActionsOf(s)[0] }

func (s Step) String() string { return stepKinds[s.Action()].describe(s) }

// Locate returns the name, within the root, of a file that the step names.
func (s Step) Locate(name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return path.Join(s.WorkDir, name)
}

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
	if s.Upgrade != nil {
		targets = append(targets, &s.Upgrade.Nodes)
	}
	if s.Fault != nil {
		targets = append(targets, s.Fault.targets()...)
	}
	kinds := []string{"pod", "node", "sidecar", "service", "deployment", "statefulset", "daemonset", "job"}
	for _, target := range targets {
		ref := ParseRef(*target)
		if at := slices.IndexFunc(kinds, ref.IsKind); at >= 0 && ref.Group == "" && ref.Name != "" {
			*target = kinds[at] + "/" + ref.Name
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
	for _, step := range WithInner([]Step{s}) {
		if step.Helm == nil {
			for _, m := range step.Manifests {
				body, _ := m.Body.JSON() // checked on loading
				contents = append(contents, body...)
			}
		} else { // a chart may render random values, so its input counts instead
			values, _ := step.Helm.Values.JSON() // checked on loading
			contents = append(contents, values...)
			for _, from := range slices.Sorted(maps.Keys(step.Helm.Images)) {
				contents = fmt.Appendf(contents, "%s=%s", from, step.Helm.Images[from])
			}
		}
		for _, name := range slices.Sorted(maps.Keys(step.Attached)) {
			contents = append(contents, step.Attached[name]...)
		}
	}
	return contents
}

// Subjects lists the API objects that a step names.
func (s Step) Subjects() []Subject { return s.scope().objects }

// Opaque says whether a step can make objects that no manifest shows.
func (s Step) Opaque() bool { return s.scope().opaque || s.Preview.Uncertain() }
