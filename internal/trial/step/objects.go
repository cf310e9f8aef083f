package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// apply prints the names of what it applied, one on a line, which tells a generated one.
func apply(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	var names []string
	for _, m := range step.Manifests {
		name, err := applyManifest(ctx, env, m)
		if err != nil {
			return Result{}, fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		names = append(names, name)
	}
	return printed(strings.Join(names, "\n")), nil
}

func applyManifest(ctx context.Context, env *Env, m scenario.Manifest) (string, error) {
	body, err := m.Body.JSON()
	if err != nil {
		return "", err
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(body); err != nil {
		return "", err
	}
	resource, err := env.Cluster.API().ResourceOf(ctx, &object)
	if err != nil {
		return "", kube.MarkRejection(err)
	}
	if !resource.Namespaced {
		object.SetNamespace("")
	} else if !scenario.KeepsNamespace(object.GetNamespace()) {
		object.SetNamespace(env.Namespace)
	}
	if resource != kube.Pods && !slices.Contains(env.Applied, resource) {
		env.Applied = append(env.Applied, resource)
	}
	applied, err := env.Cluster.API().Apply(ctx, resource, &object)
	if err != nil {
		return "", kube.MarkRejection(err)
	}
	if resource.Kind == "CustomResourceDefinition" {
		err = waitForDefinition(ctx, env, applied)
	}
	return applied.GetName(), err
}

// waitForDefinition waits until a new kind is served, and watched if the scenario reads it, so that none of its objects is missed.
func waitForDefinition(ctx context.Context, env *Env, definition *unstructured.Unstructured) error {
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	serving, cancel := context.WithTimeout(ctx, env.Scenario.Stretch(15*time.Second))
	defer cancel()
	var defined kube.Resource
	err := kube.Poll(serving, 100*time.Millisecond, func() (err error) {
		defined, err = env.Cluster.API().Resolve(serving, scenario.Ref{Kind: strings.ToLower(kind), Group: group})
		return err
	})
	if errors.Is(err, kube.ErrNoKind) {
		return nil // a definition that is never served may be the bug; whatever needs the kind says so
	} else if err != nil {
		return err
	}
	return env.Recorder.Defined(ctx, defined)
}

func locate(ctx context.Context, env *Env, object, namespace string) (dynamic.ResourceInterface, string, error) {
	ref := scenario.ParseRef(object)
	resource, err := env.Cluster.API().Resolve(ctx, ref)
	if err != nil {
		return nil, "", kube.MarkRejection(err)
	}
	return env.Cluster.API().In(resource, cmp.Or(namespace, env.Namespace)), ref.Name, nil
}

// patch prints the object's UID, by which its folders on a node are named.
func patch(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	api, name, err := locate(ctx, env, step.Patch.Object, step.Patch.Namespace)
	if err != nil {
		return Result{}, err
	}
	body, err := step.Patch.Merge.JSON()
	if err != nil {
		return Result{}, err
	}
	patched, err := api.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return Result{}, kube.MarkRejection(err)
	}
	return printed(string(patched.GetUID())), nil
}

func deleteObject(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	spec := step.Delete
	api, name, err := locate(ctx, env, spec.Object, spec.Namespace)
	if err != nil {
		return Result{}, err
	}
	before, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Result{}, kube.MarkRejection(err)
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: spec.GracePeriod, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := api.Delete(ctx, name, options); err != nil || spec.Wait != nil && !*spec.Wait {
		return Result{}, kube.MarkRejection(err)
	}
	return Result{}, kube.Poll(ctx, 50*time.Millisecond, func() error {
		// A controller may have made another of the same name.
		now, err := api.Get(ctx, name, metav1.GetOptions{})
		if err == nil && now.GetUID() == before.GetUID() {
			return errors.New("it is still there")
		}
		return kube.IgnoreNotFound(err)
	})
}
