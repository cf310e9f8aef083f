// Package identify says which known bugs a piece of pasted output looks like.
//
// Pasted text is wrapped, run together, quoted and escaped in every way. So both the text and each
// scenario's phrases are reduced to what survives all that, and compared in that form.
package identify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Match is a scenario that the text looks like.
type Match struct {
	Scenario *scenario.Scenario
	// Evidence quotes the lines that matched.
	Evidence []string
	// Generic is set if other bugs print all of those too; Hints then say what would tell.
	Generic bool
	Hints   []string

	// telling counts the phrases that are not generic; length is that of all the text matched.
	telling, length int
}

// Rank returns the scenarios that match, best first.
func Rank(pasted []byte, scenarios []*scenario.Scenario) ([]Match, error) {
	text := reduceText(pasted)
	var matches []Match
	for _, s := range scenarios {
		m := Match{Scenario: s}
		for _, phrase := range phrasesOf(s) {
			pattern, err := reducePattern(phrase.Message)
			with, withErr := reducePattern(phrase.With)
			if err = errors.Join(err, withErr); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", s.Source, phrase.Line, err)
			}
			found := pattern.FindStringIndex(text.reduced)
			if found == nil || found[0] == found[1] || !with.MatchString(text.reduced) {
				continue
			}
			if quote := text.quote(found[0], found[1]); !slices.Contains(m.Evidence, quote) {
				m.Evidence = append(m.Evidence, quote)
			}
			if m.length += found[1] - found[0]; phrase.Generic {
				m.Hints = append(m.Hints, phrase.Hint)
			} else {
				m.telling++
			}
		}
		if m.Generic = m.telling == 0; !m.Generic {
			m.Hints = nil
		}
		if len(m.Evidence) > 0 {
			matches = append(matches, m)
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(b.telling-a.telling, b.length-a.length) })
	return matches, nil
}

// phrasesOf falls back on the bug's signature, for a scenario of the user's that has no phrases.
// The catalogue gives an empty list for a bug with no telling message.
func phrasesOf(s *scenario.Scenario) []scenario.Phrase {
	if s.HasPhrases() {
		return s.Phrases
	}
	var phrases []scenario.Phrase
	for _, o := range s.Bug {
		if message := o.Need().Pattern; message != "" && !o.Absent && o.Step == nil {
			phrases = append(phrases, scenario.Phrase{Message: message, Position: o.Position})
		}
	}
	return phrases
}
