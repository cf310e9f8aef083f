// Package check refuses what the shape of a scenario cannot: above all, a line that could never match, and so would
// pass for an absence. Each message names the file, the line and the fix.
package check

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// validator checks what the shape of the file cannot say, for one case.
type validator struct {
	Problems
	*scenario.Scenario
	// written includes the steps that this case does not take.
	written []scenario.Step
	root    *yaml.Node
}

// Case checks one case of a scenario. written has the steps of all cases, and root the file's mapping.
func Case(p Problems, s *scenario.Scenario, written []scenario.Step, root *yaml.Node) {
	v := validator{Problems: p, Scenario: s, written: written, root: root}
	v.checkName(v.LineOf("name"), v.Name)
	v.checkRange(v.Requires.Line, v.Requires.Kubernetes)
	if v.Attempts < 0 || v.Attempts > 1000 {
		v.Addf(v.LineOf("attempts"), "attempts must be from 1 to 1000")
	}
	if longest := scenario.LongestFor(v.Signatures()); v.Deadline() <= longest {
		v.Addf(v.LineOf("timeout"), "timeout %s leaves no room for a `for` of %s; raise it, or remove it", v.Timeout,
			longest)
	}
	for _, image := range v.Images {
		v.checkImage(v.LineOf("images"), image)
	}
	v.checkIdentification()
	v.checkCases()
	v.checkNodes()
	v.checkRuntimes()
	v.checkAddons()
	v.checkBalanced()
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

func (v validator) checkName(line int, name string) {
	if !scenario.ValidName(name) {
		v.Addf(line, "%q is not a name; use up to 50 lower-case letters, digits and dashes", name)
	}
}

func (v validator) checkImage(line int, image string) {
	_, err := imageref.Parse(image)
	v.add(line, err)
}

func (v validator) checkVersion(line int, text string) {
	if _, err := release.ParseVersion(text); text != "" {
		v.add(line, err)
	}
}

func (v validator) checkRange(line int, text string) {
	if _, err := (release.Version{}).Satisfies(text); text != "" {
		v.add(line, err)
	}
}

func (v validator) checkCases() {
	c := v.Case
	if len(v.Cases) == 0 {
		return
	}
	v.checkVersion(c.LineOf("kubernetes"), c.Kubernetes)
	if c.Name != "" {
		v.checkName(c.LineOf("name"), c.Name)
	}
	switch {
	case c.Expect == "":
		v.Addf(c.Line, "the case needs `expect: bug`, `expect: fixed` or `control`")
	case c.IsControl() != (c.Expect == "healthy"):
		v.Addf(c.LineOf("expect"), "a case expects healthy if, and only if, it has `control` observations")
	case c.Name == "" && len(c.Vars) > 0:
		v.Addf(c.Line, "a case with vars needs a name")
	case c.Runtime != "" && len(v.Cluster.Nodes) > 0 &&
		!slices.ContainsFunc(v.Cluster.Nodes, func(node scenario.Node) bool { return node.Runtime == "" }):
		v.Addf(c.LineOf("runtime"), "each node names its own runtime, so this changes nothing; remove one of them")
	}
	same := func(other scenario.Case) bool {
		return other.Name == c.Name && other.Kubernetes == c.Kubernetes && other.Runtime == c.Runtime &&
			other.IsControl() == c.IsControl()
	}
	if first := slices.IndexFunc(v.Cases, same); slices.ContainsFunc(v.Cases[first+1:], same) {
		v.Addf(c.Line, "two cases have the name %q and the same release; give each a name of its own", c.Name)
	}
}

func (v validator) checkIdentification() {
	for _, phrase := range v.Phrases {
		v.checkPattern(phrase.LineOf("message"), phrase.Message)
		v.checkPattern(phrase.LineOf("with"), phrase.With)
		for _, topic := range phrase.About {
			v.checkPattern(phrase.LineOf("about"), topic)
		}
		if phrase.IsDescription() && (phrase.Hint == "" || phrase.With != "" || phrase.From != "") {
			v.Addf(phrase.Line, "a phrase with about is a person's description; give it a hint, and no with or from")
		}
		if phrase.Generic && phrase.Hint == "" {
			v.Addf(phrase.Line, "a generic phrase needs a hint that says what would tell this bug from others")
		}
	}
	id := v.Identify
	if id.Line != 0 && v.HasPhrases() && len(v.Phrases) == 0 {
		v.Addf(v.LineOf("identify"), "identify is weighed only once a phrase has matched; add a phrase, or remove it")
	}
	v.checkRange(id.LineOf("releases"), id.Releases)
	for _, fact := range slices.Concat(id.Needs, id.Against) {
		v.checkPattern(fact.LineOf("match"), fact.Match)
		if pattern, err := scenario.CompilePattern(fact.Match); err == nil && pattern.MatchString("") {
			v.Addf(fact.LineOf("match"), "%q matches any text; remove the stray | or make a part of it required",
				fact.Match)
		}
	}
}
