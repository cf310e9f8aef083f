package protocol

import "time"

// Request asks the agent's probe for a GET of each URL. It replies with a list of Answers in the same order.
type Request struct {
	URLs []string `json:"urls"`
	// Connect limits the wait for a connection, and Timeout the whole of one GET.
	Connect time.Duration `json:"connect"`
	Timeout time.Duration `json:"timeout"`
	// Limit is how many bytes of the body to read.
	Limit int `json:"limit"`
	// Certificate and Key, in PEM, are the client's.
	Certificate []byte `json:"certificate,omitempty"`
	Key         []byte `json:"key,omitempty"`
}

// Answer is what came of one GET.
type Answer struct {
	Status    int    `json:"status,omitempty"`
	Body      []byte `json:"body,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	// Error is set, in place of those, if there was no whole answer.
	Error string        `json:"error,omitempty"`
	Took  time.Duration `json:"took"`
}
