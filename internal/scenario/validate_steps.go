package scenario

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var variableName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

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
	for _, step := range withInner(v.written) {
		for name := range step.When {
			if _, ok := v.vars[name]; !ok {
				v.addf(step.of("when"), "%q is not in vars%s", name, Suggest(name, slices.Sorted(maps.Keys(v.vars))))
			}
		}
	}
	all := v.AllSteps()
	if marked := slices.DeleteFunc(slices.Clone(v.Steps), func(s Step) bool { return !s.Trigger }); len(marked) > 1 {
		v.addf(marked[1].of("trigger"), "only one step can be the trigger; line %d is too", marked[0].Line)
	}
	for i, step := range all {
		if slices.Contains(stepNames(all[:i]), step.Name) {
			v.addf(step.of("name"), "two steps are named %q; rename one", step.Name)
		}
		switch {
		case step.Background && !stepKinds[step.Action()].backgrounds:
			v.addf(step.of("background"), "only exec and kubectl can run in the background; remove this key")
		case step.Background && step.SaveAs != "":
			v.addf(step.of("saveAs"), "the next step would start before this one has its output; remove saveAs or background")
		}
		if step.SaveAs != "" && !variableName.MatchString(step.SaveAs) {
			v.addf(step.of("saveAs"), "%q is not a variable name; use letters, digits and dashes", step.SaveAs)
		}
		for _, subject := range step.scope().objects {
			if err := subject.check(); err != nil {
				v.addf(step.Line, "%v", err)
			}
		}
		if check := stepKinds[step.Action()].check; check != nil {
			check(v, step, all[:i+1])
		}
	}
}

// checkRef insists on a kind that exists, since nothing is ever recorded about one that does not.
func (v validator) checkRef(line int, text string, named bool) {
	ref := ParseRef(text)
	var known []string
	for _, builtIn := range builtInKinds {
		known = append(known, builtIn.kind)
	}
	var groups []string
	for _, m := range v.Manifests() {
		known = append(known, strings.ToLower(m.Kind))
		if group := GroupOf(m.APIVersion); ref.Means(m.APIVersion, m.Kind) && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	switch {
	case !slices.ContainsFunc(known, ref.IsKind) && !ref.custom():
		v.addf(line, "%q is not a known kind (write KIND/NAME, or KIND.GROUP/NAME for a custom one)%s", ref.Kind, Suggest(ref.Kind, known))
	case named && (ref.Name == "" || strings.Contains(ref.Name, "*")):
		v.addf(line, "%q must name one object, like %s/web, or have a selector", text, ref.Kind)
	case strings.HasSuffix(text, "/"):
		v.addf(line, "%q has an empty name; write %s for any, or add the name", text, ref.KindName())
	case !ref.BuiltIn() && len(groups) > 1 && !slices.Contains(groups, ref.Group):
		v.addf(line, "both %s and %s have a kind %s; write it with its group, like %[3]s.%[1]s", groups[0], groups[1], ref.Kind)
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
	kind, line := faultKinds[verb], f.of(verb)
	v.checkMember(f.of("node"), "node", f.Node)
	if kind.forms != nil {
		v.checkTarget(line, verb, target, kind.forms...)
	} else if !path.IsAbs(target) && !strings.HasPrefix(target, "((") {
		v.addf(line, "%q must be an absolute path on the node", target)
	}
	if t := f.Traffic(); t != nil && t.From != "" {
		v.checkTarget(line, "from", t.From, append([]string{"node/"}, podForms...)...)
	}
	if f.Namespace != "" && !slices.ContainsFunc(f.targets(), func(target *string) bool { return IsPods(*target) }) {
		v.addf(f.of("namespace"), "namespace is for a fault on pods or Services; remove it")
	}
	if f.For > 0 && kind.momentary != nil && kind.momentary(target) {
		v.addf(f.of("for"), "%s %s ends by itself and takes no `for`; use stop to keep a component down", verb, target)
	}
	if kind.mistake != nil && kind.mistake(f) != "" {
		v.addf(line, "%s", kind.mistake(f))
	}
}
