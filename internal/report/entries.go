package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

// observe words an entry of the timeline as a row.
func (t *tracer) observe(e *timeline.Entry) {
	t.Length = e.At.Milliseconds()
	quote := func(row traceRow) {
		row.Text = judge.Describe(e)
		t.add(row, row.Text, "")
	}
	switch {
	case e.Start != nil:
		t.namespace = e.Start.Namespace
	case e.Step != nil:
		t.observeStep(e)
	case e.Fault != nil && e.Fault.Undone:
		t.begin("fault "+e.Fault.Text, nil)
		t.say("fault", "fault", "undone: "+e.Fault.Text)
	case e.Fault != nil:
		t.observeFault(e.Fault)
	case e.Effect != nil:
		t.say("fault", "fault", e.Effect.String())
	case e.Event != nil:
		row := traceRow{Kind: "event", Tone: strings.ToLower(e.Event.Type)}
		row.about, row.namespace = t.objectOf(e.Event.Kind, e.Event.Name, e.Event.Namespace)
		if !strings.HasPrefix(e.Event.Namespace, "kube-") && e.Event.Kind != "Node" {
			row.key = fmt.Sprint(e.Event.Kind, lastingName(e.Event.Name), e.Event.Type, e.Event.Reason)
		}
		quote(row)
	case e.Object != nil:
		t.observeObject(e.Object)
	case e.Journal != nil:
		quote(traceRow{Kind: "journal"})
	case e.Log != nil:
		row := traceRow{Kind: "log"}
		row.about, row.namespace = t.objectOf("Pod", e.Log.Pod, e.Log.Namespace)
		quote(row)
	case e.Output != nil:
		quote(traceRow{Kind: "log"})
	case e.Request != nil:
		quote(t.requestRow(e.Request))
	case e.Probe != nil:
		t.observeProbe(e)
	case e.Upgrade != nil && e.Upgrade.Stage != "":
		t.say("step", "", e.Upgrade.Stage)
	case e.Traffic != nil:
		t.observeTraffic(e.Traffic)
	case e.Asked != nil: // it comes with every round, and says only that nothing has changed
	case e.Recovery != nil && e.Recovery.Over:
		t.say("recorder", "", "the cluster has recovered")
	case e.Recovery != nil:
		t.say("recorder", "", "a fault is on, or the cluster has yet to recover")
	case e.StandIn != nil:
		t.say("recorder", "", "the userspace NFS helper has served a mount")
	case e.Gap != nil && e.Gap.Closed:
		t.say("recorder", "", fmt.Sprintf("a gap in %s ends", e.Gap.Source))
	case e.Gap != nil:
		t.say("recorder", "warning", fmt.Sprintf("a gap in %s begins: %s", e.Gap.Source, e.Gap.Reason))
	case e.Slow != nil:
		t.say("recorder", "warning", fmt.Sprintf("the host was %.1f times too slow", e.Slow.Factor))
	case e.Exit != nil:
		t.add(traceRow{Kind: "step", Text: e.Exit.String()}, e.Exit.String(), "")
	case e.Judging != nil:
		t.judging = len(t.Rows)
		t.say("step", "", "the steps are done, and the signatures count from here")
	case e.End != nil:
		why := e.End.Broken + e.End.Unmet
		text := strings.TrimSuffix("the run ends: "+why, ": ")
		t.add(traceRow{Kind: "step", Text: text, key: text}, why, "")
	}
}

func (t *tracer) objectOf(kind, name, namespace string) (about, otherNamespace string) {
	if namespace == t.namespace {
		namespace = ""
	}
	return strings.ToLower(kind) + "/" + name, namespace
}

func (t *tracer) observeFault(fault *timeline.Fault) {
	text := fault.Text
	if t.strike < 0 {
		t.strike = len(t.Rows)
	}
	t.faults[text] = t.add(traceRow{Kind: "fault", Tone: "fault", Text: text, key: text}, "", "")
	if !fault.Momentary {
		t.begin("fault "+text, t.faults[text])
	}
}

// requestRow lets the first request that a fault hits stand for that fault, which was only armed until then.
func (t *tracer) requestRow(request *timeline.Request) traceRow {
	armed := t.faults[request.Fault]
	if armed == nil || armed.Struck > 0 {
		return traceRow{Kind: "request"}
	}
	if t.Rows[t.strike] == armed {
		t.strike = len(t.Rows)
	}
	row := traceRow{Kind: "fault", Tone: "fault", key: armed.key}
	armed.Text, armed.Struck, armed.key = "armed: "+armed.Text, len(t.Rows), ""
	return row
}

func (t *tracer) observeProbe(e *timeline.Entry) {
	probe, row, quote := e.Probe, traceRow{Kind: "probe"}, ""
	switch {
	case probe.Problem != "":
		row.Tone, row.Text, quote = "warning", probe.Name+" could not be asked: "+probe.Problem, probe.Problem
	case probe.Status == 0 && probe.Error == "":
		row.Text = fmt.Sprint(probe.Name, probe.Series)
	default:
		row.Text = judge.Describe(e)
		quote = row.Text
	}
	if probe.Pod != "" {
		row.Text = "pod/" + probe.Pod + ": " + row.Text
		// Replicas may give the same answer, and the evidence names the one that it is about.
		namesPod := func(evidence string) bool {
			before, _, found := strings.Cut(evidence, ": "+quote)
			return found && strings.HasPrefix(before[strings.LastIndexByte(before, ' ')+1:], "pod/")
		}
		if quote != "" && probe.Problem == "" && slices.ContainsFunc(t.evidence, namesPod) {
			quote = row.Text
		}
	}
	t.add(row, quote, "")
}

// observeTraffic leaves out the seconds in which all was well, and a port that has never answered.
func (t *tracer) observeTraffic(sent *timeline.Traffic) {
	switch {
	case sent.Lost != "":
		t.add(traceRow{Kind: "recorder", Tone: "warning", Text: sent.Lost}, sent.Lost, "")
	case len(sent.Failures) > 0 && !sent.Mute:
		text := fmt.Sprintf("service/%s, port %d: %d of %d requests failed: %s",
			sent.Name, sent.Port, len(sent.Failures), sent.Requests, sent.Failures[0].Error)
		row := traceRow{Kind: "probe", Tone: "warning", Text: text}
		row.about, row.namespace = t.objectOf("Service", sent.Name, sent.Namespace)
		t.add(row, "", "")
	}
}

func (t *tracer) observeStep(e *timeline.Entry) {
	step, name := e.Step, fmt.Sprint(e.Step.Place())
	title := fmt.Sprintf("step %d: %s", step.Index+1, step.Text)
	key := t.stepKey(step)
	if !step.Ended {
		t.steps[step.Name] = len(t.Rows)
		t.begin(name, t.add(traceRow{Kind: "step", Tone: "step", Text: title, key: key}, "", ""))
		return
	}
	t.begin(name, nil)
	row := traceRow{
		Kind: "step", Text: fmt.Sprintf("step %d exited with %d", step.Index+1, step.ExitCode),
		Detail: cut(strings.Join(append([]string{step.Output}, step.Warnings...), "\nwarning: ")),
	}
	if step.ExitCode != 0 || len(step.Warnings) > 0 {
		row.Tone, row.key = "warning", fmt.Sprint(key, step.ExitCode, len(step.Warnings) > 0)
	}
	t.add(row, strings.TrimSpace(judge.Describe(e)), "")
}

// stepKey goes by what a step does, since a run with a fault has more steps than one without.
func (t *tracer) stepKey(step *timeline.Step) string {
	if _, known := t.stepKeys[step.Index]; !known {
		key := "step " + cmp.Or(step.Name, step.Text)
		for slices.Contains(slices.Collect(maps.Values(t.stepKeys)), key) {
			key += " again"
		}
		t.stepKeys[step.Index] = key
	}
	return t.stepKeys[step.Index]
}

func (t *tracer) observeObject(object *timeline.Object) {
	subject, namespace := t.objectOf(object.Kind, object.Name, object.Namespace)
	name := result.Place(subject, namespace)
	row, before := traceRow{Kind: "object", about: subject, namespace: namespace}, t.fields[name]
	now := map[string]string{}
	if *t.room > 0 {
		var state any
		_ = json.Unmarshal(object.State, &state) // a deleted object has no fields
		flatten("", state, now)
	}
	changes := changedFields(before, now)
	switch t.fields[name] = now; {
	case object.State == nil:
		row.Text, changes = name+" is deleted", nil
		delete(t.fields, name)
	case before == nil:
		row.Text = name + " is there"
	default:
		row.Text = name + " changes"
	}
	if more := len(changes) - maxChanges; more > 0 {
		changes = append(changes[:maxChanges],
			fmt.Sprintf("… and %d more lines, which are in the timeline's file", more))
	}
	if row.Detail = strings.Join(changes, "\n"); object.Kind != "Pod" || object.State == nil {
		t.begin(name, nil)
		t.add(row, "", subject)
		return
	}
	view := judge.ViewPod(object.State)
	row.Text, row.Lane, row.Tone = name+" "+view.String(), name, podTone(view, now)
	if last := t.open[name]; last != nil && last.Text == row.Text && last.Tone == row.Tone {
		row.Text, row.Lane, row.Tone = name+" changes", "", ""
		t.add(row, "", subject)
		return
	}
	row.key = lastingName(object.Name) + view.String()
	t.begin(name, t.add(row, subject+" "+view.String(), subject))
}

// podTone tells a pod that works from one that only has the phase Running.
func podTone(view judge.PodView, fields map[string]string) string {
	phase := cmp.Or(view.Status.Phase, "Pending")
	if view.Ready() || phase == "Succeeded" || phase == "Failed" {
		return strings.ToLower(phase)
	}
	for path, value := range fields {
		if strings.HasSuffix(path, "tate.terminated.exitCode") && value != "0" || value == "CrashLoopBackOff" {
			return "crashing"
		}
	}
	if phase == "Running" {
		return "unready"
	}
	return strings.ToLower(phase)
}
