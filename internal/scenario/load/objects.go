package load

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// Manifests reads a file that is not part of a scenario yet, as leniently as one that is.
func Manifests(path string) ([]scenario.Manifest, error) {
	target, err := filepath.EvalSymlinks(path)
	var text []byte
	if err == nil {
		text, err = readText(os.DirFS(filepath.Dir(target)), filepath.Base(target))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &scenario.Error{File: path, Message: "there is no such file"}
	} else if err != nil {
		return nil, &scenario.Error{File: path, Message: err.Error()}
	}
	return parseManifests(text, path)
}

// ManifestsFrom is Manifests for a stream, which messages call name.
func ManifestsFrom(from io.Reader, name string) ([]scenario.Manifest, error) {
	text, err := readAll(from)
	if err != nil {
		return nil, &scenario.Error{File: name, Message: err.Error()}
	}
	return parseManifests(text, name)
}

func parseManifests(text []byte, name string) (manifests []scenario.Manifest, err error) {
	p := check.NewProblems(name)
	for _, object := range objectsIn(parseDocuments(text, p), p) {
		manifests = append(manifests, manifestOf(object, name))
	}
	return manifests, p.Err()
}

// objectsIn unwraps lists, and reports what is no manifest.
func objectsIn(documents []*yaml.Node, p check.Problems) (objects []*yaml.Node) {
	for _, document := range documents {
		kind, metadata, items := scenario.Child(document, "kind").Value, scenario.Child(document, "metadata"),
			scenario.Child(document, "items")
		switch {
		case strings.HasSuffix(kind, "List") && items.Kind == yaml.SequenceNode:
			objects = append(objects, objectsIn(items.Content, p)...)
		case kind == "" || scenario.Child(document, "apiVersion").Value == "" ||
			scenario.Child(metadata, "name").Value+scenario.Child(metadata, "generateName").Value == "":
			p.Addf(document.Line, "a manifest needs apiVersion, kind and metadata.name")
		default:
			objects = append(objects, document)
		}
	}
	return objects
}
