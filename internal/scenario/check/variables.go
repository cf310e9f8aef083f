package check

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// checkVariables looks at what is left once the case's variables are in: those must come from the run.
func (v validator) checkVariables() {
	known := append(slices.Sorted(maps.Keys(v.Values())), "namespace", "kubernetes", "node")
	for _, node := range v.Cluster.NodeNames() {
		known = append(known, v.addressVariables("node."+node)...)
	}
	v.checkKnown(v.Problems, scenario.Child(v.root, "sidecars"), known)
	v.checkKnown(v.Problems, scenario.Child(v.root, "cluster"), nil)
	for _, sidecar := range v.sidecarNames() {
		known = append(known, v.addressVariables("sidecar."+sidecar)...)
	}
	known = v.checkStepVariables(v.written, v.Steps, scenario.Child(v.root, "steps"), known)
	for _, key := range []string{"given", "bug", "fixed"} {
		v.checkKnown(v.Problems, scenario.Child(v.root, key), known)
	}
	for _, written := range scenario.Child(v.root, "cases").Content {
		if written.Line == v.Case.Line {
			v.checkKnown(v.Problems, scenario.Child(written, "control"), known)
		}
	}
}

func (v validator) addressVariables(machine string) []string {
	if v.Cluster.Family().HasIPv6() {
		return []string{machine + ".ip", machine + ".ipv6"}
	}
	return []string{machine + ".ip"}
}

// checkStepVariables goes through a list of steps as it was written and as it is taken. It adds those that they save to
// known.
func (v validator) checkStepVariables(written, taken []scenario.Step, list *yaml.Node, known []string) []string {
	for i, step := range written {
		if !v.Takes(step) {
			continue
		}
		loaded := taken[0]
		taken = taken[1:]
		if step.Repeat != nil {
			body := scenario.Child(list.Content[i], "repeat")
			inside := v.checkStepVariables(step.Repeat.Steps, loaded.Repeat.Steps, scenario.Child(body, "steps"),
				append(slices.Clone(known), scenario.RoundVariable))
			v.checkKnown(v.Problems, scenario.Child(body, "until"), inside)
			known = slices.Delete(inside, len(known), len(known)+1)
			continue
		}
		v.checkKnown(v.Problems, list.Content[i], known)
		for _, manifest := range loaded.Manifests {
			if !manifest.Body.Verbatim {
				v.checkKnown(v.In(manifest.File), manifest.Body.Node(), known)
			}
		}
		if slices.Contains(known, step.SaveAs) {
			v.Addf(step.LineOf("saveAs"), "((%s)) already has a value; save this under another name", step.SaveAs)
		} else if step.SaveAs != "" {
			known = append(known, step.SaveAs)
		}
	}
	return known
}

func (v validator) checkKnown(p Problems, node *yaml.Node, known []string) {
	scenario.EachValue(node, func(node *yaml.Node) {
		for _, name := range scenario.VariablesIn(node.Value) {
			switch _, nested := v.Values()[name]; {
			case nested:
				p.Addf(node.Line,
					"((%s)) comes from the value of another variable, and is not filled in there; write its value out",
					name)
			case strings.HasSuffix(name, ".ipv6") && !v.Cluster.Family().HasIPv6():
				p.Addf(node.Line, "((%s)) has no value in a cluster without IPv6; add `cluster: {ipFamily: dual}`",
					name)
			case !slices.Contains(known, name) && p.File != v.File:
				p.Addf(node.Line, "((%s)) has no value here%s (if it is not meant as a variable, write (( %[1]s )), "+
					"or give the step `verbatim: true`)",
					name, scenario.Suggest(name, known))
			case !slices.Contains(known, name):
				p.Addf(node.Line, "((%s)) has no value here%s", name, scenario.Suggest(name, known))
			}
		}
	})
}
