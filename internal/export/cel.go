package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/relapse-project/relapse/internal/scenario"
)

// A condition becomes a template for kubectl that prints a formula of these, with & for "and" and | for "or".
// Negations are moved down to the comparisons, so that a missing field never turns into a yes.
const (
	no      = "0"
	unknown = "1"
	yes     = "3"
)

var errNoTemplate = errors.New("kubectl's templates have only comparisons of fields, has, size, in, startsWith, " +
	"exists and all for this CEL")

// conditionTemplate translates a condition over $self. An empty one always holds.
func conditionTemplate(text string) (string, error) {
	if text == "" {
		return yes, nil
	}
	compiled, err := scenario.CompileCEL(text, false)
	if err != nil {
		return "", errNoTemplate // it has oldSelf, or a variable that is not in quotes
	}
	t := &translation{variables: map[string]string{"self": "$self"}}
	return t.condition(compiled.Tree, true), t.err
}

// valueTemplate translates the path to a field. It prints nothing unless that is text, a whole number or a switch.
func valueTemplate(text string) (string, error) {
	compiled, err := scenario.CompileValue(cmp.Or(text, "self"))
	if err != nil {
		return "", errNoTemplate
	}
	t := &translation{variables: map[string]string{"self": "."}}
	f := t.field(compiled.Tree)
	if len(f.keys) == 0 {
		return "", errors.New("the script gets only one plain field of an object")
	}
	isPlain := fmt.Sprintf(`eq (printf "%%T" %s) "string" "int64" "bool"`, f.value())
	return fmt.Sprintf("{{if %s}}{{if %s}}{{%s}}{{end}}{{end}}", f.exists(), isPlain, f.value()), t.err
}

type translation struct {
	// variables has the template's name for each of CEL's.
	variables map[string]string
	err       error
}

func (t *translation) refuse() string {
	t.err = errNoTemplate
	return ""
}

// field is a path from a variable. Its keys are written as a template has them.
type field struct {
	variable string
	keys     []string
}

func (f field) call(function string) string {
	return strings.Join(append([]string{function, f.variable}, f.keys...), " ")
}

func (f field) exists() string { return f.call("exists") }
func (f field) value() string  { return "(" + f.call("index") + ")" }

func (t *translation) field(e ast.Expr) field {
	var parent field
	var key string
	switch {
	case e.Kind() == ast.IdentKind && t.variables[e.AsIdent()] != "":
		return field{variable: t.variables[e.AsIdent()]}
	case e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly():
		parent, key = t.field(e.AsSelect().Operand()), strconv.Quote(e.AsSelect().FieldName())
	case isCall(e, operators.Index) && e.AsCall().Args()[1].Kind() == ast.LiteralKind:
		parent, key = t.field(e.AsCall().Args()[0]), t.constant(e.AsCall().Args()[1])
	default:
		t.refuse()
	}
	return field{parent.variable, append(slices.Clone(parent.keys), key)}
}

func isCall(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

func (t *translation) constant(e ast.Expr) string {
	switch value := e.AsLiteral().(type) {
	case types.String:
		return strconv.Quote(string(value))
	case types.Int, types.Bool:
		return fmt.Sprint(value)
	}
	return t.refuse()
}

func choose(test, then, otherwise string) string {
	return fmt.Sprintf("{{if %s}}%s{{else}}%s{{end}}", test, then, otherwise)
}

// outcome is yes if the test gives what is wanted.
func outcome(test string, want bool) string {
	if want {
		return choose(test, yes, no)
	}
	return choose(test, no, yes)
}

// unlessMissing is for where a field is not there. That makes a condition false, but Kubernetes leaves out a field that
// is zero, so it is unknown if it would hold for zero.
func unlessMissing(f field, then string, holdsForZero bool) string {
	if holdsForZero {
		return choose(f.exists(), then, unknown)
	}
	return choose(f.exists(), then, no)
}

// joiner is the operator for "all of" or "any of", once a negation has been moved through it.
func joiner(all, want bool) (operator, neutral string) {
	if all == want {
		return "&", yes
	}
	return "|", no
}

// condition prints yes if the expression gives what is wanted.
func (t *translation) condition(e ast.Expr, want bool) string {
	switch {
	case isCall(e, operators.LogicalNot):
		return t.condition(e.AsCall().Args()[0], !want)
	case isCall(e, operators.LogicalAnd), isCall(e, operators.LogicalOr):
		operator, _ := joiner(isCall(e, operators.LogicalAnd), want)
		args := e.AsCall().Args()
		return "(" + t.condition(args[0], want) + operator + t.condition(args[1], want) + ")"
	case e.Kind() == ast.ComprehensionKind:
		return t.quantified(e.AsComprehension(), want)
	case e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly():
		parent := t.field(e.AsSelect().Operand())
		has := outcome(parent.exists()+" "+strconv.Quote(e.AsSelect().FieldName()), want)
		if want {
			return has
		}
		return unlessMissing(parent, has, true)
	case isCall(e, operators.In):
		return t.among(e.AsCall().Args()[0], e.AsCall().Args()[1], want)
	case isCall(e, "startsWith"):
		return t.startsWith(e.AsCall().Target(), e.AsCall().Args()[0], want)
	case e.Kind() == ast.CallKind && comparisons[e.AsCall().FunctionName()].function != "":
		return t.compared(e.AsCall(), want)
	}
	f := t.field(e)
	return unlessMissing(f, outcome("eq "+f.value()+" true", want), !want)
}

// quantified takes the loops that exists and all expand to.
func (t *translation) quantified(loop ast.ComprehensionExpr, want bool) string {
	step := loop.LoopStep()
	all := isCall(step, operators.LogicalAnd)
	if !all && !isCall(step, operators.LogicalOr) {
		return t.refuse()
	}
	list, outer := t.field(loop.IterRange()), t.variables[loop.IterVar()]
	item := fmt.Sprint("$item", step.ID())
	t.variables[loop.IterVar()] = item
	body := t.condition(step.AsCall().Args()[1], want)
	t.variables[loop.IterVar()] = outer
	operator, neutral := joiner(all, want)
	items := fmt.Sprintf("(%s{{range %s := %s}}%s%s{{end}})", neutral, item, list.value(), operator, body)
	// Over a map, CEL takes the keys and a template the values.
	isList := fmt.Sprintf(`eq (printf "%%.2s" (printf "%%T" %s)) "[]"`, list.value())
	return unlessMissing(list, choose(isList, items, unknown), neutral == yes)
}

func (t *translation) among(item, list ast.Expr, want bool) string {
	if list.Kind() != ast.ListKind || list.AsList().Size() == 0 {
		return t.refuse()
	}
	f, choices, hasZero := t.field(item), "", false
	for _, choice := range list.AsList().Elements() {
		choices += " " + t.constant(choice)
		hasZero = hasZero || signOf(choice) == 0
	}
	return unlessMissing(f, outcome("eq "+f.value()+choices, want), hasZero == want)
}

func (t *translation) startsWith(text, start ast.Expr, want bool) string {
	prefix, isText := start.AsLiteral().(types.String)
	if !isText || prefix == "" || scenario.HasVariable(string(prefix)) {
		return t.refuse()
	}
	f, length := t.field(text), utf8.RuneCountInString(string(prefix))
	test := fmt.Sprintf(`eq (printf "%%.%ds" %s) %s`, length, f.value(), t.constant(start))
	return unlessMissing(f, outcome(test, want), !want)
}

// comparisons has each operator's function in a template, and whether it holds if the left is less, equal or greater.
var comparisons = map[string]struct {
	function string
	holds    [3]bool
}{
	operators.Equals: {"eq", [3]bool{false, true, false}}, operators.NotEquals: {"ne", [3]bool{true, false, true}},
	operators.Less: {"lt", [3]bool{true, false, false}}, operators.LessEquals: {"le", [3]bool{true, true, false}},
	operators.Greater: {"gt", [3]bool{false, false, true}}, operators.GreaterEquals: {"ge", [3]bool{false, true, true}},
}

// signOf compares a constant with the zero of its type.
func signOf(e ast.Expr) int {
	switch value := e.AsLiteral().(type) {
	case types.Int:
		return cmp.Compare(value, 0)
	case types.String:
		return cmp.Compare(value, "")
	case types.Bool:
		if value {
			return 1
		}
	}
	return 0
}

func (t *translation) compared(call ast.CallExpr, want bool) string {
	var fields, measured []field
	comparison := comparisons[call.FunctionName()]
	test, args := comparison.function, call.Args()
	for _, operand := range args {
		if operand.Kind() == ast.LiteralKind {
			test += " " + t.constant(operand)
			continue
		}
		format := " %s"
		if isCall(operand, "size") && operand.AsCall().IsMemberFunction() {
			format, operand = " (len %s)", operand.AsCall().Target()
		} else if isCall(operand, "size") {
			format, operand = " (len %s)", operand.AsCall().Args()[0]
		}
		fields = append(fields, t.field(operand))
		test += fmt.Sprintf(format, fields[len(fields)-1].value())
		if strings.Contains(format, "len") {
			measured = append(measured, fields[len(fields)-1])
		}
	}
	holdsForZero := len(fields) > 1 || comparison.holds[1+cmp.Compare(signOf(args[0]), signOf(args[1]))] == want
	template := outcome(test, want)
	for _, f := range measured { // a template counts a text's bytes, and CEL its characters
		isWide := `and (eq (printf "%%T" %[1]s) "string") (ne (printf "%%q" %[1]s) (printf "%%+q" %[1]s))`
		template = choose(fmt.Sprintf(isWide, f.value()), unknown, template)
	}
	for _, f := range fields {
		template = unlessMissing(f, template, holdsForZero)
	}
	return template
}
