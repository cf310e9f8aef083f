package check

import (
	"maps"
	"reflect"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/relapse-project/relapse/internal/scenario"
)

// fieldChecker follows an expression through the type of its object. A mistyped field makes
// the expression false, and so would satisfy an absence.
type fieldChecker struct {
	Problems
	line int
	// scope has the types of variables. That of any other value is nil, and takes every field.
	scope map[string]reflect.Type
}

func (v validator) checkFields(line int, ref scenario.Ref, expression ast.Expr) {
	_, root := apiType(ref)
	fieldChecker{v.Problems, line, map[string]reflect.Type{"self": root, "oldSelf": root}}.typeOf(expression)
}

func (c fieldChecker) typeOf(e ast.Expr) reflect.Type {
	switch e.Kind() {
	case ast.IdentKind:
		return c.scope[e.AsIdent()]
	case ast.SelectKind:
		return c.field(c.typeOf(e.AsSelect().Operand()), e.AsSelect().FieldName())
	case ast.CallKind:
		return c.call(e.AsCall())
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		item := itemType(c.typeOf(loop.IterRange()))
		c.scope = maps.Clone(c.scope)
		c.scope[loop.IterVar()] = item
		c.typeOf(loop.LoopStep())
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			c.typeOf(item)
		}
	default:
	}
	return nil
}

func (c fieldChecker) call(call ast.CallExpr) reflect.Type {
	if call.IsMemberFunction() {
		c.typeOf(call.Target())
	}
	var types []reflect.Type
	for _, arg := range call.Args() {
		types = append(types, c.typeOf(arg))
	}
	switch call.FunctionName() {
	case operators.Index, operators.OptIndex:
		return itemType(types[0])
	case operators.OptSelect:
		name, _ := call.Args()[1].AsLiteral().Value().(string)
		return c.field(types[0], name)
	}
	return nil
}

func (c fieldChecker) field(t reflect.Type, name string) reflect.Type {
	fields := jsonFields(t)
	if itemType(t) != nil {
		c.Addf(c.line, "a list has no field %q; take one item with [0], or try all with exists(x, x.%[1]s …)", name)
	} else if len(fields) > 0 && fields[name] == nil {
		c.Addf(c.line, "a %s has no field %q (write [%[2]q] for one that only some releases have)%s",
			t.Name(), name, scenario.SuggestKey(name, fields))
	}
	return fields[name]
}
