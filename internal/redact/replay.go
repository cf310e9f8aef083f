package redact

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// checksumSign comes between the name of a probe that had a secret in it, and the checksum of its real name.
	checksumSign = " #"
	// standIn is the value of a variable that a saved run has hidden. Unlike Mask, it is valid wherever a word is.
	standIn = "redacted-value"
)

// WithStandIns returns the variables of a saved result, fit to load its scenario for Replay.
func WithStandIns(vars map[string]string) map[string]string {
	loadable := maps.Clone(vars)
	for name, value := range vars {
		loadable[name] = strings.ReplaceAll(value, Mask, standIn)
	}
	return loadable
}

// Replay judges a saved timeline. What the scenario itself says, such as a path with a token, is put back first.
// It gives no verdict that would rest on what is gone.
func Replay(s *scenario.Scenario, path string) (judge.Outcome, error) {
	var vars scenario.Vars
	var end timeline.End
	var recorded []string
	err := timeline.Scan(path, func(e *timeline.Entry) {
		switch {
		case e.Judging != nil:
			vars = e.Judging.Vars
		case e.End != nil:
			end = *e.End
		case e.Listen != nil && strings.Contains(e.Listen.Source.Probe, Mask):
			recorded = append(recorded, e.Listen.Source.Probe)
		}
	}, timeline.Bulk...)
	if err != nil {
		return judge.Outcome{}, err
	}
	if lacks := lacksOf(s, end); len(lacks) > 0 && end.Broken+end.Unmet == "" {
		return judge.Outcome{Verdict: judge.Inconclusive,
			Reason:   "the recording cannot answer this scenario; run it again",
			Evidence: lacks}, nil
	}
	probes := realNames(recorded, s, vars)
	return judge.Replay(s, func(visit func(*timeline.Entry), leaveOut ...string) error {
		return timeline.Scan(path, func(e *timeline.Entry) {
			if len(probes) > 0 {
				eachString(reflect.ValueOf(e), "", func(_, text string) string { return cmp.Or(probes[text], text) })
			}
			if step := e.Step; step != nil && step.Round == 0 && step.Index < len(s.Steps) {
				if now := judge.StepEntry(s.Steps[step.Index], step.Place(), vars).Text; couldBe(step.Text, now) {
					step.Text = now
				}
			}
			visit(e)
		}, leaveOut...)
	})
}

func lacksOf(s *scenario.Scenario, end timeline.End) (lacks []string) {
	if end.Renamed {
		lacks = append(lacks, "a secret was taken out of a name in the recording")
	}
	for _, o := range s.Signatures() {
		// A probe's path only has to be the same as it was.
		uses := strings.Count(o.String(), standIn) - strings.Count(o.Need().Probe.Path, standIn)
		if uses > 0 && len(o.AnyOf) == 0 {
			lacks = append(lacks, fmt.Sprintf("line %d uses a variable that a secret was taken out of", o.Line))
		}
	}
	return lacks
}

// realNames finds, for each recorded probe with a secret in its name, the one probe of the scenario that it is.
func realNames(recorded []string, s *scenario.Scenario, vars scenario.Vars) map[string]string {
	var asked []string
	for _, o := range s.Observations() {
		if need := scenario.Filled(o, vars).Need(); need.Source == scenario.Probes &&
			!slices.Contains(asked, need.ProbeName()) {
			asked = append(asked, need.ProbeName())
		}
	}
	names, claims := map[string]string{}, map[string]int{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(recorded))) {
		at := max(0, strings.LastIndex(name, checksumSign))
		hidden, checksum := name[:at], strings.TrimPrefix(name[at:], checksumSign)
		alike := slices.DeleteFunc(slices.Clone(asked), func(whole string) bool { return !couldBe(hidden, whole) })
		same := slices.DeleteFunc(slices.Clone(alike),
			func(whole string) bool { return timeline.Checksum(whole) != checksum })
		if len(same) == 0 {
			same = slices.DeleteFunc(alike, func(whole string) bool { return !strings.Contains(whole, standIn) })
		}
		if len(same) == 1 {
			names[name] = same[0]
			claims[same[0]]++
		}
	}
	maps.DeleteFunc(names, func(_, whole string) bool { return claims[whole] > 1 })
	return names
}

// couldBe says whether hiding a secret could have made hidden of text.
func couldBe(hidden, text string) bool {
	if !strings.Contains(hidden, Mask) {
		return false
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(hidden), regexp.QuoteMeta(Mask), ".*")
	matches, _ := regexp.MatchString("^(?s:"+pattern+")$", text) // one that is too long matches nothing
	return matches
}
