package result

// Comparison says how an application differs between two releases.
type Comparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Upgrade is set if one cluster went from one to the other.
	Upgrade bool `json:"upgrade"`
	// Next is set if From and To are releases of the application, on this one of Kubernetes.
	Next        string       `json:"nextOn,omitempty"`
	Differences []Difference `json:"differences"`
	// Traffic has each Service's figures, which are those of To if there were two clusters. Stages is what went on
	// meanwhile.
	Traffic []Traffic `json:"traffic,omitzero"`
	Stages  []Stage   `json:"stages,omitempty"`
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
	// When says at which point of a rehearsal it first showed, such as "on 1.33.4".
	When string `json:"when,omitempty"`
	// Normal is set for one that any application would show, or that its next release is meant to.
	Normal bool `json:"normal,omitempty"`
}

// Title is the object and what differs about it.
func (d Difference) Title() string { return Place(d.Object, d.Namespace) + ": " + d.What }

// Traffic is what came of the requests to one Service.
type Traffic struct {
	Service string `json:"service"`
	// Namespace is empty for the run's own.
	Namespace         string  `json:"namespace,omitempty"`
	Requests          int     `json:"requests"`
	Failed            int     `json:"failed"`
	LongestGapSeconds float64 `json:"longestGapSeconds"`
	// Probes says what was requested, such as "GET / on port 80".
	Probes []string `json:"probes"`
	// OneReplica is set if a gap is no difference, as long as it ends.
	OneReplica bool  `json:"oneReplica,omitempty"`
	Gaps       []Gap `json:"gaps"`
}

// Gap is a time in which requests failed. It starts so long after the run did.
type Gap struct {
	Port         int     `json:"port"`
	StartSeconds float64 `json:"startSeconds"`
	Seconds      float64 `json:"seconds"`
	Failed       int     `json:"failed"`
	// Error is that of its first request, and During the Stage in which that was sent.
	Error  string `json:"error"`
	During string `json:"during"`
}

// Stage is a part of a run, such as the drain of one node.
type Stage struct {
	Text         string  `json:"text"`
	StartSeconds float64 `json:"startSeconds"`
	Seconds      float64 `json:"seconds"`
}
