package release

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// mirror serves a kubelet, after the mishaps named.
func mirror(t *testing.T, mishaps ...string) *official {
	t.Helper()
	const binary, path = "the kubelet", "/v1.18.1/bin/linux/arm64/kubelet"
	files := map[string]string{
		path: binary, path + ".sha256": fmt.Sprintf("%x  kubelet\n", sha256.Sum256([]byte(binary))),
		"/stable.txt": "v1.18.1", "/stable-1.17.txt": "v1.17.0\n", "/stable-1.18.txt": "v1.18.1",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		mishap := ""
		if r.URL.Path == path && len(mishaps) > 0 {
			mishap, mishaps = mishaps[0], mishaps[1:]
		}
		switch {
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case mishap == "busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case mishap == "cut":
			w.Header().Set("Content-Length", "99")
		case mishap == "damaged":
			content = strings.ToUpper(content)
		}
		fmt.Fprint(w, content)
	}))
	t.Cleanup(server.Close)
	return &official{site: site{url: server.URL, pause: 1}, arch: "arm64"}
}

func TestDownloadsAreRetriedAndChecked(t *testing.T) {
	v, names := Version{Minor: 18, Patch: 1}, []string{"kubelet"}
	paths, err := mirror(t, "busy", "cut", "damaged").Fetch(t.Context(), v, names, t.TempDir())
	assert.NilError(t, err)
	content, _ := os.ReadFile(paths["kubelet"])
	assert.Equal(t, string(content), "the kubelet")

	_, err = mirror(t, "damaged", "damaged", "damaged", "damaged").Fetch(t.Context(), v, names, t.TempDir())
	assert.ErrorContains(t, err, "not the published")
	_, err = mirror(t).Fetch(t.Context(), Version{Minor: 18, Patch: 2}, names, t.TempDir())
	assert.ErrorContains(t, err, "404")
}

func TestMarkersListEveryPatch(t *testing.T) {
	versions, err := mirror(t).list(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, fmt.Sprint(versions), "[1.17.0 1.18.0 1.18.1]")
}

func TestVersions(t *testing.T) {
	parse := func(text string) Version {
		v, err := ParseVersion(text)
		assert.NilError(t, err)
		return v
	}
	assert.Check(t, cmp.Equal(parse("v1.32.2").String(), "1.32.2"))
	assert.Check(t, CompareText("1.9.0", "1.30.0") < 0 && CompareText("1.35.0-alpha.2", "1.35.0") < 0)
	assert.Check(t, cmp.Equal(Between(parse("1.25.3"), parse("1.27.2")), "any 1.25 after 1.25.3, 1.26, 1.27.0 to 1.27.1"))
	assert.Check(t, cmp.Equal(Between(parse("1.32.2"), parse("1.32.3")), ""))
	assert.Check(t, CheckSkew(parse("1.32.0"), parse("1.29.0")))
	assert.Check(t, cmp.ErrorContains(CheckSkew(parse("1.25.0"), parse("1.22.0")), "more than 2 minors"))
	assert.Check(t, cmp.ErrorContains(CheckSkew(parse("1.25.0"), parse("1.26.0")), "newer"))
}
