package identify

import (
	"bytes"
	"regexp"
	"slices"
)

// claim is what a person's sentence does with the words that an expression has matched.
type claim int

const (
	stated claim = iota
	denied
	asked
)

const (
	negation = `(?:\b(?:no longer|not|no|never|without|neither|nor|none of)|n['’]t)`
	// lightWords may stand between a negation and what it denies. Any other takes the negation for itself:
	// "cannot mount the NFS volume" does not deny that there is one.
	lightWords = `(?:\s+(?:\w+(?: \w+)? n?or|an?|the|any|our|my|this|be|been|being|do|done|use[sd]?|using|ha(?:ve|` +
		`s|d)|` +
		`seen?|runs?|running|comes?|coming|from|yet|even|ever|actually|really|recently|involves?|sign of))*`
)

var (
	deniedBefore = regexp.MustCompile(`(?i)` + negation + lightWords + `\s+["'` + "`" + `*]*$`)
	deniedInside = regexp.MustCompile(`(?i)(` + negation + `)` + lightWords + `\s+\w+$`)
	deniedAfter  = regexp.MustCompile(`(?i)^\w*\W?\s+(?:is|are|was|were|did|has|had)?\s*` + negation +
		`\s+(?:happen|occur|t(?:ake|ook) place|involved|used|in use|the case)`)
	question = regexp.MustCompile(`(?i)(?:^|[.!?:,]\s+|\n)\W*(?:@\S+\s+)?` +
		`(?:did|do|does|is|are|was|were|has|have|had|could it|might|any chance|maybe|perhaps)\s[^.!?\n]*$`)
	questionMark = regexp.MustCompile(`^[^.!\n]*\?`)
)

// claimOf reads the sentence round text[start:end], which b has matched.
func claimOf(b *branch, text []byte, start, end int) claim {
	const margin = 160
	before, match, after := text[max(0, start-margin):start], text[start:end], text[end:min(len(text), end+margin)]
	// A negation that the expression itself asks for, as in "no event", is the fact.
	if at := deniedInside.FindSubmatchIndex(match); at != nil {
		var rest reduced
		if rest.set(slices.Concat(match[:at[2]], match[at[3]:])); b.compiled().Match(rest.text) {
			return denied
		}
	}
	switch {
	case questionMark.Match(after) && question.Match(before) && !bytes.Contains(match, []byte("\n")):
		return asked
	case deniedBefore.Match(before), deniedAfter.Match(after):
		return denied
	}
	return stated
}
