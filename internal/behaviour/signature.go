package behaviour

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
)

// sign is an observation that holds on one release, and at the end not on the other.
type sign struct {
	shown scenario.Observation
	// opposite, if set, holds on the other release, and says more than the absence of shown.
	opposite *scenario.Observation
	// passing is set if the other release may pass through that state, and good if it shows that something works.
	passing, good bool
}

func stepSign(match scenario.StepMatch) *sign {
	return &sign{shown: scenario.Observation{Step: &match}}
}

func objectSign(ref string, n name, cel string) *sign {
	match := &scenario.ObjectMatch{Ref: ref, Namespace: n.namespace, CEL: cel}
	return &sign{shown: scenario.Observation{Object: match}, passing: true}
}

func not(line scenario.Observation) scenario.Observation {
	line.Absent = !line.Absent
	return line
}

// reverse is the sign of the other release.
func (s *sign) reverse() *sign {
	if s.opposite != nil {
		return &sign{shown: *s.opposite, passing: true}
	}
	return &sign{shown: not(s.shown), passing: true}
}

// signature asks for all signs. If the other release may pass through each, they must hold for that long.
// witness is added if they are only absences.
func signature(signs []*sign, hold time.Duration, witness scenario.Observation) (lines []scenario.Observation) {
	exclusive := slices.ContainsFunc(signs, func(s *sign) bool { return !s.passing })
	for _, s := range signs {
		line := s.shown
		if !exclusive || line.Absent {
			line.For = scenario.Duration(hold)
		}
		lines = append(lines, line)
	}
	if !slices.ContainsFunc(lines, func(line scenario.Observation) bool { return !line.Absent }) {
		lines = slices.Insert(lines, 0, witness)
	}
	return lines
}

// ErrNoSignature says that no difference can be written as a signature.
var ErrNoSignature = errors.New("none of the differences is something new on the later release")

// Bisectable returns the first of the differences that is new on the later release, with signatures for the end of
// the probe. They give bug wherever it shows.
func Bisectable(differences []Difference) (first Difference, bug, fixed []scenario.Observation, err error) {
	at := slices.IndexFunc(differences, func(d Difference) bool { return d.sign != nil && !d.sign.good && !d.Normal })
	if at < 0 {
		return first, nil, nil, ErrNoSignature
	}
	shown := *differences[at].sign
	shown.passing = true // what came before the last step counts only with a `for`
	if event := shown.shown.Event; event != nil {
		shown.shown.Event = new(*event)
		shown.shown.Event.Message = "" // the releases in between may word it otherwise
	}
	watched := probe.Ended(probe.WatchStep)
	bug = signature([]*sign{&shown}, 2*time.Second, watched)
	fixed = signature([]*sign{shown.reverse()}, 5*time.Second, watched)
	return differences[at], bug, fixed, nil
}

// ErrSame says that two runs showed nothing that tells them apart.
var ErrSame = errors.New("nothing differs")

// Signatures tells two releases apart from the moment that the application is installed. watch is how long both
// were watched. With faint, it falls back on what `compare` would not report, such as an event's new wording.
func Signatures(good, bad *Behaviour, watch time.Duration, faint bool) (bug, fixed []scenario.Observation, err error) {
	toBad, toGood := Diff(good, bad), Diff(bad, good)
	ofBad, ofGood := commandSigns(good, bad), commandSigns(bad, good)
	if len(ofBad)+len(ofGood) == 0 {
		ofBad, ofGood = toBad.signs(false), toGood.signs(false)
	}
	if len(ofBad)+len(ofGood) == 0 && faint {
		ofBad, ofGood = toBad.signs(true), toGood.signs(true)
	}
	switch {
	case len(ofBad)+len(ofGood) == 0:
		return nil, nil, ErrSame
	case len(ofBad) == 0:
		ofBad = []*sign{ofGood[0].reverse()}
	case len(ofGood) == 0:
		ofGood = []*sign{ofBad[0].reverse()}
	}
	// A state must outlast, by a wide margin, the time in which the other release was still on its way.
	hold := func(other *Behaviour) time.Duration { return max(watch, 3*other.settled).Round(time.Second) }
	return signature(ofBad, hold(good), bad.witness()), signature(ofGood, hold(bad), good.witness()), nil
}

// signs returns the most telling. With faint, those are of what `compare` would not report.
func (f Findings) signs(faint bool) (signs []*sign) {
	const most = 3
	if faint && len(f.hints) > 0 {
		return f.hints[:1]
	}
	for _, d := range f.Differences {
		if d.sign != nil && d.Normal == faint && len(signs) < most {
			signs = append(signs, d.sign)
		}
	}
	return signs
}

// witness shows that the application got as far as it did.
func (s *Behaviour) witness() scenario.Observation {
	for _, n := range keysOf(s.fates) {
		if !s.fates[n].bad() {
			return s.readyLine(n)
		}
		if pod := s.fates[n].pod; pod != nil {
			return inPhase(n, pod.Status.Phase)
		}
	}
	if len(s.commands) > 0 {
		return probe.Ended(s.commands[len(s.commands)-1].Name)
	}
	return probe.Ended(probe.InstallStep)
}

// volatile matches what differs between any two runs: UIDs, times, addresses, ids, generated suffixes and numbers.
var volatile = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}[-_]\d\d[-_]\d\d[T_ ][\d:._]+Z?|` +
	`\b[0-9a-f]{12,}\b|\brun-[a-z0-9]{5,8}\b|(` + scenario.GeneratedSuffix + `)+\b|` +
	`\b(\d[\d.:]*(ns|µs|ms|s|m|h)?){2,}|\b\d+(ns|µs|ms|s|m|h)\b`)

// Mask turns a message into a pattern that matches it in any run.
func Mask(message string) string {
	var literals []string
	for _, literal := range volatile.Split(strings.TrimSpace(message), -1) {
		literals = append(literals, regexp.QuoteMeta(strings.Join(strings.Fields(literal), " ")))
	}
	pattern := strings.Join(slices.DeleteFunc(literals, func(s string) bool { return s == "" }), ".*")
	if strings.ContainsAny(strings.TrimSpace(message), "\n\t") || strings.Contains(message, "  ") {
		pattern = strings.ReplaceAll(pattern, " ", `\s+`)
	}
	return pattern
}
