package scenario

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

func (v validator) checkSignatures() {
	for _, o := range slices.Concat(v.Given, v.Bug, v.Fixed, v.Case.Control) {
		v.checkObservation(o, withInner(v.written))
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
	before, need := len(*v.list), o.Need()
	if v.checkNothingIsEmpty(o); len(*v.list) > before {
		return
	}
	v.checkModifiers(o)
	for _, name := range []string{o.Since, need.Step} {
		if name != "" && !slices.Contains(stepNames(steps), name) {
			v.addf(o.Line, "no step before this is named %q%s", name, Suggest(name, stepNames(steps)))
		}
	}
	for _, option := range o.AnyOf {
		v.checkObservation(option, steps)
	}
	v.checkPattern(o.patternLine(), need.Pattern)
	if err := need.check(); err != nil {
		v.addf(o.Line, "%v", err)
	}
	if check := observationKinds[o.Action()].check; check != nil {
		check(v, o)
	}
}

func (o Observation) patternLine() int {
	key := o.Action() + "."
	return cmp.Or(o.keys[key+"message"], o.keys[key+"body"], o.keys[key+"error"], o.of(key+"output"))
}

// checkNothingIsEmpty refuses a key that was written with an empty value. It would be read as if it were
// not there, and so match anything.
func (v validator) checkNothingIsEmpty(o Observation) {
	if o.keys["count"] != 0 && o.Count == 0 {
		v.addf(o.of("count"), "count must be at least 1; to say that there are none, write `absent: true` with a `for`")
	}
	check := func(holder reflect.Value, prefix string) {
		for _, f := range fieldsOf(holder.Type()) {
			line, value := o.keys[prefix+f.key], holder.FieldByIndex(f.Index)
			hasDefault := f.key == "namespace" || f.key == "since" // the run's own, and its start
			if line == 0 || hasDefault || value.Kind() != reflect.String || value.String() != "" {
				continue
			}
			fix := "give it a value, or remove the key"
			if f.Tag.Get("pattern") != "" {
				fix = "write '^$' for no text at all, or remove the key"
			}
			v.addf(line, "%s is empty, which would match anything; %s", f.key, fix)
		}
	}
	whole := reflect.ValueOf(o)
	check(whole, "")
	for _, f := range fieldsOf(whole.Type()) {
		if match := whole.FieldByIndex(f.Index); match.Kind() == reflect.Pointer && !match.IsNil() {
			check(match.Elem(), f.key+".")
		}
	}
}

func (v validator) checkObject(o Observation) {
	v.checkRef(o.of("object.ref"), o.Object.Ref, false)
	if o.Object.CEL == "" {
		return
	}
	condition, err := compileOnce(withPlaceholders(o.Object.CEL), objectCondition(o.Ever))
	if err != nil {
		v.addf(o.of("object.cel"), "cel is not a valid condition over self (and oldSelf, with `ever`): %v", err)
		return
	}
	v.checkFields(o.of("object.cel"), ParseRef(o.Object.Ref), condition.tree)
}

func (v validator) checkJournal(o Observation) {
	j := o.Journal
	v.checkMember(o.Line, "node", j.Node)
	v.checkMember(o.Line, "sidecar", j.Sidecar)
	if j.Sidecar != "" {
		noHost := func(s Sidecar) bool { return s.Name == j.Sidecar && s.Host == "" }
		if j.Node != "" || slices.ContainsFunc(v.Sidecars, noHost) {
			v.addf(o.Line, "journal takes either a node or a `host` side container; use log for other side containers")
		}
		return
	}
	if slices.ContainsFunc(v.written, Step.mayTagJournal) {
		return
	}
	if pod := staticPodOf(strings.TrimSuffix(j.Unit, ".service")); pod != "" {
		v.addf(o.of("journal.unit"), "%s runs as a pod and does not write to the journal; use `log: {pod: %s-*, namespace: kube-system, message: …}`",
			j.Unit, pod)
	} else if j.Unit == "runtime" {
		v.addf(o.of("journal.unit"), "no unit is named runtime; write containerd or crio")
	}
}

var journalWriter = regexp.MustCompile(`\b(logger|systemd-cat|systemd-run)\b`)

// mayTagJournal says whether the step can write to a journal under any name.
func (s Step) mayTagJournal() bool {
	return s.Exec != nil && slices.ContainsFunc(s.Exec.Command, journalWriter.MatchString)
}

func (v validator) checkLog(o Observation) {
	if (o.Log.Pod+o.Log.Selector == "") == (o.Log.Sidecar == "") {
		v.addf(o.Line, "log needs either pod or sidecar, or a selector")
	} else if o.Log.Sidecar == "" {
		v.checkPods(o.Line, "log", o.Need().Subject)
	}
	v.checkMember(o.Line, "sidecar", o.Log.Sidecar)
	if needsLineBreak(withPlaceholders(o.Log.Message)) {
		v.addf(o.patternLine(), "a log is matched one line at a time, and this message has a line break; give each line an observation of its own")
	}
}

func (v validator) checkStepMatch(o Observation) {
	v.checkPattern(o.of("step.warning"), o.Step.Warning)
	for _, step := range withInner(v.written) {
		if step.Name != o.Step.Name {
			continue
		}
		switch byLine := step.Background && o.Step.ByLine(); {
		case o.Step.Warning != "" && (!stepKinds[step.Action()].warns || step.Background):
			v.addf(o.of("step.warning"), "relapse gets no API warnings from the step on line %d; match its output instead", step.Line)
		case o.Count > 1 && !byLine && !repeated(v.written, step.Name):
			v.addf(o.of("count"), "a step ends only once; remove count")
		case byLine && needsLineBreak(withPlaceholders(o.Step.Output)):
			v.addf(o.patternLine(), "a background step's output is matched one line at a time; take the line break out")
		}
	}
}

func (v validator) checkModifiers(o Observation) {
	state := o.Need().IsState()
	switch {
	case o.Absent && o.For == 0:
		v.addf(o.of("absent"), "absent needs `for`, to say how long the silence must last")
	case o.Count < 0:
		v.addf(o.of("count"), "count must be at least 1")
	case len(o.AnyOf) > 0 && (o.Ever || o.Count > 0 || o.Since != ""):
		v.addf(o.Line, "ever, count and since do not go beside anyOf; put them on its items")
	case len(o.AnyOf) > 0 && o.For > 0 && LongestFor(o.AnyOf) > 0:
		v.addf(o.Line, "`for` goes beside anyOf or on its items, not both")
	case o.Need().Source == Objects && o.Count > 1 && !o.Ever && o.Need().namesOne():
		v.addf(o.of("count"), "only one object can have that name at a time; add `ever: true` to count those that had it in turn")
	case state && o.Since != "" && !o.Ever:
		v.addf(o.of("since"), "this line is about now, so since needs `ever: true`")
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
