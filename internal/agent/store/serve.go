package store

import (
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
)

var requestPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)

// ServeHTTP answers the pull half of the OCI distribution API.
func (s Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	clean := path.Clean(r.URL.Path)
	if clean == "/v2" {
		return
	}
	parts := requestPath.FindStringSubmatch(clean)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	repository, kind, reference := parts[1], parts[2], parts[3]
	hex, isDigest := strings.CutPrefix(reference, "sha256:")
	if !isDigest {
		hex = s.resolve(repository, reference)
	}
	if hex == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Docker-Content-Digest", "sha256:"+hex)
	w.Header().Set("Content-Type", "application/octet-stream")
	if kind == "manifests" {
		w.Header().Set("Content-Type", string(types.OCIManifestSchema1))
	}
	http.ServeFile(w, r, s.blobPath(hex))
}

func (s Store) resolve(repository, tag string) string {
	for _, candidate := range []string{tag, AnyTag} {
		if hex, err := os.ReadFile(s.tagPath(repository, candidate)); err == nil {
			return string(hex)
		}
	}
	return ""
}
