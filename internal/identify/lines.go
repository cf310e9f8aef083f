package identify

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"unicode/utf8"
)

// maxPiece is the length at which a long line is cut.
const maxPiece = 8 << 10

// isBinary does not count zeros, which a log has after a power cut.
func isBinary(head []byte) bool {
	controls := 0
	for _, c := range head {
		if c > 0 && c < '\a' || c > '\r' && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	return controls > len(head)/25+1
}

// eachLine visits the lines of a text. A long line comes in pieces, and whole is false for all but the last.
func eachLine(input io.Reader, buffer []byte, visit func(line []byte, whole bool)) error {
	whole := false
	scanner := bufio.NewScanner(input)
	scanner.Buffer(buffer, len(buffer))
	scanner.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		advance, line, whole = cutLine(data, atEOF)
		return advance, line, nil
	})
	for scanner.Scan() {
		visit(scanner.Bytes(), whole)
	}
	return scanner.Err()
}

// nextItem is where one API object ends and the next starts, in JSON that is all on one line.
var nextItem = regexp.MustCompile(`(?:\},?|"items":\[)(\{"(?:metadata|apiVersion|kind)":)`)

func cutLine(data []byte, atEOF bool) (advance int, line []byte, whole bool) {
	line = data[:min(len(data), maxPiece)]
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line, whole = line[:end], true
	}
	if end := bytes.IndexByte(line, '\r'); end >= 0 && end+1 < len(data) {
		line, whole = line[:end], true
	}
	switch {
	case whole && bytes.HasPrefix(data[len(line):], []byte("\r\n")):
		advance = len(line) + 2
	case whole:
		advance = len(line) + 1
	case len(data) > maxPiece:
		for len(line) > maxPiece-utf8.UTFMax && !utf8.RuneStart(data[len(line)]) {
			line = line[:len(line)-1]
		}
		advance = len(line)
	case !atEOF || len(data) == 0:
		return 0, nil, false
	default:
		advance, whole = len(line), true
	}
	if bytes.Contains(line, []byte(`"metadata":{`)) {
		for _, at := range nextItem.FindAllSubmatchIndex(line, -1) {
			// An owner or a subject starts with the same keys, but has no metadata.
			if item := line[at[2]:]; bytes.Contains(item[:min(len(item), 96)], []byte(`"metadata":{`)) {
				return at[2], line[:at[2]], false
			}
		}
	}
	return advance, line, whole
}

// colour is a terminal's control sequence: as it is, as JSON or a shell escapes it, or with its escape replaced.
var colour = regexp.MustCompile(`(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e)|\^\[|#033|[␛\x{FFFD}])\[[0-9;:?]*[A-Za-z]`)

var colourStarts = []string{"\x1b", "1b", "1B", "033", `\e`, "^[", "␛", "\uFFFD"}

// noBreakSpaces take the place of plain spaces in text that was copied from a web page, a ticket or a mail.
var noBreakSpaces = [][]byte{[]byte("\u00a0"), []byte("\u2007"), []byte("\u202f"), []byte("&nbsp;")}

// undecorated returns a line with plain spaces, and without colours, borders and the marks of a quotation.
func undecorated(line []byte) []byte {
	if hasColour(line) {
		line = colour.ReplaceAll(line, nil)
	}
	for _, space := range noBreakSpaces {
		if bytes.Contains(line, space) {
			line = bytes.ReplaceAll(line, space, []byte(" "))
		}
	}
	for {
		r, size := utf8.DecodeRune(line)
		if !isBorder(r) && r != '>' && r != '|' && r != '\ufeff' {
			return bytes.TrimRightFunc(line, func(r rune) bool { return r == ' ' || r == '\r' || isBorder(r) })
		}
		line = bytes.TrimPrefix(line[size:], []byte(" "))
	}
}

func hasColour(line []byte) bool {
	for at := 0; ; at++ {
		next := bytes.IndexByte(line[at:], '[')
		if next < 0 {
			return false
		}
		at += next
		for _, start := range colourStarts {
			if bytes.HasSuffix(line[:at], []byte(start)) {
				return true
			}
		}
	}
}
