package scenario

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Pattern is a compiled message or output.
type Pattern struct{ *regexp.Regexp }

// CompilePattern compiles a message: unanchored, and with a dot that crosses lines.
func CompilePattern(pattern string) (Pattern, error) {
	compiled, err := regexp.Compile("(?s)" + pattern)
	return Pattern{compiled}, err
}

// Find returns where the pattern matches, or nil. The line break that ends a text does not keep $ from matching.
func (p Pattern) Find(text string) []int {
	if at := p.FindStringIndex(text); at != nil {
		return at
	}
	if trimmed := strings.TrimRight(text, "\r\n"); trimmed != text {
		return p.FindStringIndex(trimmed)
	}
	return nil
}

// needsLineBreak says whether a pattern can match only text that has a line break.
func needsLineBreak(pattern string) bool {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && requires(tree, '\n')
}

func requires(re *syntax.Regexp, char rune) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, char)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return requires(part, char) })
	default:
		return false
	}
}
