package protocol

import "time"

// The cluster IPs that kubeadm gives the API server and DNS, with kind's service range.
const (
	APIServiceIP = "10.96.0.1"
	DNSServiceIP = "10.96.0.10"
)

// Chaos is a fault that a process on a node keeps up. One field is set.
type Chaos struct {
	Delay  *Delay  `json:"delay,omitempty"`
	DNS    *DNS    `json:"dns,omitempty"`
	Stress *Stress `json:"stress,omitempty"`
	IO     *IO     `json:"io,omitempty"`
}

// Delay holds back the packets that iptables sends to a queue.
type Delay struct {
	Queue           uint16
	Latency, Jitter time.Duration
}

// DNS gives pods a wrong answer for the names that match a pattern.
type DNS struct {
	Name, Answer string
	// Address is the node's own.
	Address string
}

// Stress uses processors or memory inside a container's cgroup.
type Stress struct {
	Container string
	CPUs      int
	Bytes     int64
}

// IO makes reads and writes under a folder fail, or wait.
type IO struct {
	Path, Error string
	Latency     time.Duration
}

// ProxyCommand is a line of the API proxy's input. One field is set, and the proxy answers each but Crashed with Done.
type ProxyCommand struct {
	Start *ProxyStart `json:"start,omitempty"`
	Add   *APIRule    `json:"add,omitempty"`
	// Remove is a rule's ID, and Crashed that of a request whose client has been killed.
	Remove  int `json:"remove,omitempty"`
	Crashed int `json:"crashed,omitempty"`
}

// ProxyStart puts the proxy between the API server and its clients.
type ProxyStart struct {
	// Address is the control plane's, and Sources are the ranges whose requests are taken.
	Address string
	Sources []string
	// Writes asks for every write, and not only for the requests that a rule matches.
	Writes bool
}

// APIRule is an API fault.
type APIRule struct {
	ID int
	// Client is a component, or pod/NAME in Namespace. Names may have a *.
	Client, Namespace    string
	Verb, Resource, Name string
	// The first After matches are let through, and at most Times are hit, if that is above 0.
	After, Times int

	Status                  int
	Latency                 time.Duration
	LoseReply, Stale, Crash bool
}

// ProxyEvent is a line of the API proxy's output.
type ProxyEvent struct {
	Done    bool        `json:"done,omitempty"`
	Request *APIRequest `json:"request,omitempty"`
	// Rule is the ID of the rule that hit the request. If Crash is above 0, the reply waits for that number in Crashed.
	Rule  int `json:"rule,omitempty"`
	Crash int `json:"crash,omitempty"`
}

// APIRequest is a request to the API server.
type APIRequest struct {
	Client          string `json:"client"`
	ClientNamespace string `json:"clientNamespace,omitempty"`
	Verb            string `json:"verb"`
	// Resource is as in a role, such as pods or pods/status.
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}
