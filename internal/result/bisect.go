package result

import "github.com/relapse-project/relapse/internal/search/bisect"

// Bisect is a bisect's answer. Before and After are nil if it found none, and Problem says why.
type Bisect struct {
	Scenario string  `json:"scenario"`
	Before   *Result `json:"before"`
	After    *Result `json:"after"`
	// Untried lists the releases between the two that gave no answer.
	Untried []Result `json:"untried,omitempty"`
	// Compare links to the upstream changes between the two.
	Compare string       `json:"compare,omitempty"`
	Rate    *bisect.Rate `json:"rate,omitempty"`
	Notes   []string     `json:"notes,omitempty"`
	Problem string       `json:"problem,omitempty"`
}
