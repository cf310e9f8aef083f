package truth

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
)

// podLine is an observation that holds for a marked pod.
type podLine struct {
	row string
	// text has %[1]s for the selector.
	text string
	// state is set if it is about now, asked if relapse has to ask the pod, and ofAll if it is said of all that it
	// picks.
	state, asked, ofAll bool
}

var podLines = []podLine{
	{row: "event", text: "event: {object: pod, selector: %[1]s, reason: Unhealthy, message: marked}"},
	{row: "log", text: "log: {selector: %[1]s, message: ^marked$}"},
	{row: "pod", text: "pod: {selector: %[1]s, ready: true}", state: true},
	{
		row: "object", state: true,
		text: `object: {ref: pod, selector: %[1]s, ` +
			`cel: 'self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")'}`,
	},
	{row: "ready", text: "ready: {ref: pod, selector: %[1]s}", state: true, ofAll: true},
	{row: "http", text: "http: {selector: %[1]s, port: 8080, path: /marked, status: 200}", state: true, asked: true},
	{row: "metric", text: "metric: {of: pod, selector: %[1]s, port: 8080, name: marked, cel: value > 0.0}",
		state: true, asked: true},
	{row: "anyOf", text: "anyOf: [{log: {selector: %[1]s, message: ^marked$}, count: 1}, {pod: {selector: %[1]s, " +
		"phase: Failed}}]"},
}

// shape is what a subject is like.
type shape string

const (
	one       shape = "one"
	several   shape = "several"
	mistyped  shape = "none"
	late      shape = "late"
	comesBack shape = "restarted"
	ended     shape = "ended"
	elsewhere shape = "elsewhere"
)

var shapes = []shape{one, several, mistyped, late, comesBack, ended, elsewhere}

func observations() (all []Entry) {
	for j, shape := range shapes {
		for _, marked := range []bool{true, false} {
			for i, line := range podLines {
				if line.row == "ready" && shape == ended { // a pod that has succeeded is ready, marked or not
					continue
				}
				subject := podSubject{line, shape, marked}
				all = append(append(all, subject.sightings()...), subject.absence((i+j)%2 == 0))
			}
			all = append(all, commandSubject{shape, marked}.sightings(), commandSubject{shape, marked}.absence(),
				journalEntry(shape, marked))
		}
	}
	return all
}

// expecting makes a `fixed` of lines that are all true, or all false. So a mistake in any one changes the verdict,
// and pods, which take most of the time, are started once for all modifiers.
func expecting(holds bool, lines []string) []string {
	return choose(holds, lines, []string{"{anyOf: [" + strings.Join(lines, ", ") + "]}"})
}

// verdictOn is the verdict for a `fixed` that holds, or does not.
func verdictOn(holds bool) judge.Verdict { return choose(holds, judge.Fixed, judge.Bug) }

func nameOf(row, modifiers string, of shape, marked bool) string {
	return fmt.Sprintf("%s-%s-%s-%s", strings.ToLower(row), modifiers, of, choose(marked, "marked", "unmarked"))
}

// podSubject is pods of some shape. What a line says of them depends only on whether the last one is marked.
type podSubject struct {
	podLine
	shape  shape
	marked bool
}

// The labels pick the last pod with others that are not marked, with others that are, and with one that came before.
const (
	withUnmarked = "any"
	withMarked   = "all"
	withEarlier  = "since"
)

func (s podSubject) pods() (pods []pod) {
	if s.shape == several {
		pods = []pod{
			{name: "web-a", labels: []string{withUnmarked}},
			{name: "web-b", marked: true, labels: []string{withMarked}},
		}
	}
	return append(pods, pod{
		name: "web-last", marked: s.marked, ends: s.shape == ended,
		node:   choose(s.shape == elsewhere, "control-plane", ""),
		labels: []string{withUnmarked, withMarked, withEarlier},
	})
}

func (s podSubject) line(label, modifiers string) string {
	return "{" + fmt.Sprintf(s.text, label+choose(s.shape == mistyped, "=wbe", "=web")) + modifiers + "}"
}

// steps leaves a late subject on its way, and waits for any other.
func (s podSubject) steps(shownBy string) []string {
	pods, steps := s.pods(), []string{"{apply: pods.yaml, name: make, trigger: true}"}
	if s.shape == late {
		return steps
	}
	steps = append(steps,
		fmt.Sprintf("{wait: {log: {selector: subject=web, message: serving}, since: make, count: %d}}", len(pods)),
		fmt.Sprintf("{wait: {pod: {selector: subject=web, phase: Running}, count: %d}}", len(pods)))
	if s.marked && s.shape != mistyped {
		steps = append(steps, "{wait: "+s.line(shownBy, "")+"}")
	}
	stop := pods[len(pods)-1].stop()
	switch s.shape {
	case comesBack:
		return append(steps, "{sleep: 2s}", stop, "{wait: {log: {pod: web-last, message: serving}, count: 2}}",
			"{wait: {object: {ref: pod/web-last, cel: 'self.status.containerStatuses.all(c, "+
				"c.restartCount == 1 && c.started)'}}}")
	case ended:
		return append(steps, "{sleep: 2s}", stop, "{wait: {pod: {name: web-last, phase: Succeeded}}}", "{sleep: 2s}")
	default:
		return steps
	}
}

// over says whether a line about now is false, although the last pod may be marked.
func (s podSubject) over() bool { return s.shape == ended && s.state }

// sightings tries each modifier but `absent`.
func (s podSubject) sightings() []Entry {
	// A pass is said of each replica. A count says that one is enough, or one log line in a `for`.
	label := choose(s.asked || s.ofAll, withMarked, withUnmarked)
	oneOf := choose(label == withUnmarked && s.row != "anyOf" && s.shape == several, ", count: 1", "")
	now := []string{s.line(label, oneOf), s.line(label, ", for: 2s"+choose(s.row == "log", ", count: 1", oneOf))}
	if s.row == "anyOf" { // the other modifiers go on its items
		return []Entry{s.entry("all", s.marked, file{steps: s.steps(label), fixed: expecting(s.marked, now)})}
	}
	now = append(now, s.line(withMarked, fmt.Sprint(", count: ", choose(s.shape == several, 2, 1))))
	past := []string{s.line(withEarlier, ", since: make"+choose(s.state, ", ever: true", ""))}
	if s.state {
		once := ", ever: true" + choose(s.shape == several && !s.ofAll, ", count: 1", "")
		past = append(past, s.line(choose(s.ofAll, withMarked, withUnmarked), once))
	}
	steps := s.steps(label)
	if s.shape == one {
		// What this pod shows is too early to count. The pause lets its last answers arrive.
		early := []string{"{apply: early.yaml}", "{wait: " + s.line(withEarlier,
			"") + "}", "{delete: {object: pod/web-early}}", "{sleep: 2s}"}
		steps = append(early, steps...)
	}
	if !s.over() {
		return []Entry{
			s.entry("all", s.marked, file{steps: steps, fixed: expecting(s.marked, slices.Concat(now, past))}),
		}
	}
	present := s.entry("now", false, file{steps: steps, fixed: expecting(false, now)})
	present.Flawed = s.asked // a pod that has ended cannot be asked
	return []Entry{present, s.entry("past", s.marked, file{steps: steps, fixed: expecting(s.marked, past)})}
}

// absence is put against a `bug` if paired is set, and otherwise against the timeout.
func (s podSubject) absence(paired bool) Entry {
	silence := s.line(withUnmarked, ", absent: true, for: "+choose(s.shape == late, "5s", "2s"))
	f := file{steps: s.steps(withUnmarked), fixed: []string{silence, "{step: {name: make, exitCode: 0}}"}}
	if s.shape == several && (s.asked || s.ofAll) && s.marked {
		f.steps[len(f.steps)-1] = "{wait: " + s.line(withUnmarked, ", count: 1") + "}"
	}
	unaskable := s.over() && s.asked
	if paired && s.shape != mistyped && !unaskable {
		f.bug = []string{s.line(withUnmarked, choose(s.ofAll, ", count: 1", ""))}
	}
	f.timeout = choose(unaskable, "3s", "")
	entry := s.entry("absent", !s.marked || s.over(), f)
	entry.Flawed = entry.Flawed || unaskable
	return entry
}

func (s podSubject) entry(modifiers string, holds bool, f file) Entry {
	f.shares, f.cluster = true, choose(s.shape == elsewhere, twoNodes, "")
	switch {
	case f.bug != nil:
	case s.shape == late:
		f.timeout = "10s" // the time in which the pod is created must not count
	case !holds || s.shape == mistyped:
		f.timeout = "3s"
	}
	probed, early := s.row == "event", pod{name: "web-early", marked: true, labels: []string{withEarlier}}
	return Entry{
		Name: nameOf(s.row, modifiers, s.shape, s.marked), Row: "observation/" + s.row,
		Right: verdictOn(holds), Flawed: s.shape == mistyped, Body: f.String(),
		Files: map[string]string{"pods.yaml": manifests(s.pods(), probed), "early.yaml": early.manifest(probed)},
	}
}
