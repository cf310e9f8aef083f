package scenario

import (
	"math"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

func containsExpr(tree ast.Expr, such func(ast.Expr) bool) (found bool) {
	ast.PreOrderVisit(tree, ast.NewExprVisitor(func(e ast.Expr) { found = found || such(e) }))
	return found
}

// comparesWholeQuotient finds the likes of `failed / requests < 0.05`, which is true however many fail.
func comparesWholeQuotient(tree ast.Expr) bool {
	isDouble := func(e ast.Expr) bool {
		_, literal := e.AsLiteral().(types.Double)
		return literal || e.AsCall().FunctionName() == overloads.TypeConvertDouble
	}
	isWholeQuotient := func(e ast.Expr) bool {
		return e.AsCall().FunctionName() == operators.Divide && !containsExpr(e, isDouble)
	}
	isFraction := func(e ast.Expr) bool {
		number, literal := e.AsLiteral().(types.Double)
		return literal && math.Trunc(float64(number)) != float64(number)
	}
	return containsExpr(tree, func(e ast.Expr) bool {
		sides := e.AsCall().Args()
		return slices.ContainsFunc(sides, isWholeQuotient) && slices.ContainsFunc(sides, isFraction)
	})
}
