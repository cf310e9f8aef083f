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

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// apply prints the names of what it applied, one on a line, which tells a generated one.
func apply(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	var names []string
	for _, m := range step.Manifests {
		name, err := applyManifest(ctx, env, m, *step.Apply)
		if err != nil {
			return Result{}, fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		names = append(names, name)
	}
	return printed(strings.Join(names, "\n")), nil
}

func applyManifest(ctx context.Context, env *Env, m scenario.Manifest, how scenario.Apply) (string, error) {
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
	var applied *unstructured.Unstructured
	if how.ServerSide {
		options := metav1.ApplyOptions{FieldManager: cmp.Or(how.FieldManager, kube.FieldManager), Force: how.ForceConflicts}
		applied, err = env.Cluster.API().In(resource, object.GetNamespace()).Apply(ctx, object.GetName(), &object, options)
	} else {
		applied, err = env.Cluster.API().Apply(ctx, resource, &object)
	}
	if err != nil {
		return "", kube.MarkRejection(err)
	}
	if resource.Kind == "CustomResourceDefinition" {
		err = waitForDefinition(ctx, env, applied, false)
	}
	return applied.GetName(), err
}

// waitForDefinition waits until a new kind is served, and watched if the scenario reads it, so that none of
// its objects is missed. late says that some may have been made already.
func waitForDefinition(ctx context.Context, env *Env, definition *unstructured.Unstructured, late bool) error {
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
	return env.Recorder.Defined(ctx, defined, late)
}
