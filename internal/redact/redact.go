// Package redact keeps secrets out of all that relapse saves and shows.
//
// Runs are judged, and searches reason, on the text as it was. A Redactor learns values from a scenario and from its
// cluster, and hides them where text leaves the process. It also knows credentials by their shape.
package redact

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/relapse-project/relapse/internal/timeline"
)

// Mask stands where something was taken out.
const Mask = timeline.Mask

// Redactor hides credentials, and the values that it has learned. It is safe for concurrent use.
type Redactor struct {
	// command, if set, is that of the whole command, and learns all that this one does.
	command *Redactor

	mu sync.Mutex
	// values has each secret. Those in pending are not in the index yet.
	values  map[string]bool
	pending []string
	index   *index
	// names has the words by which the scenario calls things, in lower case. None of them is a secret.
	names map[string]bool
	// namespace is the run's own, which is no secret either, though it looks like one.
	namespace string
	// settings has the secret values of each variable of the command line, in order.
	settings map[string][]string
}

// New returns a redactor that has learned nothing.
func New() *Redactor {
	return &Redactor{values: map[string]bool{}, index: newIndex(), names: map[string]bool{},
		settings: map[string][]string{}}
}

type contextKey struct{}

// NewContext makes r the redactor of the command that runs under ctx.
func NewContext(ctx context.Context, r *Redactor) context.Context {
	return context.WithValue(ctx, contextKey{}, r)
}

// FromContext returns the command's redactor, or a new one.
func FromContext(ctx context.Context) *Redactor {
	if r, found := ctx.Value(contextKey{}).(*Redactor); found {
		return r
	}
	return New()
}

// ForRun returns a redactor for one run, so that its recording loses nothing to the secrets of another.
func (r *Redactor) ForRun() *Redactor {
	own := New()
	own.command = r
	return own
}

// Widest returns the redactor that knows most: the command's. It is for text in which other runs may have a part.
func (r *Redactor) Widest() *Redactor { return cmp.Or(r.command, r) }

// change changes what r and its command's redactor know.
func (r *Redactor) change(do func(*Redactor)) {
	for ; r != nil; r = r.command {
		r.mu.Lock()
		do(r)
		r.mu.Unlock()
	}
}

// Learn takes a secret value. Each line of it is one too, and so is each credential in it.
func (r *Redactor) Learn(value string) {
	r.change(func(r *Redactor) {
		if r.values[value] || value == "" || strings.Contains(value, Mask) || value == standIn {
			return
		}
		r.values[value], r.pending = true, append(r.pending, value)
	})
}

// learnName takes a word by which something is called.
func (r *Redactor) learnName(name string) {
	r.change(func(r *Redactor) { r.names[bare(name)] = true })
}

// catchUp enters the pending values. That waits for the first text, which a command may never have.
func (r *Redactor) catchUp() {
	for _, value := range r.pending {
		for _, part := range secretParts(value) {
			r.enter(part)
		}
		// As its Secret has it, even a value that is too short or too common can be told.
		stored := base64.StdEncoding.EncodeToString([]byte(value))
		r.index.add(form{text: stored, piece: shortestWords, words: shortestWords, plain: len(value) < shortest})
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if !strings.HasSuffix(line, ":") {
				r.index.add(wholeOnly(line))
			}
			for _, found := range credentialsIn(line) {
				r.enter(line[found.start:found.end])
			}
		}
	}
	r.pending = nil
}

// secretParts are those that are hidden even in pieces. Of a pull secret, that is not the registries' names.
func secretParts(value string) (parts []string) {
	var config struct{ Auths map[string]map[string]string }
	if strings.HasPrefix(value, "{") && json.Unmarshal([]byte(value), &config) == nil {
		for _, login := range config.Auths {
			parts = slices.AppendSeq(parts, maps.Values(login))
		}
	}
	if len(parts) == 0 {
		return []string{strings.TrimSpace(value)}
	}
	return parts
}

func (r *Redactor) enter(value string) {
	if len(value) >= shortest && !vocabulary[bare(value)] {
		for _, f := range formsOf(value) {
			r.index.add(f)
		}
	}
}

// Text hides the secrets in a message, a log or any other free text. It keeps the line breaks.
func (r *Redactor) Text(text string) string { return r.text(text, new(false)) }

// Stream returns Text for the lines of one stream, in order.
func (r *Redactor) Stream() func(line string) string {
	var inKey bool
	return func(line string) string { return r.text(line, &inKey) }
}

// text is Text for a part of a stream. inKey is set between the lines that open and close a private key.
func (r *Redactor) text(text string, inKey *bool) string {
	text = r.hideSettings(text)
	var found []span
	var wrapped joiner
	at := 0
	for line := range strings.Lines(text) {
		if len(line) < len(text) {
			wrapped.add(r, line)
		}
		for _, s := range slices.Concat(credentialsIn(strings.TrimRight(line, "\r\n")), keyBodyIn(line, inKey)) {
			found = append(found, span{at + s.start, at + s.end})
		}
		at += len(line)
	}
	return masked(text, append(found, r.find(text, false)...))
}

// Name hides only what cannot be in a name by chance. A pod may be called what a Secret has as its user or its host.
func (r *Redactor) Name(name string) string { return masked(name, r.find(name, true)) }

func (r *Redactor) find(text string, isName bool) []span {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.catchUp()
	return r.index.find(text, func(h hit) bool {
		piece := text[h.start:h.end]
		switch whole := len(piece) == len(h.text); {
		case whole && !h.plain:
			return piece != r.namespace
		case isName || !whole && len(piece) < h.piece || r.isCommon(piece):
			return false
		case whole:
			return len(piece) >= shortestPiece || standsAlone(text, h.span)
		}
		cutShort := h.offset == 0 && (h.end == len(text) || strings.IndexByte("\r\n\"", text[h.end]) >= 0)
		return len(piece) >= h.words || cutShort || distinctive(piece)
	})
}

func (r *Redactor) isCommon(text string) bool {
	word := bare(text)
	return vocabulary[word] || r.names[word] && (!distinctive(word) || word == r.namespace)
}

// standsAlone says whether a word is not a part of a longer one. The letter or digit of an escape is no such part.
func standsAlone(text string, s span) bool {
	before := text[max(0, s.start-3):s.start]
	startsWord := before == "" || !isWordByte(before[len(before)-1]) || strings.ContainsAny(before, `\%`)
	return startsWord && (s.end == len(text) || !isWordByte(text[s.end]))
}

// masked replaces each line's part of the spans.
func masked(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		s := spans[i]
		for i++; i < len(spans) && spans[i].start <= s.end; i++ {
			s.end = max(s.end, spans[i].end)
		}
		for s.start > done && !utf8.RuneStart(text[s.start]) {
			s.start--
		}
		for s.end < len(text) && !utf8.RuneStart(text[s.end]) {
			s.end++
		}
		s.start = max(s.start, done)
		out.WriteString(text[done:s.start])
		for line := range strings.Lines(text[s.start:s.end]) {
			content := strings.TrimRight(line, "\r\n")
			if content != "" {
				out.WriteString(Mask)
			}
			out.WriteString(line[len(content):])
		}
		done = s.end
	}
	return out.String() + text[done:]
}

// holds says whether a value is a secret, or a part of one that is too long to be there by chance.
func (r *Redactor) holds(value string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	decoded, _ := base64.StdEncoding.DecodeString(value) // most values are not base64
	isPart := func(secret string) bool { return len(value) >= shortest && strings.Contains(secret, value) }
	return !r.isCommon(value) &&
		(r.values[value] || r.values[string(decoded)] || slices.ContainsFunc(slices.Collect(maps.Keys(r.values)), isPart))
}
