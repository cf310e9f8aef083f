package check

import (
	"cmp"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// observationRules has a row for each kind of observation, which checks what is particular to it.
var observationRules = map[string]func(validator, scenario.Observation){
	"event":   validator.checkEvent,
	"pod":     validator.checkPod,
	"object":  validator.checkObject,
	"ready":   validator.checkReady,
	"journal": validator.checkJournal,
	"log":     validator.checkLog,
	"step":    validator.checkStepMatch,
	"http":    validator.checkHTTP,
	"metric":  validator.checkMetric,
	"traffic": validator.checkTrafficMatch,
}

func (v validator) checkSignatures() {
	for _, o := range slices.Concat(v.Given, v.Bug, v.Fixed, v.Case.Control) {
		v.checkObservation(o, scenario.WithInner(v.written))
	}
	for i, signature := range [][]scenario.Observation{v.Bug, v.Fixed, v.Case.Control} {
		if len(signature) > 0 && !slices.ContainsFunc(signature, witnesses) {
			v.Addf(signature[0].Line, "%s has only absences, which a dead cluster would satisfy too; "+
				"add a line that shows something did happen",
				[]string{"bug", "fixed", "control"}[i])
		}
	}
}

// witnesses says whether the line can hold only if something was seen.
func witnesses(o scenario.Observation) bool {
	return !o.Absent && !slices.ContainsFunc(o.AnyOf, func(option scenario.Observation) bool {
		return !witnesses(option)
	})
}

// checkObservation checks a line that may refer to the given steps.
func (v validator) checkObservation(o scenario.Observation, steps []scenario.Step) {
	before, need := v.Count(), o.Need()
	if v.checkNothingIsEmpty(o); v.Count() > before {
		return
	}
	v.checkModifiers(o)
	v.checkStepName(o.Line, o.Since, steps)
	v.checkStepName(o.Line, need.Step, steps)
	for _, option := range o.AnyOf {
		v.checkObservation(option, steps)
	}
	v.checkPattern(patternLine(o), need.Pattern)
	v.add(o.Line, need.Check())
	if len(o.AnyOf) == 0 {
		observationRules[o.Action()](v, o)
	}
}

func patternLine(o scenario.Observation) int {
	key := o.Action() + "."
	return cmp.Or(o.Keys[key+"message"], o.Keys[key+"body"], o.Keys[key+"error"], o.LineOf(key+"output"))
}

// checkNothingIsEmpty refuses a key that was written with an empty value. It would be read as if it were
// not there, and so match anything.
func (v validator) checkNothingIsEmpty(o scenario.Observation) {
	if o.Keys["count"] != 0 && o.Count == 0 {
		v.Addf(o.LineOf("count"),
			"count must be at least 1; to say that there are none, write `absent: true` with a `for`")
	}
	check := func(holder reflect.Value, prefix string) {
		for _, f := range scenario.FieldsOf(holder.Type()) {
			line, value := o.Keys[prefix+f.Key], holder.FieldByIndex(f.Index)
			hasDefault := f.Key == "namespace" || f.Key == "since" // the run's own, and its start
			if line == 0 || hasDefault || value.Kind() != reflect.String || value.String() != "" {
				continue
			}
			fix := "give it a value, or remove the key"
			if f.Tag.Get("pattern") != "" {
				fix = "write '^$' for no text at all, or remove the key"
			}
			v.Addf(line, "%s is empty, which would match anything; %s", f.Key, fix)
		}
	}
	whole := reflect.ValueOf(o)
	check(whole, "")
	for _, f := range scenario.FieldsOf(whole.Type()) {
		if match := whole.FieldByIndex(f.Index); match.Kind() == reflect.Pointer && match.Elem().Kind() == reflect.Struct {
			check(match.Elem(), f.Key+".")
		}
	}
}

func (v validator) checkEvent(o scenario.Observation) {
	if o.Event.Object != "" {
		v.checkRef(o.LineOf("event.object"), o.Event.Object, false)
	} else if o.Event.Selector != "" {
		v.Addf(o.LineOf("event.selector"), "a selector needs a kind; add one, like `object: pod`")
	}
}

func (v validator) checkPod(o scenario.Observation) {
	if (o.Pod.Name == "") == (o.Pod.Selector == "") {
		v.Addf(o.Line, "pod needs either name or selector")
	}
}

func (v validator) checkObject(o scenario.Observation) {
	v.checkRef(o.LineOf("object.ref"), o.Object.Ref, false)
	if o.Object.CEL == "" {
		return
	}
	condition, err := scenario.CompileCEL(scenario.WithPlaceholders(o.Object.CEL), o.Ever)
	if err != nil {
		v.Addf(o.LineOf("object.cel"), "cel is not a valid condition over self (and oldSelf, with `ever`): %v", err)
		return
	}
	v.checkFields(o.LineOf("object.cel"), scenario.ParseRef(o.Object.Ref), condition.Tree)
}

func (v validator) checkReady(o scenario.Observation) {
	v.checkRef(o.LineOf("ready"), o.Ready.Ref, false)
}

func (v validator) checkJournal(o scenario.Observation) {
	j := o.Journal
	v.checkMember(o.Line, "node", j.Node)
	v.checkMember(o.Line, "sidecar", j.Sidecar)
	if j.Sidecar != "" {
		noHost := func(s scenario.Sidecar) bool { return s.Name == j.Sidecar && s.Host == "" }
		if j.Node != "" || slices.ContainsFunc(v.Sidecars, noHost) {
			v.Addf(o.Line, "journal takes either a node or a `host` side container; use log for other side containers")
		}
		return
	}
	if slices.ContainsFunc(v.written, mayTagJournal) {
		return
	}
	if pod := staticPodOf(strings.TrimSuffix(j.Unit, ".service")); pod != "" {
		v.Addf(o.LineOf("journal.unit"), "%s runs as a pod and does not write to the journal; use `log: {pod: %s-*, "+
			"namespace: kube-system, message: …}`",
			j.Unit, pod)
	} else if j.Unit == "runtime" {
		v.Addf(o.LineOf("journal.unit"), "no unit is named runtime; write containerd or crio")
	}
}

var journalWriter = regexp.MustCompile(`\b(logger|systemd-cat|systemd-run)\b`)

// mayTagJournal says whether the step can write to a journal under any name.
func mayTagJournal(s scenario.Step) bool {
	return s.Exec != nil && slices.ContainsFunc(s.Exec.Command, journalWriter.MatchString)
}

func (v validator) checkLog(o scenario.Observation) {
	if (o.Log.Pod+o.Log.Selector == "") == (o.Log.Sidecar == "") {
		v.Addf(o.Line, "log needs either pod or sidecar, or a selector")
	} else if o.Log.Sidecar == "" {
		v.checkPods(o.Line, "log", o.Need().Subject)
	}
	v.checkMember(o.Line, "sidecar", o.Log.Sidecar)
	if needsLineBreak(scenario.WithPlaceholders(o.Log.Message)) {
		v.Addf(patternLine(o), "a log is matched one line at a time, and this message has a line break; "+
			"give each line an observation of its own")
	}
}

func (v validator) checkStepMatch(o scenario.Observation) {
	v.checkPattern(o.LineOf("step.warning"), o.Step.Warning)
	for _, step := range scenario.WithInner(v.written) {
		if step.Name != o.Step.Name {
			continue
		}
		switch byLine := step.Background && o.Step.ByLine(); {
		case o.Step.Warning != "" && (!stepRules[step.Action()].warns || step.Background):
			v.Addf(o.LineOf("step.warning"),
				"relapse gets no API warnings from the step on line %d; match its output instead", step.Line)
		case o.Count > 1 && !byLine && !repeated(v.written, step.Name):
			v.Addf(o.LineOf("count"),
				"a step ends only once; remove count, and to ask for several rows, repeat the pattern, as in '(ok.*){3}'")
		case byLine && needsLineBreak(scenario.WithPlaceholders(o.Step.Output)):
			v.Addf(patternLine(o), "a background step's output is matched one line at a time; take the line break out")
		}
	}
}

func (v validator) checkModifiers(o scenario.Observation) {
	switch need := o.Need(); {
	case o.Absent && o.For == 0:
		v.Addf(o.LineOf("absent"), "absent needs `for`, to say how long the silence must last")
	case o.Count < 0:
		v.Addf(o.LineOf("count"), "count must be at least 1")
	case len(o.AnyOf) > 0 && (o.Ever || o.Count > 0 || o.Since != ""):
		v.Addf(o.Line, "ever, count and since do not go beside anyOf; put them on its items")
	case len(o.AnyOf) > 0 && o.For > 0 && scenario.LongestFor(o.AnyOf) > 0:
		v.Addf(o.Line, "`for` goes beside anyOf or on its items, not both")
	case need.Source == scenario.Objects && o.Count > 1 && !o.Ever && namesOne(need.Subject):
		v.Addf(o.LineOf("count"),
			"only one object can have that name at a time; add `ever: true` to count those that had it in turn")
	case o.AtOnce != nil && (need.Source != scenario.Objects || !o.Ever || o.Count < 2):
		v.Addf(o.LineOf("atOnce"), "atOnce goes beside `ever: true` and a count of 2 or more, on a line about objects")
	case o.AtOnce != nil && *o.AtOnce && namesOne(need.Subject):
		v.Addf(o.LineOf("atOnce"), "only one object can have that name at a time; remove atOnce, or use a selector")
	case need.IsState() && o.Since != "" && !o.Ever:
		v.Addf(o.LineOf("since"), "this line is about now, so since needs `ever: true`")
	}
}

func (v validator) checkPattern(line int, pattern string) {
	if _, err := scenario.CompilePattern(scenario.WithPlaceholders(pattern)); err != nil {
		v.Addf(line, `%v; put \ before any of ( ) [ ] * + ? that is meant literally`, err)
	} else if found := bracketedWord.FindStringSubmatch(pattern); found != nil {
		v.Addf(line, `[%s] would match any one of those letters; write \[%[1]s\] for the word in brackets`, found[1])
	}
}

// bracketedWord matches the level of a log line, pasted with its brackets.
var bracketedWord = regexp.MustCompile(
	`(?i)(?:^|[^\\])\[(err|error|warn|warning|info|debug|trace|` +
		`fatal|panic|crit|critical|alert|emerg|notice|fail|failed)\]`)

// needsLineBreak says whether a pattern can match only text that has a line break.
func needsLineBreak(pattern string) bool {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && requires(tree, '\n')
}

func requires(re *syntax.Regexp, char rune) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, char)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return requires(part, char) })
	default:
		return false
	}
}
