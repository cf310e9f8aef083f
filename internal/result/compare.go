package result

// Comparison says how an application differs between two releases.
type Comparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Upgrade is set if one cluster went from one to the other.
	Upgrade     bool         `json:"upgrade"`
	Differences []Difference `json:"differences"`
	// Tried says what ran on both releases, and Untried what the answer does not cover. Each starts with its object.
	Tried   []string `json:"tried,omitzero"`
	Untried []string `json:"untried,omitzero"`
	// SeenOnce has the differences that only one of the two rounds showed.
	SeenOnce []Difference `json:"seenOnce,omitempty"`
	// Normal counts the differences that were left out as normal, and Unconfirmed those of SeenOnce.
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

// Title is the object and what differs about it.
func (d Difference) Title() string { return Place(d.Object, d.Namespace) + ": " + d.What }
