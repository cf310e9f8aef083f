package bugreport

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// mostRounds is how many rounds of loops one report may add to its steps.
const mostRounds = 20

// counting is {1..3}, $(seq 3) or $(seq 1 3).
var counting = regexp.MustCompile(`^\{(\d{1,4})\.\.(\d{1,4})\}$|^\$\(seq (?:(\d{1,4}) )?(\d{1,4})\)$`)

// readLoop reads the body of a short `for` once for each of its words, and says whether it could.
func (r *reader) readLoop(loop *syntax.ForClause, line int) bool {
	over, isWords := loop.Loop.(*syntax.WordIter)
	if !isWords || r.skips() || !onlyActs(loop) {
		return false
	}
	var values []string
	for _, word := range over.Items {
		more, known := r.valuesOf(word)
		if values = append(values, more...); !known || r.rounds+len(values) > mostRounds {
			return false
		}
	}
	r.rounds += len(values)
	for _, value := range values {
		r.vars[over.Name.Value] = value
		for _, statement := range loop.Do {
			r.readStatement(statement, line)
		}
	}
	return len(values) > 0
}

// onlyActs says whether each round does the same. One that can end the loop, or branches, needs a shell.
func onlyActs(loop *syntax.ForClause) bool {
	plain := true
	syntax.Walk(loop, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.IfClause, *syntax.CaseClause:
			plain = false
		case *syntax.Lit:
			plain = plain && node.Value != "break" && node.Value != "continue" && node.Value != "exit"
		}
		return plain
	})
	return plain
}

func (r *reader) valuesOf(word *syntax.Word) (values []string, known bool) {
	if bounds := counting.FindStringSubmatch(strings.Trim(excerpt(word), "`")); bounds != nil {
		first, err := strconv.Atoi(bounds[1] + bounds[3])
		if err != nil { // seq starts at 1 unless it is told otherwise
			first = 1
		}
		last, _ := strconv.Atoi(bounds[2] + bounds[4]) // it has matched
		for n := first; n <= last; n++ {
			values = append(values, strconv.Itoa(n))
		}
		return values, true
	}
	value, err := r.expand(word, oneField)
	return strings.Fields(value), err == nil && !strings.ContainsAny(value, "*?{")
}
