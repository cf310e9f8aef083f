// Package redact keeps Secret values, tokens and keys out of what is saved and shown.
// Runs are judged on the text as it was, so that hiding a value never changes a verdict.
package redact

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relapse-project/relapse/internal/timeline"
)

// Mask stands where something was taken out.
const Mask = timeline.Mask

// A shorter value cannot be told from ordinary text, so it is hidden only in its Secret.
const shortest = 4

// credentials matches private keys (plain and in base64), JWTs, bootstrap tokens and bearer tokens.
var credentials = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)` +
	`|LS0tLS1CRUdJTi[\w+/=]{40,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|Bearer [\w.~+/=-]{12,}`)

// mayHoldCredentials spares most lines the slow search.
func mayHoldCredentials(text string) bool {
	for rest, found := text, true; found; {
		const tokenLength = 16
		if _, rest, found = strings.Cut(rest, "."); len(rest) >= tokenLength && strings.Trim(rest[:tokenLength], "abcdefghijklmnopqrstuvwxyz0123456789") == "" {
			return true
		}
	}
	return slices.ContainsFunc([]string{"PRIVATE KEY", "LS0tLS1", "eyJ", "Bearer "}, func(sign string) bool { return strings.Contains(text, sign) })
}

// Redactor hides credentials, and the values of the Secrets that it has been shown.
type Redactor struct {
	values []string
	// inKey is set between the lines that open and close a private key.
	inKey bool
	// masked is set once anything has been hidden.
	masked bool
}

type secret struct {
	Data       map[string][]byte `json:"data"`
	StringData map[string]string `json:"stringData"`
}

// Learn takes the values of a Secret, given as JSON.
func (r *Redactor) Learn(manifest []byte) {
	var s secret
	_ = json.Unmarshal(manifest, &s) // what can be read of a malformed one is hidden all the same
	for _, value := range s.Data {
		r.learn(string(value))
	}
	for _, value := range s.StringData {
		r.learn(value)
	}
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.values = slices.Compact(r.values)
}

func (r *Redactor) learn(value string) {
	forms := append(strings.Split(value, "\n"), base64.StdEncoding.EncodeToString([]byte(value)))
	for _, form := range forms {
		if form = strings.TrimSpace(form); len(form) >= shortest && len(value) >= shortest && utf8.ValidString(form) {
			r.values = append(r.values, form)
		}
	}
}

// Text hides what it knows in text.
func (r *Redactor) Text(text string) string {
	hidden := text
	for _, value := range r.values {
		hidden = strings.ReplaceAll(hidden, value, Mask)
	}
	if mayHoldCredentials(hidden) {
		hidden = credentials.ReplaceAllLiteralString(hidden, Mask)
	}
	r.masked = r.masked || hidden != text
	return hidden
}

// Texts is Text for each item, in place.
func (r *Redactor) Texts(texts []string) {
	for i, text := range texts {
		texts[i] = r.Text(text)
	}
}

var keyBody = regexp.MustCompile(`[A-Za-z0-9+/]{16,}={0,2}`)

// line is Text for one line of a log, where a key spans several.
func (r *Redactor) line(text string) string {
	if strings.Contains(text, "PRIVATE KEY-----") {
		r.inKey = !strings.Contains(text, "-----END")
	} else if r.inKey {
		text = keyBody.ReplaceAllLiteralString(text, Mask)
	}
	return r.Text(text)
}

// Copy copies a log.
func (r *Redactor) Copy(to io.Writer, from io.Reader) error {
	out := bufio.NewWriter(to)
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		text, ended := strings.CutSuffix(line, "\n")
		if _, _ = out.WriteString(r.line(text)); ended { // Flush reports a failure
			_ = out.WriteByte('\n')
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
	}
}

// Entry hides what it knows in an entry, in place.
func (r *Redactor) Entry(e *timeline.Entry) {
	switch {
	case e.Event != nil:
		e.Event.Message = r.Text(e.Event.Message)
	case e.Journal != nil:
		e.Journal.Message = r.line(e.Journal.Message)
	case e.Log != nil:
		e.Log.Message = r.line(e.Log.Message)
	case e.Step != nil:
		e.Step.Text, e.Step.Output = r.Text(e.Step.Text), r.Text(e.Step.Output)
		r.Texts(e.Step.Warnings)
		for i, answer := range e.Step.Answers {
			e.Step.Answers[i].Rejected = r.Text(answer.Rejected)
			r.Texts(answer.Warnings)
		}
	case e.Output != nil:
		e.Output.Message = r.line(e.Output.Message)
	case e.Probe != nil:
		e.Probe.Body = r.Text(e.Probe.Body)
		for _, series := range e.Probe.Series {
			for key, value := range series.Labels {
				series.Labels[key] = r.Text(value)
			}
		}
	case e.Judging != nil:
		for name, value := range e.Judging.Vars {
			e.Judging.Vars[name] = r.Text(value)
		}
	case e.End != nil:
		e.End.Broken, e.End.Unmet = r.Text(e.End.Broken), r.Text(e.End.Unmet)
		r.Texts(e.End.Details)
		e.End.Masked = r.masked
	case e.Object != nil && e.Object.State != nil:
		e.Object.State = r.state(e.Object)
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)

func (r *Redactor) state(object *timeline.Object) json.RawMessage {
	state := object.State
	var fields map[string]json.RawMessage
	if object.Kind == "Secret" && json.Unmarshal(state, &fields) == nil {
		r.Learn(state)
		var data map[string]string
		if json.Unmarshal(fields["data"], &data) == nil {
			for key := range data {
				data[key], r.masked = Mask, true
			}
			fields["data"], _ = json.Marshal(data) // plain data
		}
		state, _ = json.Marshal(fields)
	}
	return jsonString.ReplaceAllFunc(state, func(quoted []byte) []byte {
		var text string
		if bytes.HasSuffix(quoted, []byte(":")) || json.Unmarshal(quoted, &text) != nil {
			return quoted // a key
		}
		if hidden := r.Text(text); hidden != text {
			quoted, _ = json.Marshal(hidden)
		}
		return quoted
	})
}
