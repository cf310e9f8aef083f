package result

import "fmt"

// Bisect is a bisect's answer. Before and After are nil if it found none, and Problem says why.
type Bisect struct {
	Scenario string  `json:"scenario"`
	Before   *Result `json:"before"`
	After    *Result `json:"after"`
	// Untried lists the releases between the two that gave no answer.
	Untried []Result `json:"untried,omitempty"`
	// Compare links to the upstream changes between the two.
	Compare string   `json:"compare,omitempty"`
	Rate    *Rate    `json:"rate,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Problem string   `json:"problem,omitempty"`
}

// Rate is how often a flaky bug shows, and what follows from that.
type Rate struct {
	Hits int `json:"hits"`
	Runs int `json:"runs"`
	// CleanRuns is how many it took to call a release fixed.
	CleanRuns int `json:"cleanRuns"`
	// Confidence is the least chance that the boundary is real, if the bug is as frequent wherever it is.
	Confidence float64 `json:"confidence"`
}

// OtherChanges names what differs between the clusters of two runs, besides Kubernetes.
func OtherChanges(before, after Result) (changes []string) {
	if before.RuntimeVersion != after.RuntimeVersion {
		changes = append(changes,
			fmt.Sprintf("%s from %s to %s", after.Runtime, before.RuntimeVersion, after.RuntimeVersion))
	}
	if before.EtcdVersion != after.EtcdVersion && before.EtcdVersion != "" && after.EtcdVersion != "" {
		changes = append(changes, fmt.Sprintf("etcd from %s to %s", before.EtcdVersion, after.EtcdVersion))
	}
	return changes
}
