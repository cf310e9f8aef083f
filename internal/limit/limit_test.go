package limit

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestWrittenCountsWhatTheParserWould(t *testing.T) {
	for _, item := range []string{
		"- a\n", "-\n", "- a: b\n  c: d\n", "- a:\n    b:\n    - c\n", "- [a, b, {c: d}, []]\n", `- {"a":1,"b":["c"]}` + "\n",
		"- |\n  a, [b]: c\n\n  - d\n", "- a: >-\n    b: c\n  d: e\n", "- \"a, \\\" [b\n  c: d\"\n", "- 'it''s: [a'\n",
		"- a, b # [c, d]\n",
		"- a\n  b\n", "- &x !!str a\n", "- [a,\n  b]\n", "- - a\n  - b\n", "- \"a\": b\n", "- http://a:80/b\n",
	} {
		text := []byte(strings.Repeat(item, 100))
		var document yaml.Node
		assert.NilError(t, yaml.Unmarshal(text, &document), item)
		var parsed Meter
		assert.Assert(t, parsed.Add(document.Content[0]) == nil)
		written, _ := Written(text)
		assert.Check(t, written.Values <= parsed.Values && written.Values >= parsed.Values-2, "%q: %d, not %d",
			item, written.Values, parsed.Values)
	}
}

// nested has 9^levels values once it is expanded.
func nested(levels int) string {
	text := "a0: &a0 x\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

func TestWhatIsOverALimit(t *testing.T) {
	for text, line := range map[string]int{
		nested(5):                                0,
		nested(30):                               7,
		"a: [\n---\n" + nested(30):               9,
		"a: &a [*a]":                             1,
		fmt.Sprintf("a: b\nc: %q", nested(30)):   2,
		"a: b\nc: [" + strings.Repeat("a,", 1e6): 2,
		"a: |\n  " + strings.Repeat("a,", 2e6):   0,
		"a: 'x & y * z'":                         0,
		"x & y * z":                              0,
	} {
		_, err := Measure([]byte(text), true)
		if name := text[:min(30, len(text))]; line == 0 {
			assert.Check(t, err == nil, name)
		} else if assert.Check(t, err != nil, name) {
			assert.Check(t, cmp.Equal(err.Line, line), name)
		}
	}
}
