package check

import (
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkHelm(s scenario.Step, earlier []scenario.Step) {
	h, line := s.Helm, s.LineOf("helm")
	if name := h.ReleaseName(); !scenario.HasVariable(name) {
		v.checkName(s.LineOf("helm.release"), name)
	}
	if !scenario.IsOwnNamespace(h.Namespace) {
		v.checkNamespaceName(s.LineOf("helm.namespace"), h.Namespace)
	}
	for _, image := range slices.Sorted(maps.Values(h.Images)) {
		if !scenario.HasVariable(image) {
			v.checkImage(s.LineOf("helm.images"), image)
		}
	}
	deploys, rollsBack := h.Chart != "", s.Keys["helm.rollback"] != 0
	switch {
	case deploys && rollsBack, h.Uninstall && (deploys || rollsBack || h.Test):
		v.Addf(line, "helm takes one of chart, rollback and uninstall, and cannot test after uninstall; use two steps")
	case rollsBack && h.Rollback < 1:
		v.Addf(s.LineOf("helm.rollback"), "rollback takes a revision, and the first is 1")
	case !deploys && !rollsBack && !h.Uninstall && !h.Test:
		v.Addf(line, "helm needs one of chart, rollback, uninstall and test")
	case !deploys:
		v.checkInstalled(s, earlier)
	}
}

// checkInstalled is for a step with no chart.
func (v validator) checkInstalled(s scenario.Step, earlier []scenario.Step) {
	for _, key := range []string{"values", "valuesFiles", "images", "keepGoing", "dryRun"} {
		if line := s.Keys["helm."+key]; line != 0 {
			v.Addf(line, "%s goes with a chart; remove it", key)
		}
	}
	if h := s.Helm; h.Wait && h.Rollback == 0 && !h.Uninstall {
		v.Addf(s.LineOf("helm.wait"), "a test waits only for itself; move wait to the step that has the chart")
	}
	var names []string
	for _, step := range earlier {
		if h := step.Helm; h != nil && h.Chart != "" && !h.DryRun {
			if h.SameRelease(*s.Helm) || scenario.HasVariable(h.Release+s.Helm.Release) {
				return
			}
			names = append(names, h.ReleaseName())
		}
	}
	name := s.Helm.ReleaseName()
	advice := scenario.Suggest(name, names)
	if slices.Contains(names, name) {
		advice = " in this namespace; give both steps the same"
	}
	v.Addf(s.LineOf("helm"), "no earlier step installs a release %q%s", name, advice)
}
