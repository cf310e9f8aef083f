package judge

import (
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/timeline"
)

// faults is what a recording shows of the faults of a run.
type faults struct {
	// idle are the API faults that no request has met, and met the others.
	idle, met []string
}

func (f *faults) observe(e *timeline.Entry) {
	switch {
	case e.Fault != nil && e.Fault.AwaitsRequest && !slices.Contains(f.met, e.Fault.Text):
		f.idle = append(f.idle, e.Fault.Text)
	case e.Request != nil && e.Request.Fault != "" && !slices.Contains(f.met, e.Request.Fault):
		f.met = append(f.met, e.Request.Fault)
		f.idle = slices.DeleteFunc(f.idle, func(text string) bool { return text == e.Request.Fault })
	}
}

// qualify takes back a verdict that the faults do not bear out.
func (f *faults) qualify(outcome Outcome) Outcome {
	for _, text := range f.idle {
		// To have come through a fault that never happened says nothing.
		idle := fmt.Sprintf("the fault %q matched no request; check its client, verb and resource", text)
		if outcome.Verdict == Fixed {
			return Outcome{Verdict: Inconclusive, Reason: idle, Notes: outcome.Notes, IdleFault: true}
		}
		outcome.Notes = append(outcome.Notes, idle)
	}
	return outcome
}
