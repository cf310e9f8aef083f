package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// stepRule is what can be wrong with one kind of step.
type stepRule struct {
	// check, if set, checks what the shape of the step cannot say. earlier ends with the step itself.
	check func(v validator, step scenario.Step, earlier []scenario.Step)
	// warns is set if it gets the API server's warnings, and backgrounds if it can run in the background.
	warns, backgrounds bool
}

// stepRules has a row for each kind of step.
var stepRules map[string]stepRule

// The checks look up other steps in the table, which Go does not allow in an initialiser.
func init() {
	stepRules = map[string]stepRule{
		"apply":     {check: validator.checkApply, warns: true},
		"kustomize": {warns: true},
		"helm":      {check: validator.checkHelm, warns: true},
		"patch":     {check: validator.checkPatch, warns: true},
		"delete":    {check: validator.checkDelete, warns: true},
		"get":       {check: validator.checkGet, warns: true},
		"kubectl":   {check: validator.checkKubectl, warns: true, backgrounds: true},
		"wait": {check: func(v validator, s scenario.Step, earlier []scenario.Step) {
			v.checkObservation(*s.Wait, earlier)
		}},
		"sleep":      {},
		"settle":     {},
		"exec":       {check: validator.checkExec, backgrounds: true},
		"fault":      {check: validator.checkFaultStep},
		"repeat":     {check: validator.checkRepeat},
		"upgrade":    {check: validator.checkUpgrade},
		"traffic":    {check: validator.checkTraffic},
		"runCronJob": {warns: true},

		"hostCommand": {check: validator.checkHostCommand},
	}
}

var variableName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

func (v validator) checkSteps() {
	if len(v.Steps) == 0 {
		v.Addf(v.Case.Line, "this case takes no step; give it vars, or mark another step as the trigger")
	}
	for _, step := range scenario.WithInner(v.written) {
		for name := range step.When {
			if _, ok := v.Values()[name]; !ok {
				v.Addf(step.LineOf("when"), "%q is not in vars%s", name, scenario.SuggestKey(name, v.Values()))
			}
		}
	}
	all := v.AllSteps()
	marked := slices.DeleteFunc(slices.Clone(v.Steps), func(s scenario.Step) bool { return !s.Trigger })
	if len(marked) > 1 {
		v.Addf(marked[1].LineOf("trigger"), "only one step can be the trigger; line %d is too", marked[0].Line)
	}
	for i, step := range all {
		if slices.Contains(scenario.StepNames(all[:i]), step.Name) {
			v.Addf(step.LineOf("name"), "two steps are named %q; rename one", step.Name)
		}
		switch {
		case step.Background && !stepRules[step.Action()].backgrounds:
			v.Addf(step.LineOf("background"), "only exec and kubectl can run in the background; remove this key")
		case step.Background && step.SaveAs != "":
			v.Addf(step.LineOf("saveAs"),
				"the next step would start before this one has its output; remove saveAs or background")
		}
		if step.SaveAs != "" && !variableName.MatchString(step.SaveAs) {
			v.Addf(step.LineOf("saveAs"), "%q is not a variable name; use letters, digits and dashes", step.SaveAs)
		}
		for _, subject := range step.Subjects() {
			v.add(step.Line, subject.Check())
		}
		if check := stepRules[step.Action()].check; check != nil {
			check(v, step, all[:i+1])
		}
	}
}

var (
	shellVariable = regexp.MustCompile(`^\$([A-Z_][A-Z0-9_]+|\{[A-Za-z_]\w*\})$`)
	readsScript   = regexp.MustCompile(`(^|/)(\w*sh|awk|grep|sed|kubectl)$`)
)

func (v validator) checkExec(s scenario.Step, _ []scenario.Step) {
	e, line := s.Exec, s.LineOf("exec")
	pod, inPod := e.Pod()
	switch at := slices.IndexFunc(e.Command, shellVariable.MatchString); {
	case at >= 0 && !slices.ContainsFunc(e.Command[:at], readsScript.MatchString):
		v.Addf(line, "no shell reads this command, so %s would stay as it is; write it like [sh, -c, "+
			"'test -n \"%[1]s\"']", e.Command[at])
	case !inPod && e.Selector+e.Namespace != "":
		v.Addf(line, "selector and namespace are for a pod, not for %s; remove them", e.In)
	case inPod && (pod.Owner.Kind != "" || e.Selector != ""):
		v.checkPods(line, "exec", pod)
	case e.In == "":
		v.Addf(line, `exec needs "in", such as node, pod/web or deployment/web, or a selector`)
	default:
		v.checkTarget(line, "exec", e.In, "node", "node/", "pod/", "sidecar/", "deployment/")
	}
}

func (v validator) checkKubectl(s scenario.Step, _ []scenario.Step) {
	k, line := s.Kubectl, s.LineOf("kubectl")
	switch {
	case k[0] == "kubectl":
		v.Addf(line, "the list has only kubectl's arguments; remove the first item")
	case strings.Contains(k.Verb(), " "):
		v.Addf(line, "give each argument an item of its own, like [%s]", strings.Join(strings.Fields(k.Verb()), ", "))
	case slices.ContainsFunc(k.Own(),
		func(arg string) bool { return slices.Contains([]string{"|", ">", "&&", "2>&1"}, arg) }):
		v.Addf(line, "no shell reads these arguments; match the output with `step: {name: …, output: …}`, "+
			"or keep it with saveAs")
	case s.SaveAs != "" && slices.ContainsFunc(k.Own(), quotedTemplate.MatchString):
		v.Addf(line, "no shell reads these arguments, so the quotes round the template would be saved too; remove them")
	}
}

var quotedTemplate = regexp.MustCompile(`(?s)(jsonpath|template)=('.*'|".*")$`)

const maxRounds = 100_000

// repeated says whether the named step is inside a repeat.
func repeated(steps []scenario.Step, name string) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		return step.Repeat != nil && slices.Contains(scenario.StepNames(step.Repeat.Steps), name)
	})
}

func (v validator) checkRepeat(s scenario.Step, earlier []scenario.Step) {
	r := s.Repeat
	switch {
	case s.Keys["repeat.times"] != 0 && (r.Times < 1 || r.Times > maxRounds):
		v.Addf(s.LineOf("repeat.times"), "times must be from 1 to %d", maxRounds)
	case r.Times == 0 && r.Until == nil:
		v.Addf(s.LineOf("repeat"), "repeat needs times, until or both")
	case s.SaveAs != "":
		v.Addf(s.LineOf("saveAs"), "repeat has no output; put saveAs on one of its steps")
	}
	if r.Until != nil {
		v.checkObservation(*r.Until, slices.Concat(earlier, r.Steps))
	}
	for _, inner := range r.Steps {
		switch {
		case inner.Repeat != nil:
			v.Addf(inner.Line, "a repeat cannot be inside another; raise times instead")
		case inner.Trigger:
			v.Addf(inner.LineOf("trigger"), "put `trigger: true` on the repeat, not on one of its steps")
		case inner.Traffic != nil:
			v.Addf(inner.Line, "traffic goes on until the verdict; move it ahead of the repeat")
		case inner.Upgrade != nil, inner.Background:
			v.Addf(inner.Line, "an upgrade or a background step cannot be inside a repeat; move it out")
		}
	}
}

func (v validator) checkUpgrade(s scenario.Step, _ []scenario.Step) {
	u, line := s.Upgrade, s.LineOf("upgrade")
	v.checkTarget(line, "upgrade", u.Nodes, "all", "control-plane", "node", "node/")
	switch to, err := release.ParseVersion(u.To); {
	case scenario.HasVariable(u.Nodes + u.To):
		v.Addf(line, "what to upgrade must be known before the run; write it out")
	case v.Cluster.UpgradeFrom == "":
		v.Addf(line, "an upgrade needs a release to start from; add `cluster: {upgradeFrom: previous}`")
	case u.Drain && u.Nodes == "control-plane":
		v.Addf(line, "this upgrades no kubelet, so it drains nothing; write `nodes: all`, or remove drain")
	case u.PodTimeout != 0 && !u.Drain:
		v.Addf(s.LineOf("upgrade.podTimeout"), "podTimeout goes with `drain: true`")
	case u.To == "":
	case !u.ByMinor():
		v.Addf(s.LineOf("upgrade.to"), "`to` goes with `nodes: all` and `drain: true`")
	case err != nil || to.Patch >= 0:
		v.Addf(s.LineOf("upgrade.to"), "`to` takes a minor, such as 1.33; the case's release is the last stop")
	}
}

func (v validator) checkHostCommand(s scenario.Step, earlier []scenario.Step) {
	starts := func(step scenario.Step) bool { return step.HostCommand != "" }
	switch {
	case slices.IndexFunc(earlier, starts) < len(earlier)-1 || !v.HasCommand():
		v.Addf(s.Line, "the command starts once, and not inside a repeat; remove this step")
	case s.Timeout > 0 || s.SaveAs != "" || s.AllowFailure:
		v.Addf(s.Line, "this step only marks where the command starts; remove timeout, saveAs and allowFailure")
	}
}
