package export

import (
	"errors"
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/relapse-project/relapse/internal/scenario"
)

// firstMarker is the first of the private characters that stand for saved variables while a pattern is parsed.
const firstMarker = '\U000F0000'

// pattern returns an RE2 expression as a word for the script's `matching`.
func (s *script) pattern(text string) (string, error) {
	markers, e := scenario.Vars{}, extended{variables: map[rune]string{}}
	for i, name := range slices.Sorted(maps.Keys(s.saved)) {
		markers[name] = string(firstMarker + rune(i))
		e.variables[firstMarker+rune(i)] = fmt.Sprintf(`%[1]s$(literally "$%[2]s")%[1]s`, seam, s.saved[name])
	}
	if text == "" {
		return "''", nil
	}
	parsed, err := syntax.Parse("(?s)"+markers.Expand(text), syntax.Perl)
	if err != nil {
		return "", err
	}
	written := e.write(parsed, true, true)
	return spliced(written), e.err
}

// extended writes POSIX extended expressions for `printf %b` and then grep. They match bytes, in a text that has \r
// for each line break.
type extended struct {
	variables map[rune]string
	err       error
}

func (e *extended) refuse(what string) string {
	e.err = errors.New("grep has nothing for " + what + " in a pattern")
	return ""
}

// oneCharacter makes a class that takes any byte beyond ASCII take a whole character of UTF-8.
func oneCharacter(class string) string {
	const continuation = `\0200-\0277`
	start, rest := "[^", "]"
	if class != "." {
		rest = strings.TrimPrefix(class, start)
		if after, found := strings.CutPrefix(rest, "]"); found {
			start, rest = "[^]", after
		}
	}
	return start + continuation + rest + "[" + continuation + "]*"
}

// write is told whether nothing of the pattern comes before or after this part.
func (e *extended) write(re *syntax.Regexp, first, last bool) string {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return ".{0}"
	case syntax.OpLiteral:
		return e.literal(re)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		class, wide := e.class(re)
		if wide {
			return oneCharacter(class)
		}
		return class
	case syntax.OpBeginText:
		return "^"
	case syntax.OpEndText:
		return `\r*$`
	case syntax.OpBeginLine, syntax.OpEndLine:
		if re.Op == syntax.OpBeginLine && first {
			return `(^|\r)`
		} else if re.Op == syntax.OpEndLine && last {
			return `(\r|$)`
		}
		return e.refuse("the start or end of a line in the middle")
	case syntax.OpCapture:
		return e.write(re.Sub[0], first, last)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return e.repeated(re)
	case syntax.OpConcat:
		var all strings.Builder
		for i, part := range re.Sub {
			all.WriteString(e.write(part, first && i == 0, last && i == len(re.Sub)-1))
		}
		return all.String()
	case syntax.OpAlternate:
		var choices []string
		for _, choice := range re.Sub {
			choices = append(choices, e.write(choice, first, last))
		}
		return "(" + strings.Join(choices, "|") + ")"
	default:
		return e.refuse("`" + re.String() + "`")
	}
}

func (e *extended) repeated(re *syntax.Regexp) string {
	const mostRepeats = 255 // all that POSIX promises
	suffix := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	switch {
	case suffix != "":
	case max(re.Min, re.Max) > mostRepeats:
		return e.refuse("so many repeats")
	case re.Max < 0:
		suffix = fmt.Sprintf("{%d,}", re.Min)
	default:
		suffix = fmt.Sprintf("{%d,%d}", re.Min, re.Max)
	}
	part := re.Sub[0]
	if part.Op == syntax.OpCharClass || part.Op == syntax.OpAnyChar || part.Op == syntax.OpAnyCharNotNL {
		if class, wide := e.class(part); !wide || re.Op == syntax.OpStar || re.Op == syntax.OpPlus {
			return class + suffix
		}
	}
	return "(" + e.write(part, false, false) + ")" + suffix
}

func (e *extended) literal(re *syntax.Regexp) string {
	var text strings.Builder
	for _, r := range re.Rune {
		switch folded := re.Flags&syntax.FoldCase != 0 && unicode.SimpleFold(r) != r; {
		case e.variables[r] != "":
			text.WriteString(e.variables[r])
		case r == 0:
			return e.refuse("a NUL")
		case r == '\r':
			return e.refuse("a carriage return")
		case folded:
			if r < utf8.RuneSelf {
				fmt.Fprintf(&text, "[%c%c]", unicode.ToUpper(r), unicode.ToLower(r))
			} else {
				fmt.Fprintf(&text, "(%c|%c)", unicode.ToUpper(r), unicode.ToLower(r))
			}
		case r == '^':
			text.WriteString(`\\^`)
		case strings.ContainsRune(`.[(){}*+?|$\`, r):
			text.WriteString("[" + escaped(r) + "]")
		default:
			text.WriteString(escaped(r))
		}
	}
	return text.String()
}

func escaped(r rune) string {
	switch {
	case r == '\n', r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case r == '\\':
		return `\\`
	case r < ' ' || r == unicode.MaxASCII:
		return fmt.Sprintf(`\0%03o`, r)
	}
	return string(r)
}

// class also says whether it matches all that is beyond ASCII, of which it then takes one byte.
func (e *extended) class(re *syntax.Regexp) (text string, wide bool) {
	switch re.Op {
	case syntax.OpAnyChar:
		return ".", true
	case syntax.OpAnyCharNotNL:
		return `[^\r]`, true
	default:
	}
	has := map[rune]bool{}
	for span := range slices.Chunk(re.Rune, 2) {
		for r := span[0]; r <= min(span[1], unicode.MaxASCII); r++ {
			has[r] = true
		}
		// Case folding adds the long s and the sign for kelvin.
		if wide = span[0] <= utf8.RuneSelf && span[1] == unicode.MaxRune; !wide && span[1] > unicode.MaxASCII &&
			(span[0] != span[1] || span[0] != 'ſ' && span[0] != '\u212a') {
			return e.refuse("a class with some characters beyond ASCII"), false
		}
	}
	has['\r'] = has['\n']
	var members []rune
	for r := rune(1); r <= unicode.MaxASCII; r++ {
		if r != '\n' && has[r] != wide {
			members = append(members, r)
		}
	}
	switch {
	case len(members) == 0 && wide:
		return ".", true
	case len(members) == 0:
		return e.refuse("an empty class"), false
	case wide:
		return "[^" + bracketed(members) + "]", true
	case string(members) == "^":
		return `\\^`, false
	case string(members) == "-^":
		return "[-^]", false
	}
	return "[" + bracketed(members) + "]", false
}

// bracketed puts each character where it means only itself.
func bracketed(members []rune) string {
	var text strings.Builder
	if slices.Contains(members, ']') {
		text.WriteByte(']')
	}
	for _, r := range members {
		if !strings.ContainsRune("][^-", r) {
			text.WriteString(escaped(r))
		}
	}
	for _, r := range "[^-" {
		if slices.Contains(members, r) {
			text.WriteRune(r)
		}
	}
	return ranges.Replace(text.String())
}

var ranges = strings.NewReplacer(
	"0123456789", "0-9", "abcdefghijklmnopqrstuvwxyz", "a-z", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "A-Z")
