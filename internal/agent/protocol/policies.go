package protocol

// What a node has of the controller that enforces NetworkPolicies.
const (
	// PolicyProgram is the name of its binary, and of its component in a Status.
	PolicyProgram = "network-policies"
	PolicyUnit    = "/etc/systemd/system/relapse-network-policies.service"
	PolicyAddress = "127.0.0.1:10701"
	// ProbeDSCP marks the packets of relapse's own requests, which no policy stops. It is a value for local use.
	ProbeDSCP = 3
)
