package check

import (
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// checkRef insists on a kind that exists, since nothing is ever recorded about one that does not.
func (v validator) checkRef(line int, text string, named bool) {
	ref := scenario.ParseRef(text)
	known := scenario.BuiltInKinds()
	var groups []string
	for _, m := range v.Manifests() {
		known = append(known, strings.ToLower(m.Kind))
		if group := scenario.GroupOf(m.APIVersion); ref.Means(m.APIVersion, m.Kind) && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	switch {
	case !slices.ContainsFunc(known, ref.IsKind) && !custom(ref):
		v.Addf(line, "%q is not a known kind (write KIND/NAME, or KIND.GROUP/NAME for a custom one)%s",
			ref.Kind, scenario.Suggest(ref.Kind, known))
	case named && (ref.Name == "" || strings.Contains(ref.Name, "*")):
		v.Addf(line, "%q must name one object, like %s/web, or have a selector", text, ref.Kind)
	case strings.HasSuffix(text, "/"):
		v.Addf(line, "%q has an empty name; write %s for any, or add the name", text, ref.KindName())
	case !ref.BuiltIn() && len(groups) > 1 && !slices.Contains(groups, ref.Group):
		v.Addf(line, "both %s and %s have a kind %s; write it with its group, like %[3]s.%[1]s",
			groups[0], groups[1], ref.Kind)
	}
}

// custom says whether the group can be that of a custom resource, which has a dot.
func custom(r scenario.Ref) bool { return strings.Contains(r.Group, ".") }

// checkTarget checks a word against the allowed forms; one that ends in a slash takes a name.
func (v validator) checkTarget(line int, verb, target string, forms ...string) {
	kind, name, named := strings.Cut(target, "/")
	switch {
	case named && name != "" && slices.Contains(forms, kind+"/"):
		v.checkMember(line, kind, name)
	case named || !slices.Contains(forms, kind):
		spelled := strings.Fields(strings.ReplaceAll(strings.Join(forms, " "), "/", "/NAME"))
		v.Addf(line, "%s cannot take %q%s", verb, target, scenario.Suggest(target, spelled))
	}
}

func (v validator) checkMember(line int, kind, name string) {
	known, checked := map[string][]string{"node": v.Cluster.NodeNames(), "sidecar": v.sidecarNames()}[kind]
	if checked && name != "" && !slices.Contains(known, name) && !scenario.HasVariable(name) {
		v.Addf(line, "there is no %s %q%s", kind, name, scenario.Suggest(name, known))
	}
}

// checkPods checks the ways in which key names pods.
func (v validator) checkPods(line int, key string, pods scenario.Subject) {
	switch named := pods.Ref.Name != "" || pods.Owner.Kind != ""; {
	case named == (pods.Selector != ""):
		v.Addf(line, "%s needs either a name, such as web-* or deployment/web, or a selector", key)
	case strings.Contains(pods.Owner.Name, "*"):
		v.Addf(line, "%s/%s must name one object", pods.Owner.Kind, pods.Owner.Name)
	}
}

// checkStepName checks the name of a step that must be among the earlier ones, if one is given.
func (v validator) checkStepName(line int, name string, earlier []scenario.Step) {
	if names := scenario.StepNames(earlier); name != "" && !slices.Contains(names, name) {
		v.Addf(line, "no step before this is named %q%s", name, scenario.Suggest(name, names))
	}
}
