// Package store keeps container images in a folder and serves them as a read-only registry.
//
// Every node runs one on loopback, and its runtime mirrors all known registries to it. Images are
// then really pulled, so `imagePullPolicy: Always` works in a sealed cluster on any runtime.
package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// AnyTag answers for every tag of a repository that has no entry of its own. No real tag starts so.
const AnyTag = "-any"

// Store is a folder of blobs/HEX and tags/HOST/REPOSITORY/:TAG.
type Store string

// AddLayer stores an uncompressed layer; compressing it would only slow the pull.
func (s Store) AddLayer(layer io.Reader) (v1.Descriptor, error) {
	return s.addBlob(layer, types.OCIUncompressedLayer)
}

// AddImage stores an image under each repository, such as docker.io/library/busybox.
func (s Store) AddImage(config v1.ConfigFile, layers []v1.Descriptor, tag string, repositories ...string) error {
	config.RootFS = v1.RootFS{Type: "layers"}
	for _, layer := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, layer.Digest)
	}
	configBlob, err := s.addJSON(config, types.OCIConfigJSON)
	if err != nil {
		return err
	}
	manifest, err := s.addJSON(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: configBlob, Layers: layers,
	}, types.OCIManifestSchema1)
	if err != nil {
		return err
	}
	for _, repository := range repositories {
		path := s.tagPath(repository, tag)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(manifest.Digest.Hex), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Hosts lists the registries that the store has images of.
func (s Store) Hosts() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(string(s), "tags"))
	var hosts []string
	for _, entry := range entries {
		hosts = append(hosts, entry.Name())
	}
	return hosts, err
}

// The colon keeps a tag apart from a nested repository of the same name.
func (s Store) tagPath(repository, tag string) string {
	return filepath.Join(string(s), "tags", repository, ":"+tag)
}

func (s Store) blobPath(hex string) string { return filepath.Join(string(s), "blobs", hex) }

func (s Store) addJSON(value any, mediaType types.MediaType) (v1.Descriptor, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return v1.Descriptor{}, err
	}
	return s.addBlob(bytes.NewReader(data), mediaType)
}

func (s Store) addBlob(content io.Reader, mediaType types.MediaType) (v1.Descriptor, error) {
	if err := os.MkdirAll(s.blobPath(""), 0o755); err != nil {
		return v1.Descriptor{}, err
	}
	file, err := os.CreateTemp(s.blobPath(""), "partial")
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer file.Close()
	digest, size, err := v1.SHA256(io.TeeReader(content, file))
	if err != nil {
		return v1.Descriptor{}, fmt.Errorf("storing a blob: %w", err)
	}
	err = os.Rename(file.Name(), s.blobPath(digest.Hex))
	return v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, err
}
