package scenario

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadManifests reads a file that is not part of a scenario yet, as leniently as one that is.
func ReadManifests(path string) ([]Manifest, error) {
	target, err := filepath.EvalSymlinks(path)
	var text []byte
	if err == nil {
		text, err = readText(os.DirFS(filepath.Dir(target)), filepath.Base(target))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{File: path, Message: "there is no such file"}
	} else if err != nil {
		return nil, &Error{File: path, Message: err.Error()}
	}
	return parseManifests(text, path)
}

// ReadManifestsFrom is ReadManifests for a stream, which messages call name.
func ReadManifestsFrom(from io.Reader, name string) ([]Manifest, error) {
	text, err := readAll(from)
	if err != nil {
		return nil, &Error{File: name, Message: err.Error()}
	}
	return parseManifests(text, name)
}

func parseManifests(text []byte, name string) (manifests []Manifest, err error) {
	p := problems{file: name, list: new([]error)}
	for _, object := range objectsIn(parseDocuments(text, p), p) {
		manifests = append(manifests, manifestOf(object, name))
	}
	return manifests, errors.Join(*p.list...)
}

// objectsIn unwraps lists, and reports what is no manifest.
func objectsIn(documents []*yaml.Node, p problems) (objects []*yaml.Node) {
	for _, document := range documents {
		kind, metadata, items := Child(document, "kind").Value, Child(document, "metadata"), Child(document, "items")
		switch {
		case strings.HasSuffix(kind, "List") && items.Kind == yaml.SequenceNode:
			objects = append(objects, objectsIn(items.Content, p)...)
		case kind == "" || Child(document, "apiVersion").Value == "" || Child(metadata, "name").Value+Child(metadata, "generateName").Value == "":
			p.addf(document.Line, "a manifest needs apiVersion, kind and metadata.name")
		default:
			objects = append(objects, document)
		}
	}
	return objects
}
