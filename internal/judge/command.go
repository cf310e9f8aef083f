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

// SkipCode is the exit code by which a command says that it cannot judge a release, as for `git bisect run`.
const SkipCode = 125

// quotedLines is how much of a failed command's output is evidence.
const quotedLines = 8

// commandRun is what a recording shows of a run whose judge is the user's own command.
type commandRun struct {
	exit *timeline.Exit
	tail []string
	// faults has the effect that says most of each, and met those that something met while the command ran.
	faults []timeline.Effect
	met    []string
	// images are those that a pod could not get.
	images []string
}

func replayCommand(recording Recording, o *outline) (Outcome, error) {
	c := &commandRun{exit: o.exit}
	if err := recording(c.observe, "object", "journal", "log"); err != nil {
		return Outcome{}, err
	}
	outcome := c.outcome()
	outcome.Exit, outcome.Notes = c.exit, c.notes()
	if c.exit.Code != 0 {
		outcome.Evidence = append(outcome.Evidence, c.tail...)
	}
	if c.exit.Code != 0 && len(o.slow) > 0 {
		outcome.Notes = append(outcome.Notes,
			"the host was slow at times, for which the command's own limits do not allow")
	}
	return outcome, nil
}

var unpulled = regexp.MustCompile(`(?:Failed to pull image|Container image) "([^"]+)"(?::| is not present)`)

func (c *commandRun) observe(e *timeline.Entry) {
	switch {
	case e.Output != nil && e.Output.Step == scenario.CommandStep && strings.TrimSpace(e.Output.Message) != "":
		c.tail = append(c.tail[max(0, len(c.tail)-quotedLines+1):], Describe(e))
	case e.Fault != nil && !e.Fault.Undone:
		c.take(timeline.Effect{Fault: e.Fault.Text, Text: "met nothing"}, e.At)
	case e.Effect != nil:
		c.take(*e.Effect, e.Effect.From)
	case e.Event != nil:
		if match := unpulled.FindStringSubmatch(e.Event.Message); match != nil && !slices.Contains(c.images, match[1]) {
			c.images = append(c.images, match[1])
		}
	}
}

// take notes an effect whose news is from that time on. A fault in a repeat has to be met in one round.
func (c *commandRun) take(effect timeline.Effect, from time.Duration) {
	if effect.Met > 0 && from < c.exit.Ended {
		c.met = append(c.met, effect.Fault)
	}
	at := slices.IndexFunc(c.faults, func(known timeline.Effect) bool { return known.Fault == effect.Fault })
	if at < 0 {
		c.faults = append(c.faults, effect)
	} else {
		c.faults[at] = saysMore(c.faults[at], effect)
	}
}

func (c *commandRun) outcome() Outcome {
	exit, passed := c.exit, c.exit.Code == 0
	undecided := func(reason string) Outcome { return Outcome{Verdict: Inconclusive, Reason: reason} }
	switch idle := c.idleFault(); {
	case exit.TimedOut > 0:
		return undecided(
			exit.String() + "; raise --timeout or, if the hang is the bug, have the command fail by itself")
	case exit.Signal != "":
		return undecided(exit.String() + ", and so gave no answer")
	case exit.Code == SkipCode:
		return Outcome{Verdict: Skipped, Reason: exit.String()}
	case exit.Refused != "" && !passed:
		return Outcome{Verdict: Error, Reason: exit.Refused}
	case passed && exit.Connections == 0 && !exit.RanKubectl:
		return undecided(exit.String() + ", and never connected to the cluster; " +
			"check that it runs tests, and uses $KUBECONFIG")
	case idle != "" && (passed || len(c.met) == 0):
		return Outcome{Verdict: Inconclusive, Reason: exit.String() + ", but " + idle, IdleFault: true}
	case passed:
		return Outcome{Verdict: Fixed, Evidence: []string{exit.String()}, Witness: c.witness()}
	}
	return Outcome{Verdict: Bug, Evidence: []string{exit.String()}, Witness: c.witness()}
}

// idleFault says why the command has not been through all that the steps meant for it, or is empty.
func (c *commandRun) idleFault() string {
	for _, effect := range c.faults {
		if effect.Met == 0 || effect.Lapsed+effect.Spared != "" {
			return strings.TrimSuffix(effect.String()+"; "+effect.Advice, "; ")
		}
		if !slices.Contains(c.met, effect.Fault) {
			return fmt.Sprintf("it had ended before the fault %q was met", effect.Fault)
		}
	}
	if c.exit.Missed != "" {
		return fmt.Sprintf("it had ended before the step %q was done", c.exit.Missed)
	}
	return ""
}

func (c *commandRun) witness() (clauses []string) {
	if n := c.exit.Connections; n > 0 {
		times := cmp.Or(map[int]string{1: "once", 2: "twice"}[n], fmt.Sprint(n, " times"))
		clauses = append(clauses, "the command connected to the API server "+times)
	} else if c.exit.RanKubectl {
		clauses = append(clauses, "the command ran the release's kubectl, and never connected to the cluster")
	}
	for _, effect := range c.faults {
		if slices.Contains(c.met, effect.Fault) {
			clauses = append(clauses, effect.String())
		}
	}
	return clauses
}

func (c *commandRun) notes() (notes []string) {
	if c.exit.LeftBehind > 0 {
		notes = append(notes,
			fmt.Sprintf("relapse ended the processes that the command left running (%d)", c.exit.LeftBehind))
	}
	if c.exit.Code == 0 || c.exit.Code == SkipCode {
		return notes
	}
	if c.exit.Connections == 0 {
		notes = append(notes, "the command never connected to the cluster, so the cluster has no part in this")
	}
	if c.exit.Code == 126 || c.exit.Code == 127 {
		notes = append(notes, "a shell exits so if it cannot find or run a program")
	}
	for _, image := range c.images {
		notes = append(notes, fmt.Sprintf("a pod could not get the image %s, since the cluster has no network; "+
			"if the tests need it, add --load %[1]s", image))
	}
	return notes
}
