package judge

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/relapse-project/relapse/internal/scenario"
)

// condition is a CEL expression over an object.
type condition struct {
	text    string
	program cel.Program
	// fields are the paths that it reads, whose values make the evidence.
	fields map[string]cel.Program
	order  []string
}

var fieldPath = regexp.MustCompile(`\b(?:self|oldSelf)(?:\.\w+\b|\[(?:"[^"]*"|'[^']*'|\d+)\])+\(?`)

func newCondition(text string, ever bool) (*condition, error) {
	program, err := scenario.CompileCEL(text, ever)
	c := &condition{text: strings.Join(strings.Fields(text), " "), program: program, fields: map[string]cel.Program{}}
	for _, path := range fieldPath.FindAllString(text, -1) {
		if strings.HasSuffix(path, "(") {
			path = path[:max(0, strings.LastIndex(path, "."))] // a method, not a field
		}
		if field, err := scenario.CompileCEL(path, ever); err == nil && !slices.Contains(c.order, path) {
			c.fields[path], c.order = field, append(c.order, path)
		}
	}
	return c, err
}

func (c *condition) evaluate(state, old json.RawMessage) (matched bool, description string, err error) {
	input := map[string]any{}
	for name, raw := range map[string]json.RawMessage{"self": state, "oldSelf": old} {
		var value any
		if kjson.Unmarshal(raw, &value) == nil { // unlike encoding/json, it keeps whole numbers whole
			input[name] = value
		}
	}
	result, _, err := c.program.Eval(input)
	switch {
	case err != nil && notThereYet(err):
		return false, fmt.Sprintf("does not satisfy %s (%v)", c.text, err), nil
	case err != nil:
		return false, "", err
	}
	matched, isBool := result.Value().(bool)
	if !isBool {
		return false, "", fmt.Errorf("it gives %v, not true or false", result.Value())
	}
	description = "does not satisfy " + c.text
	if matched {
		description = "satisfies " + c.text
	}
	for _, path := range c.order {
		if value, _, err := c.fields[path].Eval(input); err == nil {
			switch plain := value.Value().(type) {
			case string, int64, float64, bool:
				description += fmt.Sprintf("\n%s = %#v", path, plain)
			}
		}
	}
	return matched, description, nil
}

// notThereYet tells a missing field, which makes a condition false, from a mistake in it.
// CEL has no error types for these.
func notThereYet(err error) bool {
	return slices.ContainsFunc([]string{"no such key", "no such attribute", "index out of"}, func(text string) bool {
		return strings.Contains(err.Error(), text)
	})
}
