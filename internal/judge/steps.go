package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// likeStep matches the end of a step. One in the background may never end, so its output is matched as it is printed.
func likeStep(_ *runState, o scenario.Observation, e *timeline.Entry) []likeness {
	switch {
	case e.Output != nil && e.Output.Step == o.Step.Name && o.Step.ByLine():
		return []likeness{same}
	case e.Step == nil || !e.Step.Ended || e.Step.Name != o.Step.Name, e.Step.Background && o.Step.ByLine():
		return nil
	}
	return []likeness{sameIf(o.Step.ExitCode == nil || *o.Step.ExitCode == e.Step.ExitCode)}
}

// steps is the ends of a step, or the lines that one prints in the background.
type steps struct {
	*occurrences
	background bool
	// buffered is set if a filter holds back what the command prints.
	buffered bool
	// endless is set if it is not meant to end, and mayHang if it makes requests that have no time limit.
	endless, mayHang bool
	// output is all that it prints.
	output stream
	// slip is set if the command was mistyped.
	slip string
	// partial is set if kubectl reads only one of several pods.
	partial string
	// ofJob is set if those are a Job's, of which the one read may be a failed attempt.
	ofJob bool
	// oddRow is one of a listing of pods or workloads that does not match, where another does.
	oddRow string
	// among counts the pods that an exec step picked, of which it ran in one.
	among int
	// inOldPod is set if those were all from before a change of their template, and oldService if that is so of the
	// pods behind a Service which the command names.
	inOldPod   bool
	oldService *object
	// lines and ends count those of the step. It last ended at ended.
	lines, ends int
	ended       time.Duration
	// failures counts the ends with an exit code and a message, of which failure is the last.
	failures int
	failure  *timeline.Entry
}

func newSteps(c claim, o scenario.Observation) (matcher, error) {
	m, err := newStepOccurrences(c, o)
	return &steps{occurrences: m}, err
}

func (m *steps) observe(e *timeline.Entry) {
	m.occurrences.observe(e)
	switch name := m.Step.Name; {
	case e.Output != nil && e.Output.Step == name && e.Output.Continues == 0:
		m.output.note(e.At)
		m.lines++
		m.notePartial(*e.Text())
	case e.Step != nil && e.Step.Name == name && e.Step.Ended:
		m.ends, m.ended = m.ends+1, e.At
		if e.Step.ExitCode != 0 && strings.TrimSpace(e.Step.Output) != "" { // grep finds nothing in silence
			m.failures, m.failure = m.failures+1, e
		}
		m.notePartial(e.Step.Output)
		m.oddRow = m.findOddRow(m.run.step.Kubectl, e.Step.Output)
		m.ofJob = scenario.ParseRef(m.run.step.Kubectl.Operand()).IsKind("Job")
		if exec := m.run.step.Exec; exec != nil && !m.background {
			m.inOldPod = m.run.world.haveOldTemplate(m.run.podsFor(*exec))
			m.oldService = m.run.serviceOfOldPods(m.run.scenario.Script(exec.Command))
		}
		if m.neverRan(e.Step) {
			m.slip = fmt.Sprintf(
				"the command of the step %s did not run; correct it, or ask for this with `output`: %.200s",
				name, e.Step.Output)
		}
	case e.Step != nil && e.Step.Name == name:
		m.background, m.endless = e.Step.Background, endless.MatchString(e.Step.Text)
		if exec := m.run.step.Exec; exec != nil {
			script := m.run.scenario.Script(exec.Command)
			m.buffered = endlessPipe.MatchString(script) && !unbuffered.MatchString(script)
			m.endless = endless.MatchString(script)
			m.mayHang = request.MatchString(script) && !timeLimit.MatchString(script)
			m.among = m.run.countPods(*exec)
		}
	}
}

// templateOf matches an output format that goes through all objects.
var templateOf = regexp.MustCompile(`(?:jsonpath|template)=.*(?:\*|range|\.\.).*`)

// findOddRow passes over a pattern that asks for an object by its name, which starts its row.
func (m *steps) findOddRow(command scenario.Kubectl, output string) (odd string) {
	subject, known := command.Subject()
	ofPods := subject.Ref.IsKind("Pod") || slices.ContainsFunc(workloads, subject.Ref.IsKind)
	if !known || !ofPods || subject.Ref.Name != "" || command.Verb() != "get" || strings.Contains(output, "apiVersion") {
		return ""
	}
	template := templateOf.FindString(strings.Join(command, " "))
	if template != "" && !strings.Contains(strings.TrimSpace(output), "\n") { // it has a word for each object
		output = strings.Join(strings.Fields(output), "\n")
	}
	onlyNames := subject.Selector == "" && (template == "" || strings.Contains(template, "name"))
	matched := false
	for row := range strings.Lines(strings.TrimSpace(output)) {
		switch at := m.pattern.Find(row); {
		case strings.HasPrefix(row, "NAME"), strings.TrimSpace(row) == "":
		case at == nil:
			odd = strings.TrimSpace(row)
		case at[0] < strings.IndexAny(row, " \t") || onlyNames && !strings.ContainsAny(row, " \t"):
			return ""
		default:
			matched = true
		}
	}
	if !matched {
		return ""
	}
	return odd
}

func (m *steps) notePartial(output string) {
	if found := onePodOfSeveral.FindString(output); found != "" && m.Step.Output != "" {
		m.partial = fmt.Sprintf("the step %s read only one replica (%s); use a `log` line, which reads all",
			m.Step.Name, found)
	}
}

var (
	// endlessPipe matches a filter after a loop, or after a command that follows something.
	endlessPipe = regexp.MustCompile(`(\bdone|\s-[fFw]\s[^|;]*)(\s+2>&1)?\s*\|\s*(grep|sed|awk|cut|tr)\b`)
	endless     = regexp.MustCompile(`\b(while|until|port-forward|proxy|yes)\b|` +
		`\s(-[fFwl]|--follow|--watch)\b|sleep (inf|\d{3})`)
	request = regexp.MustCompile(`\b(wget|curl|nc|telnet|psql|mysql|redis-cli|` +
		`mongosh|grpcurl|socat|ssh|s_client|flock)\b`)
	timeLimit  = regexp.MustCompile(`\s-\w*[Tmw]\s*\d|timeout|--max-time`)
	unbuffered = regexp.MustCompile(`--line-buffered|fflush|stdbuf|sed -u|grep -q|grep -m`)
)

var (
	onePodOfSeveral = regexp.MustCompile(`Found \d+ pods, using pod/\S+`)
	kubectlUsage    = regexp.MustCompile(`(?m)^error: unknown (shorthand flag|flag|command)\b`)
	notFound        = regexp.MustCompile(
		`(?m)(: not found|: command not found|applet not found|executable file not found in \$PATH.*)$`)
)

// neverRan says whether a step has ended on a mistake in its command, which no line expects.
func (m *steps) neverRan(end *timeline.Step) bool {
	if end.ExitCode == 0 || !kubectlUsage.MatchString(end.Output) &&
		(end.ExitCode < 126 || !notFound.MatchString(end.Output)) {
		return false
	}
	return !slices.ContainsFunc(m.run.scenario.Observations(), func(o scenario.Observation) bool {
		if o.Step == nil || o.Step.Name != end.Name {
			return false
		}
		pattern, err := scenario.CompilePattern(o.Step.Output)
		quoted := o.Step.Output != "" && (err != nil || pattern.Find(end.Output) != nil)
		return quoted || o.Step.ExitCode != nil && *o.Step.ExitCode >= 126
	})
}

// truth does not take one good round of a repeat for a pass, unless the repeat is there to try again.
func (m *steps) truth() (truth, string) {
	known, doubt := m.occurrences.truth()
	if m.slip != "" && (known == no || m.ends == 1) {
		return maybe, m.slip
	}
	if known != yes || m.role != showsPass || m.Absent || m.Count > 0 {
		return known, doubt
	}
	retries := slices.ContainsFunc(m.run.scenario.Steps, func(step scenario.Step) bool {
		return step.Repeat != nil && step.Repeat.Until != nil &&
			slices.ContainsFunc(step.Repeat.Steps, func(inner scenario.Step) bool { return inner.Name == m.Step.Name })
	})
	switch end := m.first.Step; {
	case m.unrepresentative() != "":
		return maybe, m.unrepresentative()
	case m.partial != "":
		return maybe, m.partial
	case m.oddRow != "":
		return maybe, fmt.Sprintf("the step %s lists several objects, and this one does not match: %.200s\n"+
			"use a `pod` or `object` line, which is said of each, or add `count: 1` if one is enough", m.Step.Name, m.oddRow)
	case !m.background && !retries && m.count < m.ends:
		return maybe, fmt.Sprintf("only %d of the step's %d rounds match; add `count: %[2]d` if all must, or `count: "+
			"1` if one is enough", m.count, m.ends)
	case end != nil && end.ExitCode != 0 && m.Step.ExitCode == nil && m.Step.Warning == "" && m.mayEcho(end):
		return maybe, Describe(m.first) + "\nthat is a failure; add the `exitCode` that is meant"
	}
	return yes, ""
}

// mayEcho says whether a failure matches only since any would, or since it repeats the name of what it did not find.
func (m *steps) mayEcho(end *timeline.Step) bool {
	return m.Step.Output == "" || m.pattern.Find(end.Text) != nil && nothingFound.MatchString(end.Output)
}

var nothingFound = regexp.MustCompile(`(?i)not ?found|no such|can't (?:open|stat|resolve|find)|bad address`)

// unrepresentative says why the pod that an exec step ran in does not stand for all that the step means.
// A line with a `count` says that this one pod is meant.
func (m *steps) unrepresentative() string {
	counts := func(o scenario.Observation) bool { return o.Step != nil && o.Step.Name == m.Step.Name && o.Count > 0 }
	const rollFirst = "wait for the rollout first, or add `count: 1` if the old pod is meant"
	switch {
	case slices.ContainsFunc(m.run.scenario.Observations(), counts):
	case m.among > 1:
		return fmt.Sprintf("the step %s ran in only one of the %d pods that it picks; "+
			"give each pod a step of its own, or add `count: 1` if one is enough", m.Step.Name, m.among)
	case m.inOldPod:
		return fmt.Sprintf("the step %s ran in a pod from before its template was changed; %s", m.Step.Name, rollFirst)
	case m.oldService != nil:
		return fmt.Sprintf("the step %s could reach only pods of %s from before their template was changed; %s",
			m.Step.Name, m.oldService, rollFirst)
	}
	return ""
}

// covers needs a step in the background to go on, unless the scenario asks about its end and so expects that.
func (m *steps) covers(now time.Duration) coverage {
	cover := m.occurrences.covers(now)
	if m.Absent || m.role == showsBug || m.role == showsPass && m.ofJob {
		cover.blind = m.partial
	}
	if m.background && m.buffered && m.ends == 0 {
		cover.blind = fmt.Sprintf("the step %s sends its output through a filter, which holds it back; "+
			"leave the filtering to `output`", m.Step.Name)
	}
	seeksFailure := m.role.seeksFailure(m.Observation)
	if seeksFailure {
		cover.blind = cmp.Or(m.unrepresentative(), m.unread(), cover.blind)
	}
	if m.background && m.ends == 0 && seeksFailure && !m.run.hasty {
		m.coversRunning(&cover, now)
	}
	if !m.background || m.ends == 0 || !m.Step.ByLine() || m.role == awaited || !m.Absent && m.role != showsBug ||
		m.endIsExpected() {
		return cover
	}
	const advice = "keep it running, or add a line for its end, such as `step: {name: %s, exitCode: 0}`"
	if m.ended < m.run.causeOf(m.Observation) {
		cover.blind = fmt.Sprintf(
			"the step %s had ended before the last step that acts, so its silence shows nothing; "+advice,
			m.Step.Name, m.Step.Name)
	}
	cover.ended = m.ended
	cover.endedWhy = fmt.Sprintf("the step %s ended before the `for` did, so its silence shows nothing; "+advice,
		m.Step.Name, m.Step.Name)
	return cover
}

// unread says why a step's output may lack something only because its command failed, or is empty.
func (m *steps) unread() string {
	isAbout := func(o scenario.Observation) bool { return o.Step != nil && o.Step.Name == m.Step.Name }
	if m.background || m.failure == nil || m.failures < m.ends || !m.Step.ByLine() || m.run.hasty ||
		slices.ContainsFunc(m.run.sightings(m.run.expected()), isAbout) {
		return ""
	}
	return Describe(m.failure) + "\nthat is a failure, so nothing was read; if it is meant, add a line with its `exitCode`"
}

// coversRunning says how far it is evidence that a command which is still running has not failed.
func (m *steps) coversRunning(cover *coverage, now time.Duration) {
	name, cause := m.Step.Name, m.run.causeOf(m.Observation)
	keptPrinting := m.output.steady() && m.endless && m.output.beats > m.all.beats+1
	if keptPrinting || m.mayHang {
		cover.until = m.output.last // only its next line shows that it did not hang
	}
	switch {
	case !m.Step.ByLine() && !m.endless:
		cover.blind = fmt.Sprintf("the step %s has not ended, so it may still fail; allow a longer `timeout`", name)
	case keptPrinting && m.output.quiet(m.run, now, 0):
		cover.blind = fmt.Sprintf("the step %s kept printing, and has stopped, so it may hang; "+
			"give its requests a timeout, and print a line in each round", name)
	case m.mayHang && (m.output.last <= cause || m.output.quiet(m.run, now, 0)):
		cover.blind = fmt.Sprintf("the step %s prints nothing, and would not if it hung; "+
			"give its requests a timeout, as with `wget -T 2`, or print a line in each round", name)
	}
}

func (m *steps) endIsExpected() bool {
	return slices.ContainsFunc(m.run.sightings(m.run.expected()), func(o scenario.Observation) bool {
		return o.Step != nil && o.Step.Name == m.Step.Name && !o.Step.ByLine()
	})
}

func (m *steps) witness() string {
	switch {
	case m.background:
		return fmt.Sprintf("read %s of the step %s", counted(m.lines, "line"), m.Step.Name)
	case m.ends == 1:
		return fmt.Sprintf("saw the step %s end", m.Step.Name)
	}
	return fmt.Sprintf("saw the step %s end %d times", m.Step.Name, m.ends)
}

func newStepOccurrences(c claim, o scenario.Observation) (*occurrences, error) {
	if o.Step.Warning == "" {
		return newOccurrences(c, o, likeStep)
	}
	// A warning is weighed as an output would be, near matches and secrets included.
	asOutput, err := newOccurrences(c, scenario.Observation{Step: &scenario.StepMatch{Output: o.Step.Warning}}, nil)
	if err != nil {
		return nil, err
	}
	if c.run.spelledTwice(o) {
		asOutput.relaxed = nil
	}
	return newOccurrences(c, o, func(run *runState, o scenario.Observation, e *timeline.Entry) []likeness {
		fields := likeStep(run, o, e)
		if fields == nil || e.Step == nil {
			return nil
		}
		best := no
		for _, warning := range e.Step.Warnings {
			best = max(best,
				asOutput.weigh(&timeline.Entry{Step: &timeline.Step{Output: warning}}, []likeness{same}).truth)
		}
		return append(fields, map[truth]likeness{no: different, maybe: near, yes: same}[best])
	})
}
