package catalogue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// MeasuredFile is where `make sweep` keeps its results.
const MeasuredFile = "scenarios/measured.json"

// Measured is the verdict of each exact scenario on each release.
type Measured struct {
	Version   int                    `json:"version"`
	Scenarios map[string]Measurement `json:"scenarios"`
}

// Measurement is one scenario's row.
type Measurement struct {
	Verdicts map[string]judge.Verdict `json:"verdicts"`
	// Reasons says why a release gave no answer.
	Reasons map[string]string `json:"reasons,omitempty"`
}

// Measurements returns the built-in results.
var Measurements = sync.OnceValues(func() (measured Measured, err error) {
	content, err := relapse.Files.ReadFile(MeasuredFile)
	if err == nil {
		err = json.Unmarshal(content, &measured)
	}
	return measured, err
})

// MeasurementOf returns a scenario's row, which is empty unless it is the built-in scenario of that name.
func MeasurementOf(s *scenario.Scenario) Measurement {
	measured, _ := Measurements() // a test reads it
	if own, err := builtIn(s.Name); err != nil || own.Hash != s.Hash {
		return Measurement{}
	}
	return measured.Scenarios[s.Name]
}

// Releases lists the measured releases, oldest first.
func (m Measured) Releases() []string {
	versions := map[string]judge.Verdict{}
	for _, row := range m.Scenarios {
		maps.Copy(versions, row.Verdicts)
	}
	return slices.SortedFunc(maps.Keys(versions), release.CompareText)
}

// Affected names the releases that had the bug. A range spans no release that other scenarios were run on and this was
// not.
func (m Measurement) Affected() string {
	var spans []judge.Span
	all, _ := Measurements() // a test reads it
	for _, version := range all.Releases() {
		spans = judge.Extend(spans, version, m.Verdicts[version])
	}
	var ranges []string
	for _, span := range spans {
		if span.Verdict == judge.Bug {
			ranges = append(ranges, span.Releases())
		}
	}
	if run, known := len(m.Verdicts), len(all.Releases()); run < known && len(ranges) > 0 {
		return fmt.Sprintf("%s (%d of %d releases run)", strings.Join(ranges, ", "), run, known)
	}
	return strings.Join(ranges, ", ")
}

// Affected says which releases have a scenario's bug: as measured, as its cases say, or as reported.
func Affected(s *scenario.Scenario) string {
	if s.Fidelity != "exact" {
		return strings.TrimSuffix("reported: "+s.Reported, "reported: ")
	}
	if measured := MeasurementOf(s).Affected(); measured != "" {
		return measured
	}
	var known []string
	for _, c := range s.Cases {
		if c.Expect == string(judge.Bug) && c.Kubernetes != "" {
			known = append(known, c.Kubernetes)
		}
	}
	return strings.Join(known, ", ")
}
