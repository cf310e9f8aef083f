package helm

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// uninstall runs Helm against a server that has a version, and answers for the release's Secrets with secrets.
func uninstall(ctx context.Context, t *testing.T, secrets http.HandlerFunc) error {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/version", answer(http.StatusOK, `{"gitVersion": "v1.34.3"}`))
	mux.HandleFunc("/api/v1/namespaces/own/secrets", secrets)
	server := httptest.NewServer(mux)
	defer server.Close()
	api, err := kube.New(&rest.Config{Host: server.URL})
	assert.NilError(t, err)
	release := render.Release{Name: "shop", Namespace: "own"}
	_, err = Run(ctx, api, Command{Step: scenario.Helm{Uninstall: true}, Release: release, Patience: time.Minute})
	return err
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func TestHelmsRefusalIsEvidence(t *testing.T) {
	for _, name := range []string{"KUBECONFIG", "HELM_NAMESPACE", "HELM_DRIVER", "HELM_KUBECONTEXT"} {
		t.Setenv(name, "not-to-be-read")
	}
	err := uninstall(t.Context(), t, answer(http.StatusOK, `{"apiVersion": "v1", "kind": "SecretList"}`))
	assert.Check(t, failure.Is[*failure.Rejected](err), err)
	assert.Check(t, cmp.ErrorContains(err, "release: not found"))
}

func TestNoAnswerIsNoRefusal(t *testing.T) {
	for _, secrets := range []http.HandlerFunc{
		answer(http.StatusServiceUnavailable, "starting"),
		answer(http.StatusInternalServerError, `{"kind": "Status", "code": 500, "message": "etcdserver: no leader"}`),
	} {
		err := uninstall(t.Context(), t, secrets)
		assert.Check(t, cmp.ErrorContains(err, "GET /api/v1/namespaces/own/secrets: "))
		assert.Check(t, !failure.Is[*failure.Rejected](err), err)
	}
}

func TestARequestEndsWithTheStep(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := uninstall(ctx, t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	assert.Check(t, cmp.ErrorContains(err, "context canceled"))
	assert.Check(t, !failure.Is[*failure.Rejected](err), err)
}

func TestASwapChangesOnlyImages(t *testing.T) {
	got, err := imageSwaps{"a": "b"}.Run(bytes.NewBufferString("x: &x {image: a, v: 'no'}\n" +
		"containers: [*x]\n---\nz: 1\nz: '1.10'\n"))
	assert.NilError(t, err)
	assert.Equal(t, got.String(), `---
containers:
    - image: b
      v: "no"
x:
    image: a
    v: "no"
---
z: "1.10"
`)
}
