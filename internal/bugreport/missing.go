package bugreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Missing says what a draft lacks as long as no run has shown its bug.
func (r *Recipe) Missing() (missing []string) {
	if !r.finding.guessed {
		return nil
	}
	switch {
	case r.Quoted():
	case r.panicLine() > 0:
		const text = "line %d tells of a panic, and quotes none; write its log line under `bug`, and add `breaks`"
		missing = append(missing, fmt.Sprintf(text, r.panicLine()))
	default:
		missing = append(missing, "the report quotes no error; write what it describes under `bug`")
	}
	missing = append(missing, "no release can give `fixed` until you write there what a sound one does")
	if len(r.Releases) == 0 {
		missing = append(missing, "the report names no release that has the bug; add one under `cases`")
	}
	return missing
}

// listUnservedKinds lists the manifests that a fresh cluster would refuse for their kind alone.
func (r *Report) listUnservedKinds(all []scenario.Manifest) {
	configured := slices.ContainsFunc(r.Cluster.Flags.APIServer, func(flag string) bool {
		return strings.HasPrefix(flag, "--runtime-config=")
	})
	for _, m := range all {
		group, version, _ := strings.Cut(m.APIVersion, "/")
		defines := func(d scenario.Manifest) bool {
			return d.Kind == "CustomResourceDefinition" && strings.HasSuffix(d.Name, "."+group)
		}
		switch {
		case slices.ContainsFunc(all, defines):
		case strings.Contains(group, ".") && !slices.Contains(dottedGroups, strings.TrimSuffix(group, ".k8s.io")):
			text := fmt.Sprintf("the CRD of the %s, and its controller, which the report does not have", m.Kind)
			r.LeftOut = append(r.LeftOut, Note{m.Line, text})
		case strings.Contains(version, "alpha") && !configured:
			text := fmt.Sprintf("what turns on %s; put its --runtime-config and its feature gate under cluster",
				m.APIVersion)
			r.LeftOut = append(r.LeftOut, Note{m.Line, text})
		}
	}
}

// dottedGroups are those of Kubernetes' own that end in .k8s.io. Add-ons have such names too.
var dottedGroups = strings.Fields(`admissionregistration apiextensions apiregistration authentication authorization
	certificates coordination discovery events flowcontrol.apiserver internal.apiserver networking node
	rbac.authorization resource scheduling storage storagemigration`)
