package identify

import (
	"bytes"
	"regexp"
)

const (
	// maxPassage is the length at which a passage is cut. The next starts with the last overlap bytes of it.
	maxPassage = 32 << 10
	overlap    = 4 << 10
)

// form is the kind of text that a passage is.
type form int

const (
	prose form = iota
	logEntry
	eventRow
	// tableRow is a row of kubectl get pods.
	tableRow
	description
	manifest
)

// passage is text about one thing: a log entry, an event, an API object, or the prose between those.
// No match spans two passages.
type passage struct {
	form form
	text []byte
	line int
	// log is whose log it is in, if that is known.
	log logOf
	standing

	// object is worked out when it is first asked for, since most passages match nothing.
	object      Object
	objectKnown bool
	// outer is the described object that an event is listed under, or has the kind of a list's items.
	outer Object
}

func (p *passage) about() Object {
	if !p.objectKnown {
		p.object, p.objectKnown = objectOf(p), true
	}
	return p.object
}

// splitter cuts the lines of one file into passages.
type splitter struct {
	emit    func(*passage)
	current passage
	// byPerson is set if the text may be a thread. standing is then that of the line that is being read.
	byPerson bool
	standing standing
	// afterWords is set if a person has written a sentence since the last output.
	afterWords bool
	// line is the number of the line that is being read.
	line                int
	midLine, afterBlank bool
	// itemIndent is that of the items of a JSON list, and listKind is their kind.
	itemIndent  int
	expectsItem bool
	listKind    string
}

var (
	logStart = regexp.MustCompile(`^(?:[IWEF]\d{4} \d\d:|[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d|` +
		`\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|time="|\{")`)
	// The type is first in kubectl describe, and after the age in kubectl get events.
	eventStart  = regexp.MustCompile(`^(?:\S+\s+){0,8}?(?:Warning|Normal)\s+[A-Z][A-Za-z]+\s`)
	podRow      = regexp.MustCompile(`^(?:([a-z0-9-]+)\s+)?(?:pod/)?([a-z0-9][a-z0-9.-]*)\s+\d+/\d+\s+[A-Z]`)
	field       = regexp.MustCompile(`^(?:[\s#{}\]-]|[A-Za-z][\w -]{0,24}:)`)
	dumpedLog   = regexp.MustCompile(`^==== START logs for container \S+ of pod (\S+)/(\S+) ====`)
	listHeading = regexp.MustCompile(`^"kind": "(\w*)List"`)
)

func (s *splitter) add(line []byte, whole bool) {
	line = undecorated(line)
	switch {
	case !s.midLine:
		s.line++
		s.classify(line)
		line = s.followThread(line)
	case isItem(line):
		if kind := compactList.FindSubmatch(s.current.text); kind != nil {
			s.listKind = string(kind[1])
		}
		s.start(manifest)
	}
	if len(s.current.text)+len(line) >= maxPassage {
		s.carryOver()
	}
	s.current.text = append(s.current.text, line...)
	if whole {
		s.current.text = append(s.current.text, '\n')
	}
	s.midLine, s.afterBlank = !whole, len(line) == 0
}

// followThread starts a passage where the line starts a reply, or turns to the fix. It returns the rest of the line.
func (s *splitter) followThread(line []byte) []byte {
	// The lines of an object follow one another with no blank one between them.
	inObject := s.current.form >= description && !s.afterBlank && field.Match(line)
	if !s.byPerson || s.line > maxThreadLines || s.current.log != (logOf{}) || inObject {
		return line
	}
	s.afterWords = s.afterWords || s.current.form == prose && ownWords.Match(line)
	at := s.standing.follow(line)
	if at < 0 {
		return line
	}
	s.current.text = append(s.current.text, line[:at]...)
	s.start(prose)
	return line[at:]
}

var compactList = regexp.MustCompile(`^\{"kind":"(\w+)List"`)

func isItem(line []byte) bool { return hasPrefix(line, `{"metadata":`, `{"apiVersion":`, `{"kind":`) }

func hasPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}

// classify starts a new passage if this line starts one.
func (s *splitter) classify(line []byte) {
	trimmed := bytes.TrimLeft(line, " \t")
	indent, was := len(line)-len(trimmed), s.current.form
	if len(trimmed) == 0 {
		return
	}
	if string(line) == "}" {
		s.listKind = ""
	}
	if s.expectsItem {
		s.itemIndent = indent
	}
	s.expectsItem = indent <= 4 && hasPrefix(trimmed, `"items": [`) // a volume has items too
	if indent <= 4 && bytes.Contains(trimmed, []byte("List")) {
		if kind := listHeading.FindSubmatch(trimmed); kind != nil {
			s.listKind = string(kind[1])
		}
	}
	switch {
	case hasPrefix(line, "==== START logs", "==== END logs"):
		s.start(prose)
		s.current.log = logOf{}
		if pod := dumpedLog.FindSubmatch(line); pod != nil {
			s.current.log = logOfPod(string(pod[1]), string(pod[2]))
		}
	case hasPrefix(trimmed, "```", "~~~"), hasPrefix(line, "$ "), string(line) == "---":
		s.start(prose)
	case s.startsManifest(line, trimmed):
		s.start(manifest)
	case was == manifest && indent > 0 && !s.afterBlank:
	case hasPrefix(line, "Name:  ", "Name:\t", "Name: "):
		s.start(description)
	case logStart.Match(trimmed[:min(len(trimmed), 24)]) && (was != description || indent == 0):
		s.start(logEntry)
	case isEventRow(trimmed):
		s.start(eventRow)
	case bytes.IndexByte(trimmed, '/') > 0 && podRow.Match(trimmed[:min(len(trimmed), 160)]):
		s.start(tableRow)
	case was == tableRow, s.afterBlank && was != prose && (was < description || !field.Match(line)):
		s.start(prose)
	}
}

func (s *splitter) startsManifest(line, trimmed []byte) bool {
	if string(trimmed) == "{" {
		return len(line) == 1 || len(line)-1 == s.itemIndent
	}
	if hasPrefix(line, "apiVersion:", "kind:") {
		key, _, _ := bytes.Cut(line, []byte(":"))
		text := s.current.text
		hasKey := hasPrefix(text, string(key)) || bytes.Contains(text, []byte("\n"+string(key)+":"))
		return s.current.form != manifest || hasKey
	}
	// An item of a YAML list starts with the first of its keys in the alphabet.
	return isItem(line) || hasPrefix(line, "- apiVersion:", "- metadata:", "- action:", "- count:", "- eventTime:")
}

func isEventRow(line []byte) bool {
	head := line[:min(len(line), 200)]
	return (bytes.Contains(head, []byte("Warning")) || bytes.Contains(head, []byte("Normal"))) && eventStart.Match(head)
}

func (s *splitter) start(f form) {
	var outer Object
	switch was := &s.current; {
	case f == manifest:
		outer.Kind = s.listKind
	case f == eventRow && was.form == description:
		outer = was.about()
	case f == eventRow && was.form == eventRow:
		outer = was.outer
	}
	s.flush()
	if f != prose && s.afterWords {
		s.standing.paste++
		s.afterWords = false
	}
	s.current = passage{
		form: f, text: s.current.text[:0], line: s.line, log: s.current.log, standing: s.standing, outer: outer,
	}
}

// carryOver ends a passage that is too long, and goes on with one about the same object.
func (s *splitter) carryOver() {
	p := &s.current
	p.about()
	s.flush()
	cut := len(p.text) - overlap
	p.line += bytes.Count(p.text[:cut], []byte("\n"))
	p.text = append(p.text[:0], p.text[cut:]...)
}

func (s *splitter) flush() {
	if len(s.current.text) > 0 {
		s.emit(&s.current)
	}
}
