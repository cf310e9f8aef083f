package scenario

import (
	"regexp"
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
