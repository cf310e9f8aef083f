package scenario

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	bitRate      = regexp.MustCompile(`^[1-9]\d*[kmg]bit$`)
)

func stepNames(steps []Step) []string {
	var names []string
	for _, step := range steps {
		if step.Name != "" {
			names = append(names, step.Name)
		}
	}
	return names
}

func (v validator) checkSteps() {
	if len(v.Steps) == 0 {
		v.addf(v.Case.Line, "this case takes no step; give it vars, or mark another step as the trigger")
	}
	for _, step := range v.written {
		for name := range step.When {
			if _, ok := v.vars[name]; !ok {
				v.addf(step.of("when"), "%q is not in vars%s", name, Suggest(name, slices.Sorted(maps.Keys(v.vars))))
			}
		}
	}
	for i, step := range v.Steps {
		if slices.Contains(stepNames(v.Steps[:i]), step.Name) {
			v.addf(step.of("name"), "two steps are named %q; rename one", step.Name)
		}
		if step.Trigger && i != v.Trigger() {
			v.addf(step.of("trigger"), "only one step can be the trigger; line %d is too", v.Steps[v.Trigger()].Line)
		}
		if step.SaveAs != "" && !variableName.MatchString(step.SaveAs) {
			v.addf(step.of("saveAs"), "%q is not a variable name; use letters, digits and dashes", step.SaveAs)
		}
		switch {
		case step.Patch != nil:
			v.checkRef(step.of("patch"), step.Patch.Object, true)
		case step.Delete != nil:
			v.checkRef(step.of("delete"), step.Delete.Object, true)
		case step.Wait != nil:
			v.checkObservation(*step.Wait, v.Steps[:i+1])
		case step.Exec != nil:
			v.checkTarget(step.of("exec"), "exec", step.Exec.In, "node", "node/", "pod/", "sidecar/")
		case step.Fault != nil:
			v.checkFault(*step.Fault)
		}
	}
}

// checkRef insists on a kind that exists, since nothing is ever recorded about one that does not.
func (v validator) checkRef(line int, text string, named bool) {
	ref := ParseRef(text)
	known := slices.Concat(clusterKinds, namespacedKinds)
	for _, manifest := range v.Manifests() {
		known = append(known, strings.ToLower(manifest.Kind))
	}
	switch {
	case !slices.ContainsFunc(known, ref.IsKind) && !ref.custom():
		v.addf(line, "%q is not a known kind (write KIND/NAME, or KIND.GROUP/NAME for a custom one)%s", ref.Kind, Suggest(ref.Kind, known))
	case named && (ref.Name == "" || strings.Contains(ref.Name, "*")):
		v.addf(line, "%q must name one object, like %s/web", text, ref.Kind)
	default:
		v.checkGlob(line, ref.Name)
	}
}

func (v validator) checkGlob(line int, name string) {
	if _, err := path.Match(name, ""); err != nil || strings.Contains(name, "/") {
		v.addf(line, "%q is not a name; write one like web or web-*", name)
	}
}

// checkTarget checks a word against the allowed forms; one that ends in a slash takes a name.
func (v validator) checkTarget(line int, verb, target string, forms ...string) {
	kind, name, named := strings.Cut(target, "/")
	switch {
	case named && name != "" && slices.Contains(forms, kind+"/"):
		v.checkMember(line, kind, name)
	case named || !slices.Contains(forms, kind):
		spelled := strings.Fields(strings.ReplaceAll(strings.Join(forms, " "), "/", "/NAME"))
		v.addf(line, "%s cannot take %q%s", verb, target, Suggest(target, spelled))
	}
}

func (v validator) checkMember(line int, kind, name string) {
	known, checked := map[string][]string{"node": v.Cluster.NodeNames(), "sidecar": v.sidecarNames()}[kind]
	if checked && name != "" && !slices.Contains(known, name) && !variable.MatchString(name) {
		v.addf(line, "there is no %s %q%s", kind, name, Suggest(name, known))
	}
}

func (v validator) checkFault(f Fault) {
	verb, target := f.Action()
	v.checkMember(f.of("node"), "node", f.Node)
	forms := map[string][]string{
		"stop":    append(slices.Clone(Components), "sidecar/"),
		"restart": Components,
		"kill":    append(slices.Clone(Components), "node", "node/"),
		"pause":   {"node", "node/", "sidecar/"},
		"reboot":  {"node", "node/"},
	}[verb]
	traffic := f.Traffic()
	if traffic != nil {
		forms = []string{"sidecar/", "node/", "apiserver"}
	}
	if forms != nil {
		v.checkTarget(f.of(verb), verb, target, forms...)
	}
	line := f.of(verb)
	switch {
	case f.For > 0 && (verb == "restart" || verb == "reboot" || slices.Contains(Components, f.Kill)):
		v.addf(f.of("for"), "%s %s ends by itself and takes no `for`; use stop to keep a component down", verb, target)
	case f.Kubelet != nil && f.Kubelet.Config.node == nil && len(f.Kubelet.Flags) == 0:
		v.addf(line, "kubelet needs config or flags")
	case (f.Write != nil || f.Remove != "" || f.Fill != nil) && !path.IsAbs(target) && !strings.HasPrefix(target, "(("):
		v.addf(line, "%q must be an absolute path on the node", target)
	case traffic != nil && (f.Lose != nil) != (traffic.Percent != 0), f.Lose != nil && (traffic.Percent < 0 || traffic.Percent > 100):
		v.addf(line, "lose, and no other fault, takes a percent above 0 and up to 100")
	case traffic != nil && (f.Limit != nil) != (traffic.Rate != ""), f.Limit != nil && !bitRate.MatchString(traffic.Rate):
		v.addf(line, "limit, and no other fault, takes a rate such as 500kbit or 10mbit")
	case f.Fill != nil && f.Fill.Bytes() == 0:
		v.addf(line, "%q is not a size from 4Ki to 1Gi; write it like 16Mi", f.Fill.Size)
	}
}

// Bytes is the size of the filesystem, or 0 if that is not valid.
func (f Fill) Bytes() int64 {
	if f.Size == "" {
		return 16 << 20
	}
	size, err := resource.ParseQuantity(f.Size)
	if err != nil || size.Value() < 4<<10 || size.Value() > 1<<30 {
		return 0
	}
	return size.Value()
}
