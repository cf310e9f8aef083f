package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/exec"
	"k8s.io/client-go/util/retry"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
)

// IgnoreNotFound drops the error of an object that is not there.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// MarkRejection makes a *failure.Rejected of the API server's answer to a request. A failure to get an
// answer, from the API server or from its etcd, stays as it is.
func MarkRejection(err error) error {
	var status apierrors.APIStatus
	switch {
	case err == nil, failure.Is[*failure.Infrastructure](err), failure.Is[*failure.Rejected](err):
		return err
	case errors.Is(err, ErrNoKind):
	case !errors.As(err, &status), unavailable(err):
		return err
	}
	return &failure.Rejected{Err: err}
}

var etcdUnavailable = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader|too many requests)`)

func unavailable(err error) bool {
	return apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err) || etcdUnavailable.MatchString(err.Error())
}

// Poll calls check until it succeeds. If ctx ends first it returns check's last complaint.
func Poll(ctx context.Context, interval time.Duration, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(interval):
		}
	}
}

// Apply creates an object or, if it is there, makes it so. Like kubectl, it has unknown fields
// refused by releases that can, since a dropped field would change what is tested.
func (c *Client) Apply(
	ctx context.Context, r Resource, object *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	api := c.In(r, object.GetNamespace())
	created, err := api.Create(ctx, object,
		metav1.CreateOptions{FieldManager: scenario.FieldManager, FieldValidation: metav1.FieldValidationStrict})
	if !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	if err := HandOver(ctx, api, object.GetName()); err != nil {
		return nil, err
	}
	return api.Apply(ctx, object.GetName(), object,
		metav1.ApplyOptions{FieldManager: scenario.FieldManager, Force: true})
}

// HandOver gives the fields with which Apply has created an object to its next apply, which then removes those that
// the manifest no longer has. Old releases cannot create every object by applying it. This is done once, so that what
// relapse patches afterwards stays.
func HandOver(ctx context.Context, api dynamic.ResourceInterface, name string) error {
	isApply := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == scenario.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		present, err := api.Get(ctx, name, metav1.GetOptions{})
		if err != nil || slices.ContainsFunc(present.GetManagedFields(), isApply) {
			return err
		}
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(present, sets.New(scenario.FieldManager),
			scenario.FieldManager)
		if patch != nil {
			_, err = api.Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

// ApplyYAML applies relapse's own manifests.
func (c *Client) ApplyYAML(ctx context.Context, manifests string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r, err := c.ResourceOf(ctx, &object)
		if err == nil {
			_, err = c.Apply(ctx, r, &object)
		}
		if err != nil {
			return err
		}
	}
}

// Exec runs a command in a pod and returns its exit code.
func (c *Client) Exec(
	ctx context.Context, namespace, pod, container string, command []string, stdout, stderr io.Writer,
) (int, error) {
	target := c.rest.Post().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "exec").URL()
	target.RawQuery = url.Values{"container": {container}, "command": command, "stdout": {"true"},
		"stderr": {"true"}}.Encode()
	// SPDY is the one protocol that every release speaks.
	executor, err := remotecommand.NewSPDYExecutor(c.Config, http.MethodPost, target)
	if err != nil {
		return 0, err
	}
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	if exit, exited := errors.AsType[exec.CodeExitError](err); exited {
		return exit.Code, nil
	}
	return 0, err
}

// List reads the objects of a kind into list, whichever version of it the release serves. No namespace means all.
func (c *Client) List(ctx context.Context, kind, namespace string, list runtime.Object) error {
	resource, err := c.Resolve(ctx, scenario.ParseRef(kind))
	if err != nil {
		return err
	}
	found, err := c.In(resource, namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(found.UnstructuredContent(), list)
}
