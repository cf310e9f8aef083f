package redact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// ForScenario returns a redactor that knows the Secrets in a scenario's manifests.
func ForScenario(s *scenario.Scenario) *Redactor {
	r := &Redactor{}
	for _, variant := range s.Variants() {
		for _, m := range variant.Manifests() {
			if body, err := m.Body.JSON(); err == nil && m.Kind == "Secret" {
				r.Learn(body)
			}
		}
	}
	return r
}

// Timeline copies a timeline of s with its secrets taken out. Its end lists the patterns of s to which
// that made no difference, so that the judge knows which it can still answer.
func (r *Redactor) Timeline(from, to string, s *scenario.Scenario) error {
	var vars scenario.Vars
	// A value may be in the timeline before the Secret that holds it.
	err := timeline.Scan(from, func(e *timeline.Entry) {
		if e.Object != nil && e.Object.Kind == "Secret" {
			r.Learn(e.Object.State)
		} else if e.Judging != nil {
			vars = e.Judging.Vars
		}
	})
	if err != nil {
		return err
	}
	unaffected := map[string]scenario.Pattern{}
	for _, o := range s.Signatures() {
		text := scenario.Filled(o, vars).Need().Pattern
		if pattern, err := scenario.CompilePattern(text); err == nil && text != "" {
			unaffected[text] = pattern
		}
	}
	return timeline.Rewrite(from, to, func(e *timeline.Entry) bool {
		if e.Sent != nil {
			return false
		}
		text := cmp.Or(e.Text(), new(""))
		before := *text
		r.Entry(e)
		if before != *text {
			maps.DeleteFunc(unaffected, func(_ string, p scenario.Pattern) bool {
				return (p.Find(before) == nil) != (p.Find(*text) == nil)
			})
		}
		if e.End != nil && e.End.Masked {
			for _, pattern := range slices.Sorted(maps.Keys(unaffected)) {
				e.End.Unaffected = append(e.End.Unaffected, timeline.Checksum(pattern))
			}
		}
		return true
	})
}
