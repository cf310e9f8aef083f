package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/timeline"
)

// ApplyStep is the name of the step that applies the manifests.
const ApplyStep = "apply"

// rank orders facts from the most telling.
type rank int

const (
	rejection rank = iota
	warning
	podState
	condition
	normalEvent
)

// fact is something that a run showed, as the observation that would hold of it.
type fact struct {
	rank rank
	// state is set for what can stop being true.
	state bool
	// holds says whether it is true at the end, since when, and for how long at the most.
	holds          bool
	since, longest time.Duration
}

// facts has what one run showed, by observation, in the order of appearance.
type facts struct {
	all   map[string]*fact
	order []string
	// current has the states that hold of each object.
	current   map[string][]string
	namespace string
	// kept lists the other namespaces that count.
	kept []string
}

// volatile matches what differs between any two runs: UIDs, times, addresses, ids, generated suffixes and numbers.
var volatile = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}[-_]\d\d[-_]\d\d[T_ ][\d:._]+Z?|\b[0-9a-f]{12,}\b|\brun-[a-z0-9]{5,8}\b|` +
	`(-[bcdfghjklmnpqrstvwxz2456789]{5,10})+\b|\b(\d[\d.:]*(ns|µs|ms|s|m|h)?){2,}|\b\d+(ns|µs|ms|s|m|h)\b`)

var generatedSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2456789]{5,10})+$`)

// Mask turns a message into a quoted pattern that matches it in any run.
func Mask(message string) string {
	var literals []string
	for _, literal := range volatile.Split(strings.TrimSpace(message), -1) {
		literals = append(literals, regexp.QuoteMeta(strings.Join(strings.Fields(literal), " ")))
	}
	pattern := strings.Join(slices.DeleteFunc(literals, func(s string) bool { return s == "" }), ".*")
	if strings.ContainsAny(strings.TrimSpace(message), "\n\t") || strings.Contains(message, "  ") {
		pattern = strings.ReplaceAll(pattern, " ", `\s+`)
	}
	return "'" + strings.ReplaceAll(pattern, "'", "''") + "'"
}

func maskName(name string) string { return generatedSuffix.ReplaceAllString(name, "-*") }

func readFacts(path string, kept []string) (*facts, error) {
	f := &facts{all: map[string]*fact{}, current: map[string][]string{}, kept: kept}
	return f, timeline.Scan(path, f.observe)
}

func (f *facts) counts(namespace string) bool {
	return namespace == f.namespace || slices.Contains(f.kept, namespace)
}

func (f *facts) in(namespace string) string {
	if namespace == f.namespace {
		return ""
	}
	return In(namespace)
}

func (f *facts) note(line string, r rank, state bool, at time.Duration) {
	known := f.all[line]
	if known == nil {
		known = &fact{rank: r, state: state}
		f.all[line], f.order = known, append(f.order, line)
	}
	if !known.holds {
		known.holds, known.since = true, at
	}
}

func (f *facts) observe(e *timeline.Entry) {
	switch {
	case e.Start != nil:
		f.namespace = e.Start.Namespace
	case e.Step != nil && e.Step.Ended && e.Step.Name == ApplyStep && e.Step.ExitCode == 0:
		f.note("step: {name: apply, exitCode: 0}", rejection, false, e.At)
	case e.Step != nil && e.Step.Ended && e.Step.Name == ApplyStep:
		_, answer, _ := strings.Cut(e.Step.Output, ": ") // after the file and line
		f.note(fmt.Sprintf("step: {name: apply, exitCode: 1, output: %s}", Mask(answer)), rejection, false, e.At)
	case e.Event != nil && f.counts(e.Event.Namespace):
		object := strings.ToLower(e.Event.Kind) + "/" + maskName(e.Event.Name) + f.in(e.Event.Namespace)
		// Releases reword their ordinary events, so only a warning's text counts.
		if e.Event.Type == "Warning" {
			f.note(fmt.Sprintf("event: {object: %s, reason: %s, message: %s}", object, e.Event.Reason, Mask(e.Event.Message)), warning, false, e.At)
		} else {
			f.note(fmt.Sprintf("event: {object: %s, reason: %s}", object, e.Event.Reason), normalEvent, false, e.At)
		}
	case e.Object != nil && f.counts(e.Object.Namespace):
		f.observeState(e.At, e.Object)
	case e.End != nil:
		for _, known := range f.all {
			if known.holds {
				known.longest = max(known.longest, e.At-known.since)
			}
		}
	}
}

func (f *facts) observeState(at time.Duration, object *timeline.Object) {
	key, r, lines := object.Namespace+"/"+object.Kind+"/"+object.Name, condition, statesOf(object, f.in(object.Namespace))
	if object.Kind == "Pod" {
		r = podState
	}
	before := f.current[key]
	f.current[key] = lines
	for _, line := range lines {
		f.note(line, r, true, at)
	}
	for _, line := range before {
		still := false
		for _, others := range f.current {
			still = still || slices.Contains(others, line)
		}
		if known := f.all[line]; !still {
			known.holds, known.longest = false, max(known.longest, at-known.since)
		}
	}
}

func statesOf(object *timeline.Object, in string) (lines []string) {
	if object.State == nil {
		return nil
	}
	view := judge.ViewPod(object.State)
	name := maskName(object.Name) + in
	if object.Kind == "Pod" {
		state := fmt.Sprintf("pod: {name: %s, phase: %s", name, view.Status.Phase)
		if view.Status.Phase == "Running" {
			state += ", ready: " + strconv.FormatBool(view.Ready())
		}
		return []string{state + "}"}
	}
	ref := strings.ToLower(object.Kind) + "/" + name
	if view.Status.Phase != "" {
		lines = append(lines, fmt.Sprintf(`object: {ref: %s, cel: 'self.status.phase == %q'}`, ref, view.Status.Phase))
	}
	for _, c := range view.Status.Conditions {
		lines = append(lines, fmt.Sprintf(`object: {ref: %s, cel: 'self.status.conditions.exists(c, c.type == %q && c.status == %q)'}`, ref, c.Type, c.Status))
	}
	return lines
}
