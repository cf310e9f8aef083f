package result

// Comparison says how an application differs between two releases.
type Comparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Upgrade is set if one cluster went from one to the other.
	Upgrade     bool         `json:"upgrade"`
	Differences []Difference `json:"differences"`
	// Normal counts the differences that were left out as normal, and Unconfirmed those that a second run did not show.
	Normal      int `json:"normal,omitempty"`
	Unconfirmed int `json:"unconfirmed,omitempty"`
	// Broken lists what fails on both releases, and so could hide a difference.
	Broken []string `json:"broken,omitempty"`
	// Scenario is the folder of the scenario that was saved for a bisect.
	Scenario string `json:"scenario,omitempty"`
	// Problem says why there is no answer.
	Problem string `json:"problem,omitempty"`
}

// Difference is one thing that differs.
type Difference struct {
	// Object is KIND/NAME. Namespace is empty for the run's own, and for a cluster-wide object.
	Object    string `json:"object"`
	Namespace string `json:"namespace,omitempty"`
	What      string `json:"what"`
	From      string `json:"from"`
	To        string `json:"to"`
	// Normal is set for one that any application would show.
	Normal bool `json:"normal,omitempty"`
}
