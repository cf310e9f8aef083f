package store

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
