package scenario

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Shape is an object as far as a name or a selector can ask about it. A * stands for what only a run fills in.
type Shape struct {
	Ref Ref
	// Namespace is empty for the run's own.
	Namespace string
	// Labels are its own, and Template has those that it gives to the pods or Jobs that it makes.
	Labels, Template map[string]string
}

// Makings is what a scenario can bring about, in any of its cases. A subject that is not among it is a slip of the pen.
type Makings struct {
	Shapes []Shape
	// Words are those of the commands and patches, which can make or label what they name.
	Words map[string]bool
	// Anything is set if it runs a program that may write to the API, such as an operator.
	Anything bool
	// scripts has the commands, and the files that faults write.
	scripts string
}

// Says says whether a command of the scenario has a word, as one that writes to the journal under that tag would.
func (m Makings) Says(word string) bool { return strings.Contains(m.scripts, word) }

var nameLike = regexp.MustCompile(`[\w.*-]+`)

// Makings reads the steps of all cases.
func (s *Scenario) Makings() Makings {
	made := Makings{Words: map[string]bool{}}
	for _, variant := range append([]*Scenario{s}, s.variants...) {
		made.Anything = made.Anything ||
			slices.ContainsFunc(variant.Sidecars, func(side Sidecar) bool { return side.APIAccess })
		for _, step := range variant.AllSteps() {
			made.Anything = made.Anything || step.makesAnything()
			if step.Exec != nil {
				made.scripts += oneLine(step.Exec.Command...) + "\n"
			} else if step.Fault != nil && step.Fault.Write != nil {
				made.scripts += step.Fault.Write.Path + step.Fault.Write.Content + "\n"
			}
			for _, text := range step.texts() {
				for _, word := range nameLike.FindAllString(withGlobs(text), -1) {
					made.Words[word] = true
				}
			}
			for _, m := range step.Manifests {
				made.Shapes = append(made.Shapes, m.shape())
			}
		}
	}
	return made
}

func withGlobs(text string) string { return withEach(text, "*") }

func (m Manifest) shape() Shape {
	labelsOf := func(holders ...*yaml.Node) map[string]string {
		labels := map[string]string{}
		for _, holder := range holders {
			for pair := range slices.Chunk(Child(Child(holder, "metadata"), "labels").Content, 2) {
				labels[pair[0].Value] = withGlobs(pair[1].Value)
			}
		}
		return labels
	}
	spec := Child(m.Body.node, "spec")
	job := Child(spec, "jobTemplate")
	ref := m.Ref()
	ref.Name = withGlobs(cmp.Or(m.Name, Child(Child(m.Body.node, "metadata"), "generateName").Value+"*"))
	return Shape{
		Ref: ref, Namespace: withGlobs(m.Home), Labels: labelsOf(m.Body.node),
		Template: labelsOf(Child(spec, "template"), job, Child(Child(job, "spec"), "template")),
	}
}

// makesAnything says whether a step can lead to objects that neither its manifests nor its words show.
func (s Step) makesAnything() bool {
	empowering := []string{"RoleBinding", "ClusterRoleBinding", "MutatingWebhookConfiguration"}
	if slices.ContainsFunc(s.Manifests, func(m Manifest) bool { return slices.Contains(empowering, m.Kind) }) {
		return true
	}
	if k := s.Kubectl; k != nil && s.scope().opaque {
		binds := slices.Contains(k.words(), "rolebinding") || slices.Contains(k.words(), "clusterrolebinding")
		return binds || k.Verb() == "debug" || k.Has("--raw") || k.namesFiles() && len(s.Manifests) == 0
	}
	return s.scope().opaque
}

// texts has what a step sends that is no manifest.
func (s Step) texts() []string {
	switch {
	case s.Kubectl != nil && slices.Contains(writingVerbs, s.Kubectl.Verb()):
		return s.Kubectl
	case s.Patch != nil:
		_, body, _ := s.Patch.Body() // checked on loading
		return []string{string(body)}
	}
	return nil
}

// Acts says whether a step can change anything, as opposed to looking or waiting. The steps of a repeat speak for
// themselves.
func (s Step) Acts() bool {
	if k := s.Kubectl; k != nil {
		return !slices.Contains(readingVerbs, k.Verb()) &&
			!slices.Equal(k.words()[:min(2, len(k.words()))], []string{"rollout", "status"})
	}
	return s.Wait == nil && s.Sleep == 0 && s.Settle == 0 && s.Get == nil && s.Repeat == nil && s.Traffic == nil
}

// Obstructs says whether something may be unable to happen for as long as the fault is on, however well it is made.
// That is not so of a setting, of a fault that only slows things, or of one that hits a set number of requests.
func (f Fault) Obstructs() bool {
	switch {
	case f.API != nil:
		return f.API.Times == 0 && !f.API.Crash && f.API.Latency == 0
	case f.CSI != nil:
		return f.CSI.Times == 0
	case f.IO != nil:
		return f.IO.Error != ""
	case f.Lose != nil:
		return f.Lose.Percent == 100
	}
	return f.Kubelet == nil && f.Write == nil && f.Remove == "" && f.Delay == nil && f.Limit == nil &&
		f.Stress == nil && f.Drain == ""
}
