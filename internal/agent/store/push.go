package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Push gives a registry one of the store's images, under a name there and the same tag. Its URL has any login.
func (s Store) Push(ctx context.Context, registry *url.URL, repository, tag, name string) error {
	hex := s.resolve(repository, tag)
	if hex == "" {
		return fmt.Errorf("the store has no %s:%s", repository, tag)
	}
	content, err := os.ReadFile(s.blobPath(hex))
	if err != nil {
		return err
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(content, &manifest); err != nil {
		return fmt.Errorf("reading the manifest of %s: %w", repository, err)
	}
	base := registry.JoinPath("v2", name)
	for _, blob := range append(manifest.Layers, manifest.Config) {
		if err := s.pushBlob(ctx, base, blob.Digest); err != nil {
			return err
		}
	}
	_, err = send(ctx, http.MethodPut, base.JoinPath("manifests", tag), string(manifest.MediaType),
		bytes.NewReader(content))
	return err
}

func (s Store) pushBlob(ctx context.Context, repository *url.URL, digest v1.Hash) error {
	const octets = "application/octet-stream"
	begun, err := send(ctx, http.MethodPost, repository.JoinPath("blobs", "uploads/"), octets, nil)
	if err != nil {
		return err
	}
	upload, err := repository.Parse(begun.Get("Location"))
	if err != nil {
		return err
	}
	query := upload.Query()
	query.Set("digest", digest.String())
	upload.User, upload.RawQuery = repository.User, query.Encode()
	blob, err := os.Open(s.blobPath(digest.Hex))
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = send(ctx, http.MethodPut, upload, octets, blob)
	return err
}

func send(ctx context.Context, method string, to *url.URL, contentType string, body io.Reader) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %s", method, to.Path, response.Status, answer)
	}
	return response.Header, nil
}
