package printable

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

var texts = map[string]string{
	"::error::x":                  ": :error::x",
	"a\n \t::add-mask::x":         "a\n \t: :add-mask::x",
	"a\r::error::x":               "a\ufffd::error::x",
	"\u00a0:\u200b:error a=b::x":  "\u00a0: \u200b:error a=b::x",
	"a ##[error]x ###[group]":     "a ## [error]x ### [group]",
	"a ##vso[task.complete]":      "a ##vso [task.complete]",
	"##teamcity[buildStop]":       "##teamcity [buildStop]",
	"\x1b[2J\u009b2J\u202e\u2028": "\ufffd[2J\ufffd2J\ufffd\ufffd",
	"::1 localhost\r\nstd::a::b":  "::1 localhost\nstd::a::b",
}

func TestNoTextIsACommand(t *testing.T) {
	for text, want := range texts {
		assert.Check(t, cmp.Equal(Text(text), want))
		assert.Check(t, cmp.Equal(Text(want), want))
	}
}

func TestJSONKeepsItsValues(t *testing.T) {
	for text := range texts {
		encoded, err := json.Marshal(text)
		assert.NilError(t, err)
		safe := JSON(encoded)
		var back string
		assert.NilError(t, json.Unmarshal(safe, &back))
		assert.Check(t, cmp.Equal(back, text))
		assert.Check(t, cmp.Equal(Text(string(safe)), string(safe)))
	}
}

func TestACommandInPieces(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out, strings.ToLower)
	for _, piece := range []string{"a\n:", ":ERROR:", ":x\n#", "#[a]"} {
		fmt.Fprint(w, piece)
	}
	assert.NilError(t, w.Flush())
	assert.Equal(t, out.String(), "a\n: :error::x\n## [a]")
}
