package identify

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// dropped says whether a character is lost or gained by wrapping, quoting, escaping and a terminal's borders.
func dropped(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || isBorder(r) ||
		strings.ContainsRune("\"'`\\<>|#*“”‘’\u200b\ufeff", r)
}

// isBorder covers Unicode's Box Drawing and Block Elements.
func isBorder(r rune) bool { return r >= 0x2500 && r <= 0x259f }

// reducedASCII has each character's lower case, or 0 for one that is dropped.
var reducedASCII = func() (table [utf8.RuneSelf]byte) {
	for r := range rune(utf8.RuneSelf) {
		if !dropped(r) {
			table[r] = byte(unicode.ToLower(r))
		}
	}
	return table
}()

// escapes spell a dropped character in several characters.
var escapes = regexp.MustCompile(`^(?:\\+(?:[nrt]|u00(?:2[27]|3[ce]))|&(?:quot|apos|lt|gt|nbsp|#3[49]|#x2[27]);)`)

// reduced is what survives of a text. Its buffers are used again for the next.
type reduced struct {
	text []byte
	// origins has the offset in the original of each byte of text.
	origins []int32
}

func (r *reduced) set(original []byte) {
	text, origins := r.text[:0], r.origins[:0]
	for at := 0; at < len(original); {
		c := original[at]
		if c >= utf8.RuneSelf {
			char, size := utf8.DecodeRune(original[at:])
			if !dropped(char) {
				text = utf8.AppendRune(text, unicode.ToLower(char))
			}
			for len(origins) < len(text) {
				origins = append(origins, int32(at))
			}
			at += size
			continue
		}
		if c == '\\' || c == '&' {
			if size := escapeAt(original[at:]); size > 0 {
				at += size
				continue
			}
		}
		if lower := reducedASCII[c]; lower != 0 {
			text = append(text, lower)
			origins = append(origins, int32(at))
		}
		at++
	}
	r.text, r.origins = text, origins
}

func escapeAt(text []byte) int {
	if len(text) < 2 || text[1] == '"' { // the usual case in a log, which is spared the expression
		return 0
	}
	return len(escapes.Find(text[:min(32, len(text))]))
}
