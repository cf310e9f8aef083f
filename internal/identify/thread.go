package identify

import (
	"bytes"
	"regexp"
)

// maxThreadLines is how much of a file that the user named is read as a person's writing.
const maxThreadLines = 10 * nearLines

// standing is where a passage stands in a thread.
type standing struct {
	// post counts the replies before it, and paste the times that a person's sentences gave way to output.
	post, paste int
	// aboutFix is set if it shows how things are once they are fixed, or how they should be.
	aboutFix bool
}

var (
	// replyStart is how GitHub, Bugzilla, Jira, mail and people mark a new post.
	replyStart = regexp.MustCompile(`(?i)^\W*(?:` +
		`(?:reply|answer|response|comment|update|edit|follow.?up)(?: ?#?\d+\b| (?:by|from) |\W*$|` +
		`(?:,[^:]{0,40})?\W?:)|` +
		`additional comment from |[\w.@ -]{1,40}? (?:commented|replied|added a comment)\b|on .{5,90} wrote:|` +
		`@[\w-]+\W*(?:\(.*\))?\W?:|verified\b)`)
	heading = regexp.MustCompile(`^(?:#{2,6} .*|\*\*[^*]+\*\*.{0,80})$`)
	// label is a heading of a form that has no Markdown. A reply may repeat the form to say what it has tried.
	label = regexp.MustCompile(`(?i)^(?:(?:actual|expected) (?:results?|behaviou?r|output)|additional info\w*|` +
		`steps to reproduce|how to reproduce|what (?:happened|you expected|did you expect)|environment|anything else|` +
		`version-release|workaround)\b[^.]*$`)
	headsFix = regexp.MustCompile(`(?i)\bexpect|workaround|solution`)

	tellsOfFix = regexp.MustCompile(`(?i)^\W*verified\b|\bverified (?:on|in|with)\b|` +
		`\b(?:checked|(?:re-?)?tested|tried|confirmed|validated)\b.{0,60}\b(?:fix|patched|patch|PR)\b|` +
		`\b(?:after|with|since) (?:applying )?(?:the|this|that|your|my) (?:fix|patch|patched|PR|workaround)\b|` +
		`\b(?:is|was|been|now|got) (?:fixed|resolved|solved)\b|\bfixed (?:in|by|with|it)\b|\bworks? (?:now|again)\b|` +
		`\bnow (?:works|succeeds|shows|says|reports|reaches|includes)\b`)
	// doubts takes that back, as in "I tried the patch, and it still fails".
	doubts = regexp.MustCompile(`(?i)\b(?:still|but|not|same|supposed|thought|if|whether|` +
		`happens|fails|occurs|exists|reproduc\w+)\b|n['’]t\b|\?`)

	sentenceEnd = regexp.MustCompile(`[.!?]+(?:\s+|$)`)
	// ownWords starts a sentence of a person's: four plain words, and no key or prefix of a program's.
	ownWords = regexp.MustCompile(`^[A-Z][a-z'’]*,? (?:[A-Za-z'’]+,? ){2}[A-Za-z]`)
)

// follow notes what a line of a thread says about the text after it. If the standing changes there, it returns the
// offset in the line at which that is, and else -1.
func (s *standing) follow(line []byte) int {
	if hasPrefix(line, "    ", "\t", "$ ", "# ") {
		return -1
	}
	if line = bytes.TrimRight(line, " \t"); logStart.Match(bytes.TrimSpace(line)) || isEventRow(bytes.TrimSpace(line)) {
		return -1
	}
	at := -1
	switch {
	case replyStart.Match(line):
		s.post++
		s.aboutFix, at = false, 0
	case heading.Match(line), s.post == 0 && label.Match(line):
		if headsFix.Match(line) == s.aboutFix {
			return -1
		}
		s.aboutFix = !s.aboutFix
		return 0
	}
	for start := 0; start < len(line) && !s.aboutFix; {
		end := len(line)
		if stop := sentenceEnd.FindIndex(line[start:]); stop != nil {
			end = start + stop[1]
		}
		if sentence := line[start:end]; tellsOfFix.Match(sentence) && !doubts.Match(sentence) {
			s.aboutFix = true
			if at < 0 {
				at = start
			}
		}
		start = end
	}
	return at
}

// bearing says how much a fact that stands in one place has to do with a failure that stands in another.
type bearing int

const (
	// none is for what is told of the fix.
	none bearing = iota
	// loose is for another post, or other output that is not known to be of the same object. It may be another failure.
	loose
	direct
)

func (h *hit) bearingOn(failure *hit) bearing {
	sameObject := h.Object.Name != "" && failure.Object.Name != ""
	switch {
	case h.aboutFix && !failure.aboutFix:
		return none
	case h.File != failure.File || sameObject:
		return direct
	case h.post != failure.post, h.isOutput && h.paste > failure.paste:
		return loose
	}
	return direct
}
