package identify

import (
	"bytes"
	"encoding/binary"
)

// keyBytes is how much of a word the index looks up.
const keyBytes = 4

// index finds in one pass the branches that a text has a word of, however many branches there are.
type index struct {
	// patterns has each by its expression.
	patterns map[string]*pattern
	branches []*branch
	// slots has, for the hash of a word's start, its place in buckets. 0 is no word.
	slots   [1 << 16]uint16
	buckets [][]word
	// short has the words that are shorter than a key. A branch that needs no word has the empty one.
	short []word
	// spans has, for each branch, where its words were in the last text.
	spans []span
}

type word struct {
	text   []byte
	branch int
}

type span struct {
	found       bool
	first, last int
}

func hashAt(text []byte) uint16 { return uint16(binary.LittleEndian.Uint32(text) * 2654435761 >> 16) }

// compile adds an expression, unless the index has it. The empty one gives nil.
func (x *index) compile(expression string) (p *pattern, err error) {
	if p = x.patterns[expression]; p != nil || expression == "" {
		return p, nil
	}
	if p, err = compilePattern(expression); err != nil {
		return nil, err
	}
	if x.patterns == nil {
		x.patterns = map[string]*pattern{}
	}
	x.patterns[expression] = p
	for _, b := range p.branches {
		x.add(b)
	}
	return p, nil
}

func (x *index) add(b *branch) {
	words := []string{""}
	if len(b.required) > 0 {
		words = b.required[0]
	}
	for _, text := range words {
		w := word{[]byte(text), len(x.branches)}
		if len(text) < keyBytes {
			x.short = append(x.short, w)
			continue
		}
		slot := &x.slots[hashAt(w.text)]
		if *slot == 0 {
			x.buckets = append(x.buckets, nil)
			*slot = uint16(len(x.buckets))
		}
		x.buckets[*slot-1] = append(x.buckets[*slot-1], w)
	}
	x.branches = append(x.branches, b)
	x.spans = append(x.spans, span{})
}

// each visits the branches that may match, with the part of the text that a match would be in.
func (x *index) each(text []byte, visit func(b *branch, from, to int)) {
	found := false
	mark := func(w word, first, last int) {
		s := &x.spans[w.branch]
		if !s.found {
			*s = span{true, first, last}
		}
		s.first, s.last = min(s.first, first), max(s.last, last)
		found = true
	}
	for at := 0; at+keyBytes <= len(text); at++ {
		if slot := x.slots[hashAt(text[at:])]; slot != 0 {
			for _, w := range x.buckets[slot-1] {
				if bytes.HasPrefix(text[at:], w.text) {
					mark(w, at, at)
				}
			}
		}
	}
	for _, w := range x.short {
		if at := bytes.Index(text, w.text); at >= 0 {
			mark(w, at, len(text))
		}
	}
	if !found {
		return
	}
	for i, s := range x.spans {
		b := x.branches[i]
		// One byte more keeps $ from matching at the end of the part.
		from, to := max(0, s.first-b.width), min(len(text), s.last+b.width+1)
		if s.found && b.mayMatch(text[from:to]) {
			visit(b, from, to)
		}
	}
	clear(x.spans)
}
