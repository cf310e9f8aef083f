package scenario

import (
	"fmt"
	"strconv"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// strictEquality makes it an error to compare "3" with 3, or "True" with true. CEL would call them different,
// so a forgotten pair of quotes would make != always true.
func strictEquality(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if isCall && (call.Function() == operators.Equals || call.Function() == operators.NotEquals) {
		return equality{call}, nil
	}
	return step, nil
}

type equality struct{ interpreter.InterpretableCall }

func (e equality) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, e.Exec)
}

func (e equality) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	left, right := e.Args()[0].Exec(frame), e.Args()[1].Exec(frame)
	switch {
	case types.IsUnknownOrError(left):
		return left
	case types.IsUnknownOrError(right):
		return right
	case spells(left, right), spells(right, left):
		return types.NewErr("it compares %s with %s, and only one of them is a string; check the quotes", quoted(left), quoted(right))
	}
	return types.Bool((types.Equal(left, right) == types.True) == (e.Function() == operators.Equals))
}

// spells says whether a string has a value of the other's type in it.
func spells(text, other ref.Val) bool {
	written, isString := text.(types.String)
	if !isString {
		return false
	}
	switch other.(type) {
	case types.Int, types.Uint, types.Double:
		_, err := strconv.ParseFloat(string(written), 64)
		return err == nil
	case types.Bool:
		_, err := strconv.ParseBool(string(written))
		return err == nil
	}
	return false
}

func quoted(value ref.Val) string { return fmt.Sprintf("%#v", value.Value()) }
