package judge

import (
	"regexp"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// standIns follows whether a run has met a limit of a stand-in, which the real part does not have.
type standIns struct {
	nfsHelper bool
	// nfsLimit quotes the first sign of that helper's limits: it cannot write, and it ends with the kubelet.
	nfsLimit string
}

var nfsLimit = regexp.MustCompile(`(?i)read-only file system|transport endpoint is not connected`)

func (s *standIns) observe(of *scenario.Scenario, e *timeline.Entry) {
	s.nfsHelper = s.nfsHelper || e.StandIn != nil && e.StandIn.NFSHelper
	hasServer := slices.ContainsFunc(of.Sidecars, func(side scenario.Sidecar) bool { return side.NFS != nil })
	if text := e.Text(); hasServer && s.nfsLimit == "" && text != nil && e.Journal == nil &&
		nfsLimit.MatchString(*text) {
		s.nfsLimit = Describe(e)
	}
}

// qualify takes back a bug that may be the stand-in's.
func (s *standIns) qualify(outcome Outcome) Outcome {
	if outcome.Verdict != Bug || !s.nfsHelper || s.nfsLimit == "" {
		return outcome
	}
	reason := "the userspace NFS helper cannot write, and ends with the kubelet; " +
		"run `modprobe nfs` to give nodes the kernel's client"
	return Outcome{Verdict: Inconclusive, Reason: reason, Evidence: []string{s.nfsLimit}}
}
