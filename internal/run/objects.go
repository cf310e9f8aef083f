package run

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

// apply returns the names of what it applied, one on a line, which tells a generated one.
func (a *attempt) apply(ctx context.Context, manifests []scenario.Manifest) (string, error) {
	var names []string
	for _, m := range manifests {
		name, err := a.applyOne(ctx, m)
		if err != nil {
			return "", fmt.Errorf("%s:%d: %w", m.File, m.Line, err)
		}
		names = append(names, name)
	}
	return strings.Join(names, "\n"), nil
}

func (a *attempt) applyOne(ctx context.Context, m scenario.Manifest) (string, error) {
	var object unstructured.Unstructured
	body, err := m.Body.JSON()
	if err == nil {
		err = object.UnmarshalJSON(body)
	}
	if err != nil {
		return "", err
	}
	resource, err := a.cluster.API.ResourceOf(ctx, &object)
	if err != nil {
		return "", err
	}
	if !resource.Namespaced {
		object.SetNamespace("")
	} else if !scenario.KeepsNamespace(object.GetNamespace()) {
		object.SetNamespace(a.vars["namespace"])
	}
	if resource != kube.Pods && !slices.Contains(a.applied, resource) {
		a.applied = append(a.applied, resource)
	}
	applied, err := a.cluster.API.Apply(ctx, resource, &object)
	if err == nil && resource.Kind == "CustomResourceDefinition" {
		err = a.awaitDefinition(ctx, applied)
	}
	if err != nil {
		return "", err
	}
	return applied.GetName(), nil
}

// awaitDefinition waits until a new kind is served, and watched if the scenario reads it, so that none of its objects is missed.
func (a *attempt) awaitDefinition(ctx context.Context, definition *unstructured.Unstructured) error {
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	ref := scenario.ParseRef(kind)
	ref.Group, _, _ = unstructured.NestedString(definition.Object, "spec", "group")
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	// A definition that is never served may be the bug; whatever needs the kind says so.
	if kube.Poll(ctx, 100*time.Millisecond, func() error { _, err := a.cluster.API.Resolve(ctx, ref); return err }) != nil {
		return nil
	}
	_, err := a.recorder.Discover(ctx)
	return err
}

func (a *attempt) locate(ctx context.Context, object, namespace string) (dynamic.ResourceInterface, string, error) {
	ref := scenario.ParseRef(object)
	resource, err := a.cluster.API.Resolve(ctx, ref)
	return a.cluster.API.In(resource, cmp.Or(namespace, a.vars["namespace"])), ref.Name, err
}

// patch returns the object's UID, by which its folders on a node are named.
func (a *attempt) patch(ctx context.Context, patch scenario.Patch) (string, error) {
	api, name, err := a.locate(ctx, patch.Object, patch.Namespace)
	if err != nil {
		return "", err
	}
	body, err := patch.Merge.JSON()
	if err != nil {
		return "", err
	}
	patched, err := api.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return "", err
	}
	return string(patched.GetUID()), nil
}

func (a *attempt) delete(ctx context.Context, spec scenario.Delete) error {
	api, name, err := a.locate(ctx, spec.Object, spec.Namespace)
	if err != nil {
		return err
	}
	doomed, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	err = api.Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: spec.GracePeriod, PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err != nil || (spec.Wait != nil && !*spec.Wait) {
		return err
	}
	return kube.Poll(ctx, 50*time.Millisecond, func() error {
		// A controller may have made another of the same name.
		now, err := api.Get(ctx, name, metav1.GetOptions{})
		if err == nil && now.GetUID() == doomed.GetUID() {
			return errors.New("it is still there")
		}
		return kube.IgnoreNotFound(err)
	})
}
