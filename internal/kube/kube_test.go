package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
)

// serving returns a client of a server that answers each path, with its query, by a body or a status. Others are 404.
func serving(t *testing.T, answers map[string]string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.RequestURI()]
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Warning", `299 - "asked `+r.URL.Path+`"`)
		if status, err := strconv.Atoi(answer); err == nil || !known {
			w.WriteHeader(max(status, http.StatusNotFound))
			return
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL})
	assert.NilError(t, err)
	return c
}

// cluster has discovery for the core group and for others, each given as GROUP/VERSION and a kind or a status.
func cluster(served ...string) map[string]string {
	list := func(version, kind string) string {
		return fmt.Sprintf(`{"groupVersion": %q, "resources": [{"name": "%ss/status", "kind": %q},
			{"name": "%[2]ss", "kind": %[3]q, "namespaced": true}]}`, version, strings.ToLower(kind), kind)
	}
	answers := map[string]string{"/api": `{"versions": ["v1"]}`, "/api/v1": list("v1", "Service")}
	var groups metav1.APIGroupList
	for pair := range slices.Chunk(served, 2) {
		group, version, _ := strings.Cut(pair[0], "/")
		if last := len(groups.Groups) - 1; last < 0 || groups.Groups[last].Name != group {
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: group})
		}
		versions := &groups.Groups[len(groups.Groups)-1].Versions
		*versions = append(*versions, metav1.GroupVersionForDiscovery{GroupVersion: pair[0], Version: version})
		answers["/apis/"+pair[0]] = list(pair[0], pair[1])
		if _, err := strconv.Atoi(pair[1]); err == nil {
			answers["/apis/"+pair[0]] = pair[1]
		}
	}
	text, _ := json.Marshal(groups) // plain data
	answers["/apis"] = string(text)
	return answers
}

func TestAReferenceResolvesAsWithKubectl(t *testing.T) {
	c := serving(t, cluster("a.io/v2", "Widget", "a.io/v1", "Widget", "b.io/v1", "Widget", "c.io/v1", "Service"))
	for ref, want := range map[string]string{
		"svc": "/v1, Resource=services", "service.c.io": "c.io/v1, Resource=services",
		"widgets.a": "a.io/v2, Resource=widgets",
	} {
		got, err := c.Resolve(t.Context(), scenario.ParseRef(ref))
		assert.Check(t, err)
		assert.Check(t, cmp.Equal(got.String(), want))
	}
	_, err := c.Resolve(t.Context(), scenario.ParseRef("widget"))
	assert.Check(t, cmp.ErrorContains(err, "both a.io and b.io have a kind widget"))
}

// That a release lacks a kind can be a verdict. That nobody answered cannot.
func TestAFailedDiscoveryIsNoMissingKind(t *testing.T) {
	for status, missing := range map[string]bool{"404": true, "500": false, "503": false} {
		c := serving(t, cluster("down.io/v1", status, "up.io/v1", "Widget"))
		_, resolveErr := c.Resolve(t.Context(), scenario.ParseRef("gadget"))
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(schema.GroupVersionKind{Group: "down.io", Version: "v1", Kind: "Gadget"})
		_, manifestErr := c.ResourceOf(t.Context(), object)
		for _, err := range []error{resolveErr, manifestErr} {
			assert.Check(t, cmp.Equal(errors.Is(err, ErrNoKind), missing), err)
			assert.Check(t, cmp.Equal(failure.Is[*failure.Rejected](MarkRejection(err)), missing), err)
		}
		_, err := c.Resolve(t.Context(), scenario.ParseRef("widget"))
		assert.Check(t, err, "a broken group hides the others")
		served, err := c.Served(t.Context())
		assert.Check(t, cmp.Equal(err == nil, missing), err)
		assert.Check(t, cmp.Len(served, 2))
	}
}

func TestOnlyAnAnswerIsARejection(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	for err, rejected := range map[error]bool{
		apierrors.NewBadRequest("no"):                                           true,
		apierrors.NewForbidden(pods, "web", errors.New("quota")):                true,
		apierrors.NewInternalError(errors.New("a webhook failed")):              true,
		apierrors.NewInternalError(errors.New("etcdserver: request timed out")): false,
		apierrors.NewServiceUnavailable("starting"):                             false,
		apierrors.NewTooManyRequests("later", 1):                                false,
		apierrors.NewTimeoutError("slow", 1):                                    false,
		apierrors.NewUnauthorized("expired"):                                    false,
		context.DeadlineExceeded:                                                false,
	} {
		assert.Check(t, cmp.Equal(failure.Is[*failure.Rejected](MarkRejection(err)), rejected), err)
	}
}

func TestAWorkloadMeansThePodsOfItsSelector(t *testing.T) {
	const services = "/api/v1/namespaces/own/services/"
	answers := cluster()
	answers[services+"web"] = `{"apiVersion": "v1", "kind": "Service", "spec": {"selector": {"app": "web"}}}`
	answers[services+"bare"] = `{"apiVersion": "v1", "kind": "Service"}`
	answers["/api/v1/namespaces/own/pods?labelSelector=app%3Dweb"] = `{"apiVersion": "v1", "kind": "PodList", "items": [
		{"metadata": {"name": "a"}, "status": {"phase": "Pending"}}, {"metadata": {"name": "b"}, "status": {"phase": "Running"}},
		{"metadata": {"name": "c"}, "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}]}`
	c := serving(t, answers)
	ctx, warnings := WithWarnings(t.Context())
	pod, err := c.PickPod(ctx, scenario.Subject{Owner: scenario.ParseRef("service/web")}, "own")
	assert.NilError(t, err)
	assert.Equal(t, pod.Name, "c")
	_, err = c.FindPods(t.Context(), scenario.Subject{Owner: scenario.ParseRef("service/bare")}, "own")
	assert.ErrorIs(t, err, ErrNoMatch, "no selector is not every pod")
	assert.Check(t, cmp.Contains(warnings.List(), "asked "+services+"web"))
	assert.Check(t, !slices.Contains(warnings.List(), "asked "+services+"bare"), "it has another step's warning")
}
