package scenario

import (
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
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
	key := fmt.Sprint(ever, expression)
	if program, ok := compiled.Load(key); ok {
		return program.(cel.Program), nil
	}
	program, err := compileCEL(expression, ever)
	if err == nil {
		compiled.Store(key, program)
	}
	return program, err
}

// compiled saves compiling an expression again for each case.
var compiled sync.Map

func compileCEL(expression string, ever bool) (cel.Program, error) {
	open := stateEnv
	if ever {
		open = historyEnv
	}
	env, err := open()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, errors.New("it gives " + result.String() + ", not true or false")
	}
	return env.Program(ast, cel.CostLimit(1_000_000))
}
