package result

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Hunt is a hunt's answer.
type Hunt struct {
	Scenario   string    `json:"scenario"`
	Kubernetes string    `json:"kubernetes"`
	Seed       uint64    `json:"seed"`
	Findings   []Finding `json:"findings"`
	// Runs counts those of this command. Planned and Attempts also cover the commands that it resumed.
	Runs     int       `json:"runs"`
	Planned  int       `json:"planned"`
	Attempts []Attempt `json:"attempts"`
	// Unconfirmed has the faults with which a run gave bug, and that did not become a finding, each with the reason.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// Tried counts the candidates that got an answer, by their sort of fault. Untried has the others.
	Tried   []string `json:"tried,omitzero"`
	Untried []string `json:"untried,omitzero"`
	// Open is set if the same command has more to try.
	Open bool `json:"open,omitempty"`
	// Problem says why there is no answer.
	Problem string `json:"problem,omitempty"`
}

// Finding is faults that break a scenario for good.
type Finding struct {
	// Folder has a scenario with those faults in it.
	Folder string `json:"folder"`
	// Needs names the variables that it must be given with --var, since their values are secret.
	Needs []string `json:"needs,omitempty"`
	// Command is the user's own, if that was the judge. It is only shown, and never run from here.
	Command  string        `json:"command,omitempty"`
	Faults   []string      `json:"faults"`
	Verdict  judge.Verdict `json:"verdict"`
	Symptom  string        `json:"symptom"`
	Evidence []string      `json:"evidence"`
	// Oracle says what noticed it: signature, end-state, writes, crash or never-settles.
	Oracle string `json:"oracle"`
	// Struck says when each fault did, Diff how the run differs from clean ones, and Log what the
	// controller wrote then.
	Struck []string `json:"struck,omitempty"`
	Diff   []string `json:"diff,omitempty"`
	Log    []string `json:"log,omitempty"`
	// Also lists other faults that showed the same once.
	Also []string `json:"also,omitempty"`
	// Shrunk is set once nothing more could be taken out of the scenario.
	Shrunk bool `json:"shrunk"`
}

// Attempt is faults that a hunt has tried, and what came of it.
type Attempt struct {
	Faults string `json:"faults"`
	Fate   string `json:"fate"`
	Why    string `json:"why,omitempty"`
}

// Shrink is a shrink's answer.
type Shrink struct {
	Out string `json:"out"`
	// Needs is as in Finding.
	Needs []string `json:"needs,omitempty"`
	Runs  int      `json:"runs"`
	// Good is the release on which the scenario still gives fixed, if one was checked.
	Good   string `json:"good,omitempty"`
	Before Size   `json:"before"`
	After  Size   `json:"after"`
	// Tries is how many runs each candidate got to show the bug.
	Tries int `json:"tries"`
	// Complete is false if it was cut short, and the scenario is the best so far.
	Complete bool `json:"complete"`
}

// Size is how much a scenario has.
type Size struct {
	Steps   int `json:"steps"`
	Objects int `json:"objects"`
	Lines   int `json:"lines"`
}

var (
	unmetLine = regexp.MustCompile(`^fixed, line \d+ does not hold: (.*)`)
	modifiers = regexp.MustCompile(`(, (for|absent|ever|count|since): [^,{}]*)+$`)
)

func (r Result) unmetTexts() (texts []string) {
	for _, quote := range r.Evidence {
		if match := unmetLine.FindStringSubmatch(quote); match != nil {
			texts = append(texts, match[1])
		}
	}
	return texts
}

// Symptom is the same for two runs that went wrong in the same way, whatever their line numbers.
func (r Result) Symptom() string {
	if r.ExitCode != nil {
		return "the command fails"
	} else if !r.Timeout {
		return "the bug's signature holds"
	}
	return "this does not hold: " + strings.Join(r.unmetTexts(), "; ")
}

// Unmet says whether a timeout rests on a line of `fixed`, which has its variables filled in.
func (r Result) Unmet(line scenario.Observation) bool {
	return r.Timeout && slices.ContainsFunc(r.unmetTexts(), func(text string) bool {
		// The evidence has had its secrets taken out.
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(modifiers.ReplaceAllString(text, ""), ""))
		pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(timeline.Mask), ".*")
		matches, _ := regexp.MatchString("^"+pattern+"$", line.Bare().String()) // it is quoted
		return matches
	})
}

// StoppedAtWait says whether the run ended at a wait that is known not to have held.
func (r Result) StoppedAtWait() bool { return r.Verdict == judge.Inconclusive && r.UnmetStep > 0 }

// FailsLike says whether two runs have the same sorts of trouble with their pods. If both stopped at a wait,
// or neither has any such trouble, they must also have stopped at the same step.
func (r Result) FailsLike(other Result) bool {
	troubles := r.troubles()
	stepMatters := len(troubles) == 0 || r.StoppedAtWait() && other.StoppedAtWait()
	return slices.Equal(troubles, other.troubles()) && (!stepMatters || r.UnmetStep == other.UnmetStep)
}

var (
	crashed = regexp.MustCompile(`container (\S+) [^;]*last exited with code`)
	stuck   = regexp.MustCompile(`is not scheduled|is waiting with \w+|is Running and not ready|^has failed`)
)

// troubles leaves out the pods' names, counts, and the stage of its loop that a crashing container was at.
func (r Result) troubles() (all []string) {
	for _, w := range r.Workloads {
		if match := crashed.FindStringSubmatch(w.State); match != nil {
			all = append(all, match[1]+" crashes")
		} else {
			all = append(all, stuck.FindAllString(w.State, -1)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
