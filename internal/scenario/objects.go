package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadObjects reads a file of manifests that is not part of a scenario yet, as leniently as one that is.
func ReadObjects(path string) ([]*yaml.Node, error) {
	p := problems{file: path, list: new([]error)}
	text, err := readText(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{File: path, Message: "there is no such file"}
	} else if err != nil {
		return nil, &Error{File: path, Message: err.Error()}
	}
	objects := objectsIn(parseDocuments(text, p), p)
	return objects, errors.Join(*p.list...)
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

var builtInImage = regexp.MustCompile(`^((docker\.io/)?((library/)?busybox|relapse/agent)|(registry\.k8s\.io|k8s\.gcr\.io)/pause)(:|$)`)

// BuiltInImage says whether every node has an image, under any tag.
func BuiltInImage(name string) bool { return builtInImage.MatchString(name) }
