package scenario

import (
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"
)

func celEnv(names ...string) func() (*cel.Env, error) {
	return sync.OnceValues(func() (*cel.Env, error) {
		options := []cel.EnvOption{ext.Strings(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true)}
		for _, name := range names {
			options = append(options, cel.Variable(name, cel.DynType))
		}
		return cel.NewEnv(options...)
	})
}

var stateEnv, historyEnv = celEnv("self"), celEnv("self", "oldSelf")

// CompileCEL compiles a condition over self and, for a line with `ever`, oldSelf.
func CompileCEL(expression string, ever bool) (cel.Program, error) {
	c, err := compileOnce(expression, ever)
	return c.program, err
}

type condition struct {
	program cel.Program
	tree    ast.Expr
}

func compileOnce(expression string, ever bool) (condition, error) {
	key := fmt.Sprint(ever, expression)
	if c, ok := compiled.Load(key); ok {
		return c.(condition), nil
	}
	c, err := compileCEL(expression, ever)
	if err == nil {
		compiled.Store(key, c)
	}
	return c, err
}

// compiled saves compiling an expression again for each case.
var compiled sync.Map

func compileCEL(expression string, ever bool) (c condition, err error) {
	open := stateEnv
	if ever {
		open = historyEnv
	}
	env, err := open()
	if err != nil {
		return c, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return c, fmt.Errorf("at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := checked.OutputType(); result != cel.BoolType && result != cel.DynType {
		return c, errors.New("it gives " + result.String() + ", not true or false")
	}
	program, err := env.Program(checked, cel.CostLimit(1_000_000))
	return condition{program, checked.NativeRep().Expr()}, err
}
