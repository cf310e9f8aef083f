package scenario

import (
	"maps"
	"net/netip"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/release"
)

// validator checks what the shape of the file cannot say, for one case.
type validator struct {
	problems
	*Scenario
	// written includes the steps that this case does not take.
	written []Step
	root    *yaml.Node
}

var (
	label      = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$`)
	exportPath = regexp.MustCompile(`^/exports/[\w./-]+$`)
)

func (v validator) validate() {
	v.checkName(v.of("name"), v.Name)
	if v.Requires.Kubernetes != "" {
		if _, err := (release.Version{}).Satisfies(v.Requires.Kubernetes); err != nil {
			v.addf(v.Requires.Line, "%v", err)
		}
	}
	if v.Attempts < 0 || v.Attempts > 1000 {
		v.addf(v.of("attempts"), "attempts must be from 1 to 1000")
	}
	if v.Deadline() <= v.longestFor() {
		v.addf(v.of("timeout"), "timeout %s leaves no room for a `for` of %s; raise it, or remove it", v.Timeout, v.longestFor())
	}
	for _, image := range v.Images {
		v.checkImage(v.of("images"), image)
	}
	v.checkIdentification()
	v.checkCases()
	v.checkNodes()
	v.checkFlags()
	v.checkUpgradeFrom()
	v.checkSidecars()
	v.checkSteps()
	v.checkNamespaces()
	v.checkManifests()
	v.checkSignatures()
	v.checkVariables()
	v.checkIsolation()
}

// ValidName says whether a scenario, case or side container can have that name.
func ValidName(name string) bool { return label.MatchString(name) }

func (v validator) checkName(line int, name string) {
	if !ValidName(name) {
		v.addf(line, "%q is not a name; use up to 50 lower-case letters, digits and dashes", name)
	}
}

func (v validator) checkImage(line int, image string) {
	if _, err := reference.ParseNormalizedNamed(image); err != nil || strings.Contains(image, "@") {
		v.addf(line, "%q is not an image name; write it like redis:7, without a digest", image)
	}
}

func (v validator) checkVersion(line int, text string) {
	if _, err := release.ParseVersion(text); text != "" && err != nil {
		v.addf(line, "%v", err)
	}
}

func (v validator) checkCases() {
	c := v.Case
	if len(v.Cases) == 0 {
		return
	}
	v.checkVersion(c.of("kubernetes"), c.Kubernetes)
	if c.Name != "" {
		v.checkName(c.of("name"), c.Name)
	}
	switch {
	case c.Expect == "":
		v.addf(c.Line, "the case needs `expect: bug`, `expect: fixed` or `control`")
	case c.IsControl() != (c.Expect == "healthy"):
		v.addf(c.of("expect"), "a case expects healthy if, and only if, it has `control` observations")
	case c.Name == "" && len(c.Vars) > 0:
		v.addf(c.Line, "a case with vars needs a name")
	}
	same := func(other Case) bool {
		return other.Name == c.Name && other.Kubernetes == c.Kubernetes && other.IsControl() == c.IsControl()
	}
	if first := slices.IndexFunc(v.Cases, same); slices.ContainsFunc(v.Cases[first+1:], same) {
		v.addf(c.Line, "two cases have the name %q and the same release; give each a name of its own", c.Name)
	}
}

func (v validator) checkNodes() {
	for i, node := range v.Cluster.Nodes {
		if (i == 0) != (node.Role == "control-plane") {
			v.addf(node.Line, "the first node, and no other, must be the control-plane")
		}
		if v.checkVersion(node.of("kubernetes"), node.Kubernetes); i == 0 && node.Kubernetes != "" {
			v.addf(node.of("kubernetes"), "the control plane runs the case's release; set kubernetes on the case or on a worker")
		}
	}
	if len(v.Cluster.Nodes) > 16 {
		v.addf(v.Cluster.of("nodes"), "there are more than the limit of 16 nodes")
	}
}

func (v validator) sidecarNames() []string {
	var names []string
	for _, sidecar := range v.Sidecars {
		names = append(names, sidecar.Name)
	}
	return names
}

func (v validator) checkSidecars() {
	for i, sidecar := range v.Sidecars {
		v.checkName(sidecar.Line, sidecar.Name)
		if slices.Contains(v.sidecarNames()[:i], sidecar.Name) {
			v.addf(sidecar.Line, "two side containers are named %q; rename one", sidecar.Name)
		}
		if sidecar.Port < 0 || sidecar.Port > 65535 {
			v.addf(sidecar.of("port"), "port must be from 1 to 65535")
		}
		kinds := slices.DeleteFunc([]bool{sidecar.NFS != nil, sidecar.Host != "", sidecar.Image != ""}, func(set bool) bool { return !set })
		switch {
		case len(kinds) != 1:
			v.addf(sidecar.Line, "a side container needs exactly one of nfs, host and image")
		case sidecar.Image != "":
			v.checkImage(sidecar.of("image"), sidecar.Image)
		case len(sidecar.Command) > 0:
			v.addf(sidecar.of("command"), "command goes only with image")
		case sidecar.NFS != nil:
			for _, export := range sidecar.NFS.Exports {
				v.checkExport(export)
			}
		}
	}
}

func (v validator) checkExport(export Export) {
	if !exportPath.MatchString(export.Path) || path.Clean(export.Path) != export.Path {
		v.addf(export.of("path"), "%q cannot be exported; use a plain folder name under /exports, like /exports/data", export.Path)
	}
	for _, client := range export.Clients {
		_, notAddress := netip.ParseAddr(client)
		if _, notRange := netip.ParsePrefix(client); notAddress != nil && notRange != nil && client != "*" && !variable.MatchString(client) {
			v.addf(export.of("clients"), "%q is not a client; write an address, a range or ((node.NAME.ip))", client)
		}
	}
	for name := range export.Files {
		if !filepath.IsLocal(name) {
			v.addf(export.of("files"), "%q is outside the export; use a relative name", name)
		}
	}
}

// checkVariables looks at what is left once the case's variables are in: those must come from the run.
func (v validator) checkVariables() {
	known := append(slices.Sorted(maps.Keys(v.vars)), "namespace", "kubernetes", "node")
	for _, node := range v.Cluster.NodeNames() {
		known = append(known, "node."+node+".ip")
	}
	v.checkKnown(v.problems, Child(v.root, "sidecars"), known)
	v.checkKnown(v.problems, Child(v.root, "cluster"), nil)
	for _, sidecar := range v.sidecarNames() {
		known = append(known, "sidecar."+sidecar+".ip")
	}
	known = v.checkStepVariables(v.written, v.Steps, Child(v.root, "steps"), known)
	for _, key := range []string{"given", "bug", "fixed"} {
		v.checkKnown(v.problems, Child(v.root, key), known)
	}
	for _, written := range Child(v.root, "cases").Content {
		if written.Line == v.Case.Line {
			v.checkKnown(v.problems, Child(written, "control"), known)
		}
	}
}

// checkStepVariables goes through a list of steps as it was written and as it is taken. It adds those that they save to known.
func (v validator) checkStepVariables(written, taken []Step, list *yaml.Node, known []string) []string {
	for i, step := range written {
		if !v.takes(step) {
			continue
		}
		loaded := taken[0]
		taken = taken[1:]
		if step.Repeat != nil {
			body := Child(list.Content[i], "repeat")
			inside := v.checkStepVariables(step.Repeat.Steps, loaded.Repeat.Steps, Child(body, "steps"), append(slices.Clone(known), RoundVariable))
			v.checkKnown(v.problems, Child(body, "until"), inside)
			known = slices.Delete(inside, len(known), len(known)+1)
			continue
		}
		v.checkKnown(v.problems, list.Content[i], known)
		for _, manifest := range loaded.Manifests {
			if !manifest.Body.verbatim {
				v.checkKnown(problems{file: manifest.File, list: v.list}, manifest.Body.node, known)
			}
		}
		if slices.Contains(known, step.SaveAs) {
			v.addf(step.of("saveAs"), "((%s)) already has a value; save this under another name", step.SaveAs)
		} else if step.SaveAs != "" {
			known = append(known, step.SaveAs)
		}
	}
	return known
}

func (v validator) checkKnown(p problems, node *yaml.Node, known []string) {
	eachValue(node, func(node *yaml.Node) {
		for _, name := range variablesIn(node.Value) {
			if _, nested := v.vars[name]; nested {
				p.addf(node.Line, "((%s)) comes from the value of another variable, and is not filled in there; write its value out", name)
			} else if !slices.Contains(known, name) && p.file != v.file {
				p.addf(node.Line, "((%s)) has no value here%s (if it is not meant as a variable, write (( %[1]s )), or give the step `verbatim: true`)",
					name, Suggest(name, known))
			} else if !slices.Contains(known, name) {
				p.addf(node.Line, "((%s)) has no value here%s", name, Suggest(name, known))
			}
		}
	})
}
