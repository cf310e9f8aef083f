package redact

import (
	"encoding/binary"
	"hash/maphash"
	"strings"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// index finds forms, and pieces of them, in one pass over a text however many there are. It looks up the bytes at each
// place of the text, and follows a hit both ways for as long as the text and the form agree.
type index struct {
	forms []form
	known map[string]bool
	// places has where each run of shortestPiece bytes is in the forms, or the first bytes of a shorter form.
	places map[uint64][]place
	// starts has a bit for the first bytes of each key of places, which spares most places of a text the map.
	starts [1 << 12]uint64
}

type place struct{ form, offset int32 }

func newIndex() *index { return &index{known: map[string]bool{}, places: map[uint64][]place{}} }

var seed = maphash.MakeSeed()

func keyOf(text string) uint64 { return maphash.String(seed, text) }

func startBit(text string) (word int, bit uint64) {
	hash := binary.LittleEndian.Uint32([]byte(text[:shortest])) * 0x9e3779b1 >> 14
	return int(hash >> 6), 1 << (hash & 63)
}

func (x *index) add(f form) {
	if len(f.text) < shortest || x.known[f.text] {
		return
	}
	x.forms, x.known[f.text] = append(x.forms, f), true
	// Each piece that is long enough has one of these places in it.
	width, stride := min(len(f.text), shortestPiece), max(1, f.piece-shortestPiece+1)
	if len(f.text) > large {
		stride = 32
	}
	const repeats = 8 // of one run in one form, beyond which a text of such runs would take quadratic time
	for offset := 0; offset+width <= len(f.text); offset += stride {
		key := keyOf(f.text[offset : offset+width])
		here, others := place{int32(len(x.forms) - 1), int32(offset)}, x.places[key]
		if len(others) < repeats || others[len(others)-repeats].form != here.form {
			x.places[key] = append(others, here)
		}
		word, bit := startBit(f.text[offset:])
		x.starts[word] |= bit
	}
}

// hit is a stretch of a text that agrees with a form from offset on.
type hit struct {
	span
	*form
	offset int
}

// find returns the hits in text that accept takes.
func (x *index) find(text string, accept func(hit) bool) (found []span) {
	if len(x.forms) == 0 {
		return nil
	}
	for at := 0; at+shortest <= len(text); at++ {
		if word, bit := startBit(text[at:]); x.starts[word]&bit == 0 {
			continue
		}
		reach := 0
		for width := shortest; width <= min(shortestPiece, len(text)-at); width++ {
			for _, p := range x.places[keyOf(text[at:at+width])] {
				if h := x.follow(text, at, p); h.end > reach && accept(h) {
					found, reach = append(found, h.widened(text)), h.end
				}
			}
		}
		at = max(at, reach-shortestPiece)
	}
	return found
}

func (x *index) follow(text string, at int, p place) hit {
	h := hit{span{at, at}, &x.forms[p.form], int(p.offset)}
	for in := h.offset; h.end < len(text) && in < len(h.text) && text[h.end] == h.text[in]; in++ {
		h.end++
	}
	for h.start > 0 && h.offset > 0 && text[h.start-1] == h.text[h.offset-1] {
		h.start, h.offset = h.start-1, h.offset-1
	}
	return h
}

// widened takes in the rest of a run of base64, whose next characters have bits of the value too.
func (h hit) widened(text string) span {
	for h.base64 && h.start > 0 && (isWordByte(text[h.start-1]) || strings.IndexByte("+/", text[h.start-1]) >= 0) {
		h.start--
	}
	for h.base64 && h.end < len(text) && (isWordByte(text[h.end]) || strings.IndexByte("+/=", text[h.end]) >= 0) {
		h.end++
	}
	return h.span
}
