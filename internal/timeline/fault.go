package timeline

// Fault is a fault that has taken effect, or has been undone.
type Fault struct {
	Text   string `json:"text"`
	Undone bool   `json:"undone,omitempty"`
	// Momentary marks one that ends by itself, such as a restart.
	Momentary bool `json:"momentary,omitempty"`
	// AwaitsRequest marks an API fault, which does nothing until a Request names it.
	AwaitsRequest bool `json:"awaitsRequest,omitempty"`
}

// Request is a request to the API server that a fault has hit, or a write that was recorded.
type Request struct {
	// Client is a component, or pod/NAME in ClientNamespace.
	Client          string `json:"client"`
	ClientNamespace string `json:"clientNamespace,omitempty"`
	Verb            string `json:"verb"`
	Resource        string `json:"resource"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	// Fault is the Text of the fault that hit it.
	Fault string `json:"fault,omitempty"`
}
