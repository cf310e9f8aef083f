package scenario

import (
	"cmp"
	"fmt"
	"time"
)

// Duration is a time such as 90s or 2m30s.
type Duration time.Duration

// UnmarshalText reads a positive duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration; write it like 30s or 2m30s, or 48h for two days", text)
	} else if parsed <= 0 {
		return fmt.Errorf("%q is not above zero; write a duration like 30s, or leave it out", text)
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return time.Duration(d).String() }

// Limit is how long a step may take.
func (s *Scenario) Limit(step Step) time.Duration {
	own := time.Duration(step.Sleep + step.Settle)
	if step.Wait != nil {
		own = LongestFor([]Observation{*step.Wait})
	}
	switch {
	case step.Timeout > 0:
		return time.Duration(step.Timeout)
	case step.Background, step.Repeat != nil && step.Repeat.Times > 0, step.Upgrade != nil && step.Upgrade.Drain:
		return s.Stretch(24 * time.Hour) // the run ends the first, and the parts of the others have limits of their own
	case step.Traffic != nil:
		return s.Stretch(20 * time.Second) // for the first answers
	case step.Repeat != nil:
		own = LongestFor([]Observation{*step.Repeat.Until})
	case step.Helm != nil:
		own = s.Stretch(3 * time.Minute) // Helm gives its hooks five minutes
	case step.Upgrade != nil:
		own = s.Stretch(time.Duration(len(s.Cluster.NodeNames())+s.Cluster.ControlPlanes()-1) * time.Minute)
	}
	return own + s.Stretch(2*time.Minute)
}

// Deadline is how long after the last step a signature may take.
func (s *Scenario) Deadline() time.Duration {
	return cmp.Or(time.Duration(s.Timeout), LongestFor(s.Signatures())+s.Stretch(time.Minute))
}

// LongestFor is the longest `for` among the observations.
func LongestFor(observations []Observation) time.Duration {
	var longest Duration
	for _, o := range flatten(observations) {
		longest = max(longest, o.For)
	}
	return time.Duration(longest)
}

// TimeScale is the factor by which the scenario's times have been stretched.
func (s *Scenario) TimeScale() float64 { return max(1, s.timeScale) }

// Stretch applies the time scale to a limit of relapse's own.
func (s *Scenario) Stretch(d time.Duration) time.Duration {
	return time.Duration(float64(d) * s.TimeScale())
}

// Stretched returns the case with every time that was written multiplied by scale, for a slow host.
// The scale replaces any earlier one.
func (s *Scenario) Stretched(scale float64) *Scenario {
	written := cmp.Or(s.unstretched, s)
	if scale <= 1 {
		return written
	}
	stretched := rewritten(*written,
		rewriter{duration: func(d Duration) Duration { return Duration(float64(d) * scale) }})
	stretched.timeScale, stretched.unstretched = scale, written
	return &stretched
}
