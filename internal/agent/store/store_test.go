package store

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestTheStoreServesOnlyWhatItHas(t *testing.T) {
	s := Store(t.TempDir())
	layer, err := s.AddLayer(strings.NewReader("layer"))
	assert.NilError(t, err)
	assert.NilError(t, s.AddImage(v1.ConfigFile{}, []v1.Descriptor{layer}, AnyTag, "docker.io/library/busybox"))
	assert.NilError(t, s.AddImage(v1.ConfigFile{}, []v1.Descriptor{layer}, "7", "docker.io/library/redis"))
	for path, want := range map[string]int{
		"busybox/manifests/1.36": http.StatusOK, "redis/manifests/7": http.StatusOK,
		"redis/blobs/" + layer.Digest.String(): http.StatusOK,
		"redis/manifests/8":                    http.StatusNotFound,
		"nginx/manifests/latest":               http.StatusNotFound,
	} {
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer,
			httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v2/docker.io/library/"+path, nil))
		assert.Check(t, cmp.Equal(answer.Code, want), path)
	}
}

func TestAnImageIsPushedWithTheLogin(t *testing.T) {
	s := Store(t.TempDir())
	layer, err := s.AddLayer(strings.NewReader("layer"))
	assert.NilError(t, err)
	assert.NilError(t, s.AddImage(v1.ConfigFile{}, []v1.Descriptor{layer}, AnyTag, "docker.io/library/busybox"))
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "a/b@c" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()
	to, err := url.Parse(server.URL)
	assert.NilError(t, err)
	push := func() error { return s.Push(t.Context(), to, "docker.io/library/busybox", "1.36", "busybox") }

	assert.ErrorContains(t, push(), "401")
	to.User = url.UserPassword("ci", "a/b@c")
	assert.NilError(t, push())
	for _, path := range []string{"manifests/1.36", "blobs/" + layer.Digest.String()} {
		answer := httptest.NewRecorder()
		images.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v2/busybox/"+path, nil))
		assert.Check(t, cmp.Equal(answer.Code, http.StatusOK), path)
	}
}
