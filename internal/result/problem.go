package result

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Problem is something to put right in a scenario, for a program that edits it.
type Problem struct {
	File string `json:"file"`
	// Line is 0 for a problem of the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Nearest is what a run saw that came closest to that line, or why it is not known.
	Nearest string `json:"nearest,omitempty"`
	Next    string `json:"next"`
}

// Mistakes lists what an error of loading scenarios holds. file stands in for one that names no file.
func Mistakes(err error, file string) (problems []Problem) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // each part is looked at
		for _, part := range joined.Unwrap() {
			problems = append(problems, Mistakes(part, file)...)
		}
		return problems
	}
	if err == nil {
		return nil
	}
	problem := Problem{File: file, Message: err.Error()}
	if mistake, ok := errors.AsType[*scenario.Error](err); ok {
		problem = Problem{File: mistake.File, Line: mistake.Line, Message: mistake.Message}
	}
	_, advice, _ := strings.Cut(problem.Message, "; ") // that is where a message has it
	problem.Next = cmp.Or(advice, "correct that, and validate again; `relapse schema` prints each key and its type")
	return []Problem{problem}
}

var (
	ofLine = regexp.MustCompile(`^(?:(\w+), )?line (\d+)\b`)
	ofStep = regexp.MustCompile(`\.ya?ml:(\d+): `)
)

// ProblemsIn says where in its scenario a run went wrong, if it gave no answer, an unexpected one, or one that rests
// on a timeout.
func (r Result) ProblemsIn(s *scenario.Scenario) (problems []Problem) {
	if !r.Undecided() && !r.Contradicts() && !r.Timeout || r.Reason == Interrupted {
		return nil
	}
	for _, quote := range r.Evidence {
		if found := ofLine.FindStringSubmatch(quote); found != nil {
			message, nearest, _ := strings.Cut(quote, "\n")
			line, _ := strconv.Atoi(found[2]) // it is digits
			problems = append(problems, Problem{s.Source, line, message, nearest, r.nextFor(found[1], nearest)})
		}
	}
	if problems != nil {
		return problems
	}
	whole := Problem{File: s.Source, Message: r.Reason, Nearest: strings.Join(r.Evidence, "\n")}
	whole.Nearest = strings.TrimSpace(strings.TrimPrefix(whole.Nearest, r.Reason))
	switch step := ofStep.FindStringSubmatch(r.Reason); {
	case step != nil:
		whole.Line, _ = strconv.Atoi(step[1]) // it is digits
		whole.Next = "correct this step or, if its failure is part of the bug, add `allowFailure: true` and a `name`"
	case r.Verdict == judge.Error:
		whole.Next = "if the bug itself breaks a component, list that under `breaks`; otherwise read the run's logs"
	case r.Contradicts():
		whole.Message = "the verdict is " + string(r.Verdict) + ", and " + string(r.Expected) + " was expected"
		whole.Line, whole.Next = firstLine(s, r.Verdict), "if the steps are not those of the report, complete them; "+
			"if this signature holds with and without the bug, make it stricter. Change the case only if it is wrong"
	default:
		whole.Line = firstLine(s, cmp.Or(r.Expected, judge.Bug))
		whole.Next = "make each signature false wherever the other is true, and true only after the trigger"
	}
	return []Problem{whole}
}

func firstLine(s *scenario.Scenario, of judge.Verdict) int {
	if of == judge.Bug && len(s.Bug) > 0 {
		return s.Bug[0].Line
	} else if len(s.Fixed) > 0 {
		return s.Fixed[0].Line
	}
	return 0
}

// nextFor says what to do about a line of that signature which did not hold.
func (r Result) nextFor(signature, nearest string) string {
	const again = ", and try that on this recording with `relapse judge`"
	switch {
	case signature == "":
		return "run the scenario again"
	case signature != "bug" && signature != "fixed" && signature != "control":
		return "the steps did not get this far; correct the ones before, or this line"
	case r.Expected == judge.Bug && signature == "fixed", r.Expected == judge.Fixed && signature == "bug":
		return "nothing, since this release should not satisfy it"
	case strings.Contains(nearest, "nearly matches"):
		return "copy the wording of what nearly matches" + again
	case strings.Contains(nearest, "true so far"):
		return "allow a longer `timeout`"
	case strings.HasPrefix(nearest, "seen:"):
		return "if what was seen is harmless, narrow the line or add `since`" + again
	}
	return "if the nearest thing seen is what the line means, correct the line" + again +
		"; otherwise add the steps that bring it about"
}
