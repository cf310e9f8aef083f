package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// pageBudget is how many bytes of timelines one page holds. It is enough for 200,000 ordinary entries.
	pageBudget = 32 << 20
	// maxText limits one entry, and maxChanges the fields shown of one change.
	maxText, maxChanges = 4000, 200
	// rowBytes is what a row takes besides its text.
	rowBytes = 40
)

// trace is a run's timeline as the page's script reads it.
type trace struct {
	Rows []*traceRow `json:"rows"`
	// Length is in milliseconds, as are the rows' times.
	Length int64 `json:"length"`

	// LeftOut says what of the timeline is not here.
	LeftOut string `json:"-"`
	// Moments has, for each piece of evidence, the row that it is about.
	Moments []int `json:"-"`
}

// traceRow is one entry.
type traceRow struct {
	At    int64  `json:"t"`
	Until int64  `json:"u,omitempty"`
	Kind  string `json:"k"`
	// Lane is set for a pod, which has one of its own.
	Lane   string `json:"l,omitempty"`
	Tone   string `json:"c,omitempty"`
	Text   string `json:"x"`
	Detail string `json:"d,omitempty"`
	// Evidence is set if the verdict quotes it.
	Evidence bool `json:"e,omitempty"`

	// key is the same for the same happening in another run. It is empty for one that is not compared.
	key string
}

// tracer turns entries into rows, while there is room.
type tracer struct {
	trace
	evidence  []string
	room      *int
	skipped   int
	namespace string
	judging   int
	// open has the bars that have not ended, and fields the last state of each object.
	open   map[string]*traceRow
	fields map[string]map[string]string
	// exact says, for each piece of evidence, whether its moment is an entry that it quotes.
	exact []bool
}

func readTrace(r result.Result, room *int) *trace {
	t := &tracer{
		evidence: r.Evidence, room: room, open: map[string]*traceRow{}, fields: map[string]map[string]string{}, exact: make([]bool, len(r.Evidence)),
	}
	t.Moments = slices.Repeat([]int{-1}, len(r.Evidence))
	path := filepath.Join(r.Dir, result.TimelineFile)
	switch {
	case r.Dir == "":
		t.LeftOut = "This run has no timeline."
		return &t.trace
	case *room <= 0:
		t.LeftOut = fmt.Sprintf("The timeline is left out, since the page is full. It is in %s.", path)
		return &t.trace
	}
	switch err := timeline.Scan(path, t.observe); {
	case errors.Is(err, fs.ErrNotExist):
		t.LeftOut = fmt.Sprintf("The timeline is missing: there is no file %s.", path)
	case err != nil:
		t.LeftOut = fmt.Sprintf("The timeline could not be read to its end: %v.", err)
	case t.skipped > 0:
		t.LeftOut = fmt.Sprintf("%d entries are left out, since the page is full. They are in %s.", t.skipped, path)
	}
	for _, row := range t.open {
		row.Until = t.Length
	}
	for i, at := range t.Moments {
		if at >= 0 {
			t.Rows[at].Evidence = true
		} else if len(t.Rows) > 0 {
			t.Moments[i] = cmp.Or(t.judging, len(t.Rows)-1) // an absence begins where judging does
		}
	}
	return &t.trace
}

func cut(text string) string {
	if len(text) > maxText {
		text = fmt.Sprintf("%s … (%d more bytes are in the timeline's file)", strings.ToValidUTF8(text[:maxText], ""), len(text)-maxText)
	}
	return printable.Text(text)
}

// add enters a row. Evidence that has quote, or failing that names subject, is about it.
func (t *tracer) add(at time.Duration, row traceRow, quote, subject string) *traceRow {
	quoted := false
	for i, evidence := range t.evidence {
		exact := quote != "" && hasPhrase(evidence, quote)
		// What happens is quoted where it first did, and a state where it last began.
		if exact && (!t.exact[i] || subject != "") || !t.exact[i] && subject != "" && hasPhrase(evidence, subject) && *t.room > 0 {
			t.Moments[i], t.exact[i], quoted = len(t.Rows), exact, true
		}
	}
	if *t.room <= 0 && !quoted && row.Kind != "step" && row.Kind != "fault" {
		t.skipped++
		return &row
	}
	row.At, row.Text, row.Detail = at.Milliseconds(), cut(row.Text), printable.Text(row.Detail)
	*t.room -= rowBytes + len(row.Text) + len(row.Detail)
	t.Rows = append(t.Rows, &row)
	return &row
}

// hasPhrase says whether text has phrase, and not only a longer word that starts so.
func hasPhrase(text, phrase string) bool {
	_, rest, found := strings.Cut(text, phrase)
	return found && (rest == "" || strings.ContainsRune(" \n;,", rune(rest[0])))
}

// begin ends the bar of that name, if there is one, and puts another in its place unless that is nil.
func (t *tracer) begin(name string, at time.Duration, row *traceRow) {
	if before := t.open[name]; before != nil {
		before.Until = at.Milliseconds()
	}
	if delete(t.open, name); row != nil {
		t.open[name] = row
	}
}

func (t *tracer) observe(e *timeline.Entry) {
	t.Length = e.At.Milliseconds()
	quote := func(row traceRow) {
		row.Text = judge.Describe(e)
		t.add(e.At, row, row.Text, "")
	}
	switch {
	case e.Start != nil:
		t.namespace = e.Start.Namespace
	case e.Step != nil:
		t.observeStep(e)
	case e.Fault != nil && e.Fault.Undone:
		t.begin("fault "+e.Fault.Text, e.At, nil)
		t.add(e.At, traceRow{Kind: "fault", Tone: "fault", Text: "undone: " + e.Fault.Text}, "", "")
	case e.Fault != nil:
		if row := t.add(e.At, traceRow{Kind: "fault", Tone: "fault", Text: e.Fault.Text, key: e.Fault.Text}, "", ""); !e.Fault.Momentary {
			t.begin("fault "+e.Fault.Text, e.At, row)
		}
	case e.Effect != nil:
		t.add(e.At, traceRow{Kind: "fault", Tone: "fault", Text: e.Effect.String()}, "", "")
	case e.Event != nil:
		row := traceRow{Kind: "event", Tone: strings.ToLower(e.Event.Type)}
		if !strings.HasPrefix(e.Event.Namespace, "kube-") && e.Event.Kind != "Node" {
			row.key = fmt.Sprint(e.Event.Kind, lastingName(e.Event.Name), e.Event.Type, e.Event.Reason)
		}
		quote(row)
	case e.Object != nil:
		t.observeObject(e.At, e.Object)
	case e.Journal != nil:
		quote(traceRow{Kind: "journal"})
	case e.Log != nil, e.Output != nil:
		quote(traceRow{Kind: "log"})
	case e.Request != nil:
		quote(traceRow{Kind: "request"})
	case e.Probe != nil:
		t.observeProbe(e)
	case e.Upgrade != nil && e.Upgrade.Stage != "":
		t.add(e.At, traceRow{Kind: "step", Text: e.Upgrade.Stage}, "", "")
	case e.Traffic != nil:
		t.observeTraffic(e.At, e.Traffic)
	case e.Asked != nil: // it comes with every round, and says only that nothing has changed
	case e.Recovery != nil && e.Recovery.Over:
		t.add(e.At, traceRow{Kind: "recorder", Text: "the cluster has recovered"}, "", "")
	case e.Recovery != nil:
		t.add(e.At, traceRow{Kind: "recorder", Text: "a fault is on, or the cluster has yet to recover"}, "", "")
	case e.StandIn != nil:
		t.add(e.At, traceRow{Kind: "recorder", Text: "the userspace NFS helper has served a mount"}, "", "")
	case e.Gap != nil && e.Gap.Closed:
		t.add(e.At, traceRow{Kind: "recorder", Text: fmt.Sprintf("a gap in %s ends", e.Gap.Source)}, "", "")
	case e.Gap != nil:
		t.add(e.At, traceRow{Kind: "recorder", Tone: "warning", Text: fmt.Sprintf("a gap in %s begins: %s", e.Gap.Source, e.Gap.Reason)}, "", "")
	case e.Slow != nil:
		t.add(e.At, traceRow{Kind: "recorder", Tone: "warning", Text: fmt.Sprintf("the host was %.1f times too slow", e.Slow.Factor)}, "", "")
	case e.Exit != nil:
		t.add(e.At, traceRow{Kind: "step", Text: e.Exit.String()}, e.Exit.String(), "")
	case e.Judging != nil:
		t.judging = len(t.Rows)
		t.add(e.At, traceRow{Kind: "step", Text: "the steps are done, and the signatures count from here"}, "", "")
	case e.End != nil:
		t.add(e.At, traceRow{Kind: "step", Text: strings.TrimSuffix("the run ends: "+e.End.Broken+e.End.Unmet, ": ")}, e.End.Broken+e.End.Unmet, "")
	}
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
	t.add(e.At, row, quote, "")
}

// observeTraffic leaves out the seconds in which all was well, and a port that has never answered.
func (t *tracer) observeTraffic(at time.Duration, sent *timeline.Traffic) {
	switch {
	case sent.Lost != "":
		t.add(at, traceRow{Kind: "recorder", Tone: "warning", Text: sent.Lost}, sent.Lost, "")
	case len(sent.Failures) > 0 && !sent.Mute:
		text := fmt.Sprintf("service/%s, port %d: %d of %d requests failed: %s",
			sent.Name, sent.Port, len(sent.Failures), sent.Requests, sent.Failures[0].Error)
		t.add(at, traceRow{Kind: "probe", Tone: "warning", Text: text}, "", "")
	}
}

func (t *tracer) observeStep(e *timeline.Entry) {
	step, name := e.Step, fmt.Sprint(e.Step.Place())
	title := fmt.Sprintf("step %d: %s", step.Index+1, step.Text)
	if !step.Ended {
		t.begin(name, e.At, t.add(e.At, traceRow{Kind: "step", Tone: "step", Text: title, key: fmt.Sprint("step ", step.Index)}, "", ""))
		return
	}
	t.begin(name, e.At, nil)
	row := traceRow{
		Kind: "step", Text: fmt.Sprintf("step %d exited with %d", step.Index+1, step.ExitCode),
		Detail: cut(strings.Join(append([]string{step.Output}, step.Warnings...), "\nwarning: ")),
	}
	if step.ExitCode != 0 || len(step.Warnings) > 0 {
		row.Tone, row.key = "warning", fmt.Sprint(row.Text, len(step.Warnings) > 0)
	}
	t.add(e.At, row, strings.TrimSpace(judge.Describe(e)), "")
}

func (t *tracer) observeObject(at time.Duration, object *timeline.Object) {
	subject := strings.ToLower(object.Kind) + "/" + object.Name
	name := subject
	if object.Namespace != t.namespace {
		name = result.Place(subject, object.Namespace)
	}
	row, before, now := traceRow{Kind: "object"}, t.fields[name], map[string]string{}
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
		changes = append(changes[:maxChanges], fmt.Sprintf("… and %d more lines, which are in the timeline's file", more))
	}
	if row.Detail = strings.Join(changes, "\n"); object.Kind != "Pod" || object.State == nil {
		t.begin(name, at, nil)
		t.add(at, row, "", subject)
		return
	}
	view := judge.ViewPod(object.State)
	row.Text, row.Lane, row.Tone = name+" "+view.String(), name, strings.ToLower(cmp.Or(view.Status.Phase, "Pending"))
	if last := t.open[name]; last != nil && last.Text == row.Text {
		row.Text, row.Lane, row.Tone = name+" changes", "", ""
		t.add(at, row, "", subject)
		return
	}
	row.key = lastingName(object.Name) + view.String()
	t.begin(name, at, t.add(at, row, subject+" "+view.String(), subject))
}

// flatten leaves out the bookkeeping, which changes with every write.
func flatten(path string, value any, into map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			if path != ".metadata" || key != "managedFields" && key != "resourceVersion" {
				flatten(path+"."+key, item, into)
			}
		}
	case []any:
		for i, item := range value {
			flatten(fmt.Sprintf("%s[%d]", path, i), item, into)
		}
	default:
		into[strings.TrimPrefix(path, ".")] = fmt.Sprint(value)
	}
}

// changedFields is a diff with a line for each field.
func changedFields(before, now map[string]string) (lines []string) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	paths = slices.DeleteFunc(paths, func(path string) bool { return before[path] == now[path] })
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if old, had := before[path]; had {
			lines = append(lines, "- "+path+": "+cut(old))
		}
		if value, has := now[path]; has {
			lines = append(lines, "+ "+path+": "+cut(value))
		}
	}
	return lines
}
