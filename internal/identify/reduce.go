package identify

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/relapse-project/relapse/internal/scenario"
)

// MaxBytes limits the text.
const MaxBytes = 64 << 20

// reach is how far a phrase's .* goes, now that there are no lines to bound it.
const reach = 700

// dropped says whether a character is lost or gained by wrapping, quoting and escaping.
func dropped(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("\"'`\\<>|#*“”‘’\u200b\ufeff", r)
}

// escapes spell a dropped character, or a colour, in several characters.
var escapes = regexp.MustCompile(`^(?:\\+(?:[nrt]|u00(?:2[27]|3[ce]))|&(?:quot|apos|lt|gt|nbsp|#3[49]|#x2[27]);|\x1b\[[0-9;]*m)`)

type text struct {
	original, reduced string
	// origins has the offset in original of each byte of reduced.
	origins []int32
}

func decode(pasted []byte) string {
	fallback := encoding.Nop
	// Text that was cut from a UTF-16 file has lost its byte order mark.
	if head := pasted[:min(len(pasted), 64)]; bytes.Count(head, []byte{0}) > len(head)/4 {
		if fallback = textunicode.UTF16(textunicode.LittleEndian, textunicode.IgnoreBOM); head[0] == 0 {
			fallback = textunicode.UTF16(textunicode.BigEndian, textunicode.IgnoreBOM)
		}
	}
	decoded, _, _ := transform.Bytes(textunicode.BOMOverride(fallback.NewDecoder()), pasted) // they replace what they cannot read
	return strings.ToValidUTF8(string(decoded), "\uFFFD")
}

func reduceText(pasted []byte) text {
	t := text{original: decode(pasted)}
	var reduced []byte
	for at := 0; at < len(t.original); {
		r, size := utf8.DecodeRuneInString(t.original[at:])
		if r == '\\' || r == '&' || r == '\x1b' {
			if escape := escapes.FindString(t.original[at:min(at+32, len(t.original))]); escape != "" {
				r, size = ' ', len(escape)
			}
		}
		if !dropped(r) {
			for reduced = utf8.AppendRune(reduced, unicode.ToLower(r)); len(t.origins) < len(reduced); {
				t.origins = append(t.origins, int32(at))
			}
		}
		at += size
	}
	t.reduced = string(reduced)
	return t
}

// quote returns the lines round a match, cut short if they are very long.
func (t text) quote(from, to int) string {
	const margin = 160
	start, end := int(t.origins[from]), int(t.origins[to-1])
	first := max(strings.LastIndexAny(t.original[:start], "\r\n")+1, start-margin)
	last := min(end+strings.IndexAny(t.original[end:]+"\n", "\r\n"), end+margin)
	return strings.Join(strings.Fields(strings.ToValidUTF8(t.original[first:last], "")), " ")
}

func reducePattern(pattern string) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse("(?s)"+scenario.WithWildcards(pattern), syntax.Perl)
	if err != nil {
		return nil, err
	}
	reduceSyntax(parsed)
	return regexp.Compile(parsed.String())
}

func reduceSyntax(re *syntax.Regexp) {
	for _, sub := range re.Sub {
		reduceSyntax(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		re.Rune = []rune(strings.ToLower(string(slices.DeleteFunc(re.Rune, dropped))))
		if len(re.Rune) == 0 {
			re.Op = syntax.OpEmptyMatch
		}
	case syntax.OpCharClass:
		if !slices.ContainsFunc(re.Rune, func(r rune) bool { return !dropped(r) }) && len(re.Rune) > 0 && re.Rune[len(re.Rune)-1] <= '"' {
			re.Op = syntax.OpEmptyMatch // such as \s
		} else {
			re.Rune = withLowerCase(re.Rune)
		}
	case syntax.OpBeginText, syntax.OpBeginLine, syntax.OpWordBoundary:
		re.Op = syntax.OpEmptyMatch
	case syntax.OpStar, syntax.OpPlus:
		if re.Sub[0].Op == syntax.OpAnyChar {
			re.Op, re.Min, re.Max, re.Flags = syntax.OpRepeat, 0, reach, re.Flags|syntax.NonGreedy
		}
	default:
	}
}

// withLowerCase adds to a class's ranges the lower case of its capitals.
func withLowerCase(ranges []rune) []rune {
	for pair := range slices.Chunk(slices.Clone(ranges), 2) {
		if low, high := max(pair[0], 'A'), min(pair[1], 'Z'); low <= high && ranges[len(ranges)-1] != unicode.MaxRune {
			ranges = append(ranges, unicode.ToLower(low), unicode.ToLower(high))
		}
	}
	return ranges
}
