package scenario

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

func (v validator) checkSignatures() {
	for _, o := range slices.Concat(v.Given, v.Bug, v.Fixed, v.Case.Control) {
		v.checkObservation(o, v.written)
	}
	for i, signature := range [][]Observation{v.Bug, v.Fixed, v.Case.Control} {
		if len(signature) > 0 && !slices.ContainsFunc(signature, Observation.witnesses) {
			v.addf(signature[0].Line, "%s has only absences, which a dead cluster would satisfy too; add a line that shows something did happen",
				[]string{"bug", "fixed", "control"}[i])
		}
	}
}

// witnesses says whether the line can hold only if something was seen.
func (o Observation) witnesses() bool {
	return !o.Absent && !slices.ContainsFunc(o.AnyOf, func(option Observation) bool { return !option.witnesses() })
}

// checkObservation checks a line that may refer to the given steps.
func (v validator) checkObservation(o Observation, steps []Step) {
	v.checkModifiers(o)
	for _, name := range []string{o.Since, o.StepName()} {
		if name != "" && !slices.Contains(stepNames(steps), name) {
			v.addf(o.Line, "no step before this is named %q%s", name, Suggest(name, stepNames(steps)))
		}
	}
	for _, option := range o.AnyOf {
		v.checkObservation(option, steps)
	}
	switch {
	case o.Event != nil:
		if v.checkPattern(o.of("event.message"), o.Event.Message); o.Event.Object != "" {
			v.checkRef(o.of("event.object"), o.Event.Object, false)
		}
	case o.Pod != nil:
		if (o.Pod.Name == "") == (o.Pod.Selector == "") {
			v.addf(o.Line, "pod needs either name or selector")
		}
		v.checkGlob(o.Line, o.Pod.Name)
		v.checkSelector(o.Line, o.Pod.Selector)
	case o.Object != nil:
		v.checkRef(o.of("object.ref"), o.Object.Ref, false)
		v.checkSelector(o.Line, o.Object.Selector)
		if o.Object.CEL == "" {
			break
		}
		if condition, err := compileOnce(withPlaceholders(o.Object.CEL), o.Ever); err != nil {
			v.addf(o.of("object.cel"), "cel is not a valid condition over self (and oldSelf, with `ever`): %v", err)
		} else {
			v.checkFields(o.of("object.cel"), ParseRef(o.Object.Ref), condition.tree)
		}
	case o.Journal != nil:
		v.checkPattern(o.of("journal.message"), o.Journal.Message)
		v.checkMember(o.Line, "node", o.Journal.Node)
		v.checkMember(o.Line, "sidecar", o.Journal.Sidecar)
		if slices.ContainsFunc(v.Sidecars, func(s Sidecar) bool { return s.Name == o.Journal.Sidecar && (s.Host == "" || o.Journal.Node != "") }) {
			v.addf(o.Line, "journal takes either a node or a `host` side container; use log for other side containers")
		}
	case o.Log != nil:
		if (o.Log.Pod == "") == (o.Log.Sidecar == "") {
			v.addf(o.Line, "log needs either pod or sidecar")
		}
		v.checkPattern(o.of("log.message"), o.Log.Message)
		v.checkGlob(o.Line, o.Log.Pod)
		v.checkMember(o.Line, "sidecar", o.Log.Sidecar)
	case o.Step != nil:
		v.checkPattern(o.of("step.output"), o.Step.Output)
	}
}

// StepName is the step that a step line is about.
func (o Observation) StepName() string {
	if o.Step == nil {
		return ""
	}
	return o.Step.Name
}

func (v validator) checkModifiers(o Observation) {
	state := o.Pod != nil || o.Object != nil
	switch {
	case o.Absent && o.For == 0:
		v.addf(o.of("absent"), "absent needs `for`, to say how long the silence must last")
	case o.Count < 0:
		v.addf(o.of("count"), "count must be at least 1")
	case len(o.AnyOf) > 0 && (o.Ever || o.Count > 0 || o.Since != ""):
		v.addf(o.Line, "ever, count and since do not go beside anyOf; put them on its items")
	case len(o.AnyOf) > 0 && o.For > 0 && LongestFor(o.AnyOf) > 0:
		v.addf(o.Line, "`for` goes beside anyOf or on its items, not both")
	case state && o.Since != "" && !o.Ever:
		v.addf(o.of("since"), "a pod or object line is about now, so since needs `ever: true`")
	}
}

// withPlaceholders lets text be checked before the run has given its variables values.
func withPlaceholders(text string) string {
	return eachVariable(text, func(string, string) string { return "0" })
}

func (v validator) checkPattern(line int, pattern string) {
	if _, err := CompilePattern(withPlaceholders(pattern)); err != nil {
		v.addf(line, `%v; put \ before any of ( ) [ ] * + ? that is meant literally`, err)
	}
}

func (v validator) checkSelector(line int, selector string) {
	if _, err := labels.Parse(withPlaceholders(selector)); err != nil {
		v.addf(line, "%q is not a label selector; write it like app=web", selector)
	}
}
