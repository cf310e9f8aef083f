// Package identify says which known bugs a pasted text or a dump of a cluster looks like, and how sure that is.
//
// The input is streamed and cut into passages, each about one object. Pasted text is wrapped, run together, quoted and
// escaped in every way, so both a passage and a scenario's expressions are reduced to what survives all that. Only the
// hits are kept. They are weighed at the end, since the release or a pod's spec may come after the error.
package identify

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

const (
	// maxHits limits the places that are kept for one expression, and maxAllHits those for all of them.
	maxHits    = 10_000
	maxAllHits = 50_000
	// nearLines is how far apart two passages may be and still belong together, if one of them names no object.
	nearLines = 300
	// maxReworded limits the bytes that get a second reading. Nobody writes more by hand, and it is slow.
	maxReworded = 256 << 10
)

// ErrEmpty says that the input had no text.
var ErrEmpty = errors.New("the input is empty")

// Search reads any number of inputs, and then ranks the scenarios against all of them together.
type Search struct {
	Limits Limits
	// Release, if it is set, is taken in place of any that the input names.
	Release *release.Version

	candidates []candidate
	// programs has those that some phrase is from, by pattern.
	programs map[*pattern][]string
	index    index
	// wording has the expressions of the descriptions. Their words are too common to look for in a whole dump.
	wording  index
	versions versions
	// citations has where each thread of a scenario is cited. One that is not has no line.
	citations map[string]*hit

	bytes                   int64
	entries, skipped, kept  int
	rewordedBytes           int
	firstSkipped            error
	sawText, sawDump, tired bool

	reduced, reworded reduced
	buffer, spared    []byte
}

// candidate is a scenario with its expressions compiled.
type candidate struct {
	*scenario.Scenario
	phrases        []phrase
	descriptions   []account
	needs, against []fact
	citations      []*hit
}

type phrase struct {
	scenario.Phrase
	message, with *pattern
}

type fact struct {
	scenario.Fact
	match *pattern
}

// Evidence is a place in the input.
type Evidence struct {
	File   string
	Line   int
	Object Object
	Text   string
}

// hit is a match of one expression.
type hit struct {
	Evidence
	// writer is the program that wrote it, if that is known. signs has those that it only bears a mark of.
	writer string
	signs  []string
	// pasted is set near the top of a file that the user named. Several of those are read as one text.
	pasted bool
	length int
	standing
	// isOutput is set for an event or a log entry.
	isOutput bool
	inProse  bool
}

// place is what one hit is enough for: an object in a file, or some lines that name none.
type place struct {
	file    string
	object  Object
	writer  string
	stretch int
	inProse bool
	standing
}

// NewSearch prepares a search for those scenarios' bugs.
func NewSearch(scenarios []*scenario.Scenario) (*Search, error) {
	s := &Search{
		Limits: DefaultLimits, programs: map[*pattern][]string{}, citations: map[string]*hit{},
		buffer: make([]byte, 8*maxPiece),
	}
	var problems error
	for _, source := range scenarios {
		compileInto := func(x *index, expression string, line int) *pattern {
			p, err := x.compile(expression)
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s:%d: %w", source.Source, line, err))
			}
			return p
		}
		compile := func(expression string, line int) *pattern { return compileInto(&s.index, expression, line) }
		c := candidate{Scenario: source}
		for _, p := range phrasesOf(source) {
			if p.IsDescription() {
				d := account{hint: p.Hint, symptom: compileInto(&s.wording, p.Message, p.Line)}
				for _, topic := range p.About {
					d.topics = append(d.topics, compileInto(&s.wording, topic, p.Line))
				}
				c.descriptions = append(c.descriptions, d)
				continue
			}
			message := compile(p.Message, p.Line)
			c.phrases = append(c.phrases, phrase{p, message, compile(p.With, p.Line)})
			s.programs[message] = append(s.programs[message], p.From)
		}
		for _, f := range source.Identify.Needs {
			c.needs = append(c.needs, fact{f, compile(f.Match, f.Line)})
		}
		for _, f := range source.Identify.Against {
			c.against = append(c.against, fact{f, compile(f.Match, f.Line)})
		}
		for _, thread := range threadsOf(source.References) {
			s.citations[thread] = cmp.Or(s.citations[thread], &hit{})
			c.citations = append(c.citations, s.citations[thread])
		}
		s.candidates = append(s.candidates, c)
	}
	return s, problems
}

// phrasesOf falls back on the bug's signature, for a scenario of the user's that has no phrases.
// An empty list turns that off.
func phrasesOf(s *scenario.Scenario) []scenario.Phrase {
	if s.HasPhrases() {
		return s.Phrases
	}
	var phrases []scenario.Phrase
	for _, o := range s.Bug {
		if message := o.Need().Pattern; message != "" && !o.Absent && o.Step == nil {
			phrases = append(phrases, scenario.Phrase{Message: message, Position: o.Position})
		}
	}
	return phrases
}

// Matches returns the scenarios that what was read matches, best first. It fails with ErrEmpty if there was no text.
func (s *Search) Matches() ([]Match, error) {
	if !s.sawText && s.skipped > 0 {
		return nil, fmt.Errorf("no file could be read; the first: %w", s.firstSkipped)
	}
	if !s.sawText {
		return nil, ErrEmpty
	}
	return s.rank(), nil
}

// Warnings says what of the input did not count.
func (s *Search) Warnings() (warnings []string) {
	if s.skipped > 0 {
		warnings = append(warnings, fmt.Sprintf("files left out: %d; the first: %v", s.skipped, s.firstSkipped))
	}
	if s.tired {
		warnings = append(warnings,
			"too many places matched, and the later ones were not weighed; name a part of the input")
	}
	return warnings
}

func (s *Search) readText(f file, input io.Reader) error {
	split := splitter{emit: func(p *passage) { s.scan(f, p) }, byPerson: f.inDump == ""}
	split.current = passage{text: s.spared[:0], line: 1, log: logAt(f.name, f.inDump)}
	err := eachLine(input, s.buffer, split.add)
	split.flush()
	s.spared = split.current.text
	return err
}

// isPasted is false for a passage from a dump, which may also come as one text with the logs of pods in it.
func (f file) isPasted(p *passage) bool { return f.inDump == "" && p.log.pod.Name == "" }

func (s *Search) scan(f file, p *passage) {
	s.reduced.set(p.text)
	s.sawText = s.sawText || len(s.reduced.text) > 0
	pasted := f.isPasted(p)
	s.sawDump = s.sawDump || !pasted
	if p.log.writer != anyPod { // an application's log may name the release of another cluster
		s.versions.read(p, f.name, pasted && p.line <= maxThreadLines)
	}
	s.keepHits(&s.index, &s.reduced, f, p)
	if !pasted || p.line > nearLines {
		return
	}
	s.keepHits(&s.wording, &s.reduced, f, p)
	if p.form == prose && s.rewordedBytes < maxReworded {
		s.rewordedBytes += len(p.text)
		s.reworded.reword(p.text, &s.reduced)
		s.keepHits(&s.wording, &s.reworded, f, p)
		s.noteCitations(f, p)
	}
}

// keepHits notes what an index finds in one reading of a passage.
func (s *Search) keepHits(x *index, reading *reduced, f file, p *passage) {
	x.each(reading.text, func(b *branch, from, to int) {
		expression := b.of
		programs, isPhrase := s.programs[expression]
		at := place{file: f.name, object: p.about(), standing: p.standing, inProse: p.form == prose}
		if at.object.Name == "" {
			at.stretch = p.line / (nearLines / 3)
		}
		if isPhrase {
			at.writer = writerOf(p)
		}
		if expression.seen[at] {
			return
		}
		if len(expression.hits) >= maxHits || s.kept >= maxAllHits && len(expression.hits) >= maxHits/100 {
			s.tired = true
			return
		}
		h, found := b.find(reduced{reading.text[from:to], reading.origins[from:to]}, f, p, x == &s.wording)
		if !found {
			return
		}
		if h.writer = at.writer; h.writer == "" {
			h.signs = slices.DeleteFunc(slices.Clone(programs), func(name string) bool { return !showsSignOf(p, name) })
		}
		expression.hits = append(expression.hits, h)
		expression.seen[at] = true
		s.kept++
	})
}

// find returns the first match in that part of the reduced passage which is neither denied nor only asked about.
// It notes the denials.
func (b *branch) find(part reduced, f file, p *passage, wholeWords bool) (hit, bool) {
	const mostDenials = 16
	pasted := f.isPasted(p)
	byPerson, tries := pasted && p.form == prose && p.line <= maxThreadLines, 1
	if byPerson || wholeWords {
		tries = mostDenials
	}
	for _, found := range b.compiled().FindAllIndex(part.text, tries) {
		if found[0] == found[1] {
			continue
		}
		start, end := int(part.origins[found[0]]), int(part.origins[found[1]-1])
		if wholeWords && !startsWord(p.text, start) {
			continue
		}
		line := p.line + bytes.Count(p.text[:start], []byte("\n"))
		h := hit{
			Evidence: Evidence{f.name, line, p.about(), quote(p.text, start, end)},
			pasted:   pasted && line <= nearLines, length: found[1] - found[0],
			standing: p.standing, isOutput: p.form == eventRow || p.form == logEntry, inProse: p.form == prose,
		}
		if !byPerson {
			return h, true
		}
		switch claimOf(b, p.text, start, end+1) {
		case stated:
			return h, true
		case denied:
			if len(b.of.denials) < mostDenials {
				b.of.denials = append(b.of.denials, h)
			}
		case asked:
		}
	}
	return hit{}, false
}

// quote returns the lines round a match, cut short if they are very long.
func quote(text []byte, start, end int) string {
	const margin, longest = 160, 1000
	first := max(bytes.LastIndexByte(text[:start], '\n')+1, start-margin)
	last := min(len(text), end+margin, first+longest)
	if lineEnd := bytes.IndexByte(text[end:], '\n'); lineEnd >= 0 {
		last = min(last, end+lineEnd)
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(text[first:last]), "")), " ")
}
