// Package limit has the limits on input, and measures YAML against them before anything expands it.
package limit

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on one file. Values and their text are counted with aliases expanded.
const (
	FileBytes = 16 << 20
	Depth     = 100
	Values    = 1_000_000
	TextBytes = 32 << 20
)

// The limits on a folder, a chart with all its archives unpacked, and what a kustomization reads.
const (
	TreeBytes = 64 << 20
	TreeFiles = 5000
)

// ExpandedBytes limits a whole scenario, in which a value counts for ValueBytes besides its text.
const (
	ExpandedBytes = 64 << 20
	ValueBytes    = 32
)

// Error says where a file passes a limit.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// TooLarge is what to say of a file that is over FileBytes.
var TooLarge = fmt.Sprintf("it is larger than the limit of %d MiB; split it", FileBytes>>20)

func tooMuch(line int) *Error {
	return &Error{line,
		fmt.Sprintf("the file is over the limit of %d values, %d MiB or %d levels, with aliases expanded; simplify it",
			Values, TextBytes>>20, Depth)}
}

// Size is how much YAML there is, with its aliases expanded.
type Size struct{ Values, Text, depth int }

// Bytes is what it counts for towards ExpandedBytes.
func (s Size) Bytes() int { return s.Values*ValueBytes + s.Text }

func (s *Size) add(more Size) {
	s.Values, s.Text, s.depth = s.Values+more.Values, s.Text+more.Text, max(s.depth, more.depth)
}

func (s Size) over() bool { return s.Values > Values || s.Text > TextBytes || s.depth > Depth }

// Meter adds up the documents of one file. It takes time for what is written, and not for what that expands to.
type Meter struct {
	Size
	// Inline also counts the YAML inside a string, as kustomize reads a patch.
	Inline bool

	anchors map[*yaml.Node]Size
}

// Add counts a document, and refuses one that takes the file over a limit.
func (m *Meter) Add(document *yaml.Node) *Error {
	size, err := m.measure(document, 0)
	if m.add(size); err == nil && m.over() {
		return tooMuch(document.Line)
	}
	return err
}

func (m *Meter) measure(node *yaml.Node, depth int) (Size, *Error) {
	if depth > Depth { // so is an alias inside its own anchor
		return Size{}, tooMuch(node.Line)
	}
	if known, found := m.anchors[node]; found {
		return known, nil
	}
	children := node.Content
	if node.Kind == yaml.AliasNode {
		children = []*yaml.Node{node.Alias}
	}
	size := Size{Values: 1, Text: len(node.Value)}
	if m.Inline && strings.Contains(node.Value, "&") && strings.Contains(node.Value, "*") {
		inside, err := Measure([]byte(node.Value), depth > 0) // a string that is a whole document is itself again
		if err != nil {
			return size, tooMuch(node.Line)
		}
		size.Values, size.Text = max(1, inside.Values), max(size.Text, inside.Text)
	}
	for _, child := range children {
		inner, err := m.measure(child, depth+1)
		if err != nil {
			return size, err
		}
		inner.depth++
		if size.add(inner); size.over() {
			return size, tooMuch(child.Line)
		}
	}
	if node.Anchor != "" {
		if m.anchors == nil {
			m.anchors = map[*yaml.Node]Size{}
		}
		m.anchors[node] = size
	}
	return size, nil
}

// Measure is for a file that another library will parse, which also reports it if it is not YAML. inline is as in
// Meter.
func Measure(text []byte, inline bool) (Size, *Error) {
	if len(text) > FileBytes {
		return Size{}, &Error{1, TooLarge}
	}
	written, err := Written(text)
	if err != nil || !bytes.Contains(text, []byte("*")) && !bytes.Contains(text, []byte(`\`)) {
		return written, err
	}
	meter := Meter{Inline: inline}
	// kustomize and Helm parse each document by itself, so a mistake in one must not hide the next.
	line := 0
	for part := range bytes.SplitSeq(text, []byte("\n---")) {
		for decoder := yaml.NewDecoder(bytes.NewReader(part)); ; {
			var document yaml.Node
			if decoder.Decode(&document) != nil {
				break
			}
			if err := meter.Add(document.Content[0]); err != nil {
				err.Line += line
				return meter.Size, err
			}
		}
		line += bytes.Count(part, []byte("\n")) + 1
	}
	return Size{Values: max(written.Values, meter.Values), Text: max(written.Text, meter.Text)}, nil
}
