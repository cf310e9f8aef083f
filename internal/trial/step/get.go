package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
)

func get(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	spec := step.Get
	program, err := scenario.CompileValue(cmp.Or(spec.CEL, "self"))
	if err != nil {
		return Result{}, fmt.Errorf("cel: %w", err)
	}
	got, err := each(ctx, env, spec.Target, func(api dynamic.ResourceInterface, name string) (string, error) {
		object, err := api.Get(ctx, name, metav1.GetOptions{}, strings.Fields(spec.Subresource)...)
		if err != nil {
			return "", err
		}
		return valueOf(program, object)
	})
	if len(got.Output) > maxOutput {
		return Result{}, errors.New("it got more than the limit of 1 MiB; pick a part with cel")
	}
	return got, err
}

// valueOf prints text and numbers as they are, and anything else as JSON.
func valueOf(program cel.Program, object *unstructured.Unstructured) (string, error) {
	value, _, err := program.Eval(map[string]any{"self": object.Object})
	switch {
	case err != nil && scenario.NotThereYet(err):
		return "", &failure.Rejected{Err: fmt.Errorf("%s has no such field yet (%w)", object.GetName(), err)}
	case err != nil:
		return "", fmt.Errorf("cel fails on %s: %w", object.GetName(), err)
	}
	if text, isScalar := value.ConvertToType(types.StringType).Value().(string); isScalar {
		return text, nil
	}
	plain, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return "", fmt.Errorf("cel gives a value that JSON cannot hold: %w", err)
	}
	text, err := json.Marshal(plain.(*structpb.Value).AsInterface())
	return string(text), err
}
