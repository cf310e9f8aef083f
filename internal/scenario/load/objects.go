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

// manifests reads the file that a line of the scenario names. With nil vars, it is taken verbatim.
func (l *loader) manifests(line int, file string, vars scenario.Vars) []scenario.Manifest {
	documents, err := l.documents(file)
	if err == nil && len(documents) == 0 && !l.Any() {
		err = errors.New("it holds no manifest")
	}
	if err != nil {
		l.Addf(line, "cannot apply %s: %v", file, err)
	}
	manifests := l.manifestsIn(documents, l.in(file), vars)
	for i := range manifests {
		manifests[i].Path = file
	}
	return manifests
}

func (l *loader) manifestsIn(
	documents []*yaml.Node, p check.Problems, vars scenario.Vars,
) (manifests []scenario.Manifest) {
	for _, object := range objectsIn(documents, p) {
		if !l.afford(p, object, vars) {
			break
		}
		m := manifestOf(vars.ExpandNode(object), p.File)
		m.Body.Verbatim = vars == nil
		if _, err := m.Body.JSON(); err != nil {
			p.Addf(m.Line, "this manifest cannot be read as Kubernetes would: %v", err)
		}
		manifests = append(manifests, m)
	}
	return manifests
}

func manifestOf(object *yaml.Node, file string) scenario.Manifest {
	metadata := scenario.Child(object, "metadata")
	return scenario.Manifest{
		APIVersion: scenario.Child(object, "apiVersion").Value, Kind: scenario.Child(object, "kind").Value,
		Name: scenario.Child(metadata, "name").Value, Namespace: scenario.Child(metadata, "namespace").Value,
		Body: scenario.DocumentOf(object), File: file, Line: object.Line,
	}
}
