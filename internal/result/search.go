package result

import (
	"regexp"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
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
	// Problem says why there is no answer.
	Problem string `json:"problem,omitempty"`
}

// Finding is faults that break a scenario for good.
type Finding struct {
	// Folder has a scenario with those faults in it.
	Folder   string        `json:"folder"`
	Faults   []string      `json:"faults"`
	Verdict  judge.Verdict `json:"verdict"`
	Symptom  string        `json:"symptom"`
	Evidence []string      `json:"evidence"`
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
	Out  string `json:"out"`
	Runs int    `json:"runs"`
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

var unmetLine = regexp.MustCompile(`^fixed, line \d+ does not hold: (.*)`)

// Symptom is the same for two runs that went wrong in the same way, whatever their line numbers.
func (r Result) Symptom() string {
	if !r.Timeout {
		return "the bug's signature holds"
	}
	var unmet []string
	for _, quote := range r.Evidence {
		if match := unmetLine.FindStringSubmatch(quote); match != nil {
			unmet = append(unmet, match[1])
		}
	}
	return "this does not hold: " + strings.Join(unmet, "; ")
}
