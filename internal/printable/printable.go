// Package printable keeps text from a cluster or a scenario from acting on a terminal, or as a command to a CI system.
package printable

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// A CI system may pass over the characters that show nothing, so those count as part of a command.
const unseen = `[\p{Cf}\p{Mn}]*`

var (
	// anywhere is GitHub's ##[error], Azure's ##vso[task.x] and TeamCity's ##teamcity[x].
	anywhere = regexp.MustCompile(`(#` + unseen + `#[\w\p{Cf}\p{Mn}]*)\[`)
	// atStart is GitHub's ::error::, which may be indented.
	atStart = regexp.MustCompile(`(?m)^([\t\pZ\p{Cf}\p{Mn}]*:)(` + unseen + `:.*:` + unseen + `:)`)
)

func obeyed(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) ||
		r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Text replaces what a terminal would obey or a document cannot hold, and breaks each command with a space.
func Text(text string) string {
	text = strings.Map(func(r rune) rune {
		if obeyed(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
	if strings.Contains(text, "#") {
		text = anywhere.ReplaceAllString(text, "$1 [")
	}
	if strings.Count(text, ":") >= 4 {
		text = atStart.ReplaceAllString(text, "$1 $2")
	}
	return text
}

// JSON writes the same things as escapes, so that the values stay as they are. In JSON they can only be in a string.
func JSON(encoded []byte) []byte {
	var out bytes.Buffer
	for _, r := range string(anywhere.ReplaceAll(encoded, []byte(`$1\u005b`))) {
		if obeyed(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}

// Writer passes whole lines through Text, so that no command can be put together from several writes.
// It is safe for concurrent use.
type Writer struct {
	out io.Writer
	// first, if set, changes the lines before Text does.
	first func(string) string

	mu      sync.Mutex
	unended []byte
}

// NewWriter returns a Writer to out. first may be nil. Call Flush at the end.
func NewWriter(out io.Writer, first func(string) string) *Writer {
	return &Writer{out: out, first: first}
}

func (w *Writer) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	end := bytes.LastIndexByte(text, '\n') + 1
	if w.unended = append(w.unended, text[:end]...); end > 0 {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	w.unended = append(w.unended, text[end:]...)
	return len(text), nil
}

// Flush writes a last line that has no end.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush()
}

func (w *Writer) flush() error {
	text := string(w.unended)
	if w.unended = w.unended[:0]; text == "" {
		return nil
	}
	if w.first != nil {
		text = w.first(text)
	}
	_, err := io.WriteString(w.out, Text(text))
	return err
}
