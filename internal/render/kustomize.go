// Package render turns Helm charts and kustomize folders into manifests, with those tools' own libraries.
// It reads only the files that it is given, and fetches nothing.
package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/relapse-project/relapse/internal/limit"
)

// ErrOutside is the refusal of a name, or a link, that leads out of the files.
var ErrOutside = errors.New("a scenario reads only files inside its folder, or under the one that --root names")

// IsKustomization says whether a folder has a kustomization file.
func IsKustomization(files fs.FS, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := fs.Stat(files, path.Join(dir, name))
		return err == nil
	})
}

// Kustomize builds a folder as `kubectl kustomize` does. It also returns each file that it read.
func Kustomize(files fs.FS, dir string) (manifests []byte, read map[string][]byte, err error) {
	if !IsKustomization(files, dir) {
		return nil, nil, fmt.Errorf("%s has no kustomization.yaml; use apply for plain manifests", dir)
	}
	found, err := surveyOf(files, dir)
	if err != nil {
		return nil, nil, err
	}
	if manifests, read = found.buildInParts(dir); manifests == nil {
		manifests, read, err = buildWhole(files, dir)
	}
	for _, name := range slices.Sorted(maps.Keys(read)) {
		if err == nil && IsKustomization(files, path.Dir(name)) &&
			strings.HasPrefix(strings.ToLower(path.Base(name)), "kustomization") {
			err = checkLinks(files, name, read[name])
		}
	}
	return manifests, read, err
}

var climb = regexp.MustCompile(`(\.\./)*\.\.(/|\s|$)`)

// checkLinks refuses a kustomization that climbs out of a link to its folder. kubectl would go on from where the link
// leads, and a file system of names alone from where the link lies.
func checkLinks(files fs.FS, name string, text []byte) error {
	folder := path.Dir(name)
	for _, up := range climb.FindAll(text, -1) {
		for at, left := folder, bytes.Count(up, []byte("..")); left > 0 && at != "."; at, left = path.Dir(at), left-1 {
			if target, err := fs.ReadLink(files, at); err == nil {
				return fmt.Errorf("%s has a path with .., and %s is a link; name the real folder, %s", name, at, target)
			}
		}
	}
	return nil
}

func buildWhole(files fs.FS, dir string) (manifests []byte, read map[string][]byte, err error) {
	resources, read, err := build(files, dir, nil)
	texts := make([][]byte, len(resources))
	for i := 0; i < len(resources) && err == nil; i++ {
		texts[i], err = resources[i].AsYAML()
	}
	return bytes.Join(texts, []byte("---\n")), read, err
}

// build runs kustomize. It reads the files in replaced in place of those with their names.
func build(files fs.FS, dir string, replaced map[string][]byte) ([]*resource.Resource, map[string][]byte, error) {
	source := &lazyFiles{
		FileSystem: filesys.MakeFsInMemory(), from: files, replaced: replaced, read: map[string][]byte{},
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(source, path.Join(root, dir))
	if source.refused != nil {
		return nil, nil, source.refused // kustomize hides it behind a missing file
	}
	if err != nil {
		// After a generator's mistake comes its whole configuration, with a Secret's values in it.
		text := configuration.ReplaceAllString(err.Error(), "")
		return nil, nil, fmt.Errorf("kustomize: %s", strings.ReplaceAll(text, root+"/", ""))
	}
	return built.Resources(), source.read, nil
}

var configuration = regexp.MustCompile("(?s) with config: `.*`|literal sources \\[.*?\\]: ")

// root is where kustomize finds the files. It is not /, so that a path which climbs out of them finds nothing.
const root = "/relapse-files"

// lazyFiles copies each file into kustomize's memory file system when it is first asked for.
type lazyFiles struct {
	filesys.FileSystem
	from           fs.FS
	replaced, read map[string][]byte
	// size counts each file with its aliases expanded.
	size    int64
	refused error
}

func (l *lazyFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	l.bring(name)
	return l.FileSystem.CleanedAbs(name)
}

func (l *lazyFiles) Exists(name string) bool {
	l.bring(name)
	return l.FileSystem.Exists(name)
}

func (l *lazyFiles) IsDir(name string) bool {
	l.bring(name)
	return l.FileSystem.IsDir(name)
}

func (l *lazyFiles) ReadFile(name string) ([]byte, error) {
	if l.bring(name); l.refused != nil {
		return nil, l.refused
	}
	return l.FileSystem.ReadFile(name)
}

func (l *lazyFiles) bring(name string) {
	inside, found := strings.CutPrefix(path.Clean(name)+"/", root+"/")
	if !found || l.refused != nil || l.FileSystem.Exists(name) {
		return
	}
	inside = path.Clean(inside)
	info, err := fs.Stat(l.from, inside)
	switch {
	case err != nil: // kustomize reports it
	case info.IsDir():
		l.refused = l.MkdirAll(name)
	case !info.Mode().IsRegular():
		l.refused = fmt.Errorf("%s is not a plain file", inside)
	default:
		l.refused = l.bringFile(inside, info.Size())
	}
}

// content reads a file within the limits. The survey has not seen those of transformers and generators.
func (l *lazyFiles) content(name string, size int64) (content []byte, err error) {
	if content = l.replaced[name]; content != nil {
		return content, nil
	}
	if size > limit.FileBytes {
		return nil, fmt.Errorf("%s: %s", name, limit.TooLarge)
	}
	if content, err = fs.ReadFile(l.from, name); err != nil {
		return nil, err
	}
	expanded, over := limit.Measure(content, true)
	if over != nil {
		return nil, fmt.Errorf("%s:%w", name, over)
	}
	if l.size += int64(expanded.Bytes()); l.size > limit.TreeBytes || len(l.read) == limit.TreeFiles {
		return nil, errKustomizationSize
	}
	return content, nil
}

func (l *lazyFiles) bringFile(name string, size int64) error {
	content, err := l.content(name, size)
	if err != nil {
		return err
	}
	// Such a file is not converted, because a generator may want its bytes as they are.
	if ext := path.Ext(name); (ext == ".yaml" || ext == ".yml") && bytes.ContainsRune(content, '\r') &&
		!bytes.ContainsRune(content, '\n') {
		return fmt.Errorf("%s:1: its lines end with CR alone, which kustomize cannot read; save it with LF or CRLF",
			name)
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
	if err := l.checkLocal(name, string(content), isKustomization); err != nil {
		return err
	}
	l.read[name] = content
	return l.WriteFile(path.Join(root, name), content)
}

var (
	// The values of folderKeys may be git repositories, and those of fileKeys may be URLs.
	folderKeys = strings.Fields("resources bases components generators transformers validators")
	fileKeys   = strings.Fields("path paths files envs env crds configurations patchesStrategicMerge targetFilePath")
)

// checkLocal refuses what kustomize would download, or clone with the host's git. Its library has no switch for that.
func (l *lazyFiles) checkLocal(file, text string, isKustomization bool) error {
	if !isKustomization && !strings.Contains(text, "builtin") {
		return nil
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		var header struct {
			APIVersion string `yaml:"apiVersion"`
		}
		if decoder.Decode(&document) != nil {
			return nil // the end, or a mistake that kustomize reports
		}
		if _ = document.Decode(&header); !isKustomization && header.APIVersion != "builtin" {
			continue
		}
		var plain any
		if document.Decode(&plain) != nil {
			return fmt.Errorf("%s:%d: this cannot be read as YAML; check it for a repeated key", file, document.Line)
		}
		if err := l.checkValues(file, "", plain, isKustomization); err != nil {
			return err
		}
	}
}

// isInline tells an object that is written out from the name of its file.
func isInline(value string) bool {
	return strings.Contains(value, "apiVersion") && strings.Contains(value, ":") && strings.ContainsAny(value, "\n{")
}

func (l *lazyFiles) checkValues(file, key string, value any, top bool) error {
	isKey := func(known string) bool { return strings.EqualFold(known, key) }
	switch value := value.(type) {
	case map[string]any:
		for inner, item := range value {
			if err := l.checkValues(file, inner, item, top && key == ""); err != nil {
				return err
			}
		}
	case []any:
		for _, item := range value {
			if err := l.checkValues(file, key, item, top); err != nil {
				return err
			}
		}
	case string:
		if isInline(value) {
			return l.checkLocal(file, value, false)
		}
		_, missing := fs.Stat(l.from, path.Join(path.Dir(file), value))
		switch mayClone := top && slices.ContainsFunc(folderKeys, isKey); {
		case (mayClone || slices.ContainsFunc(fileKeys, isKey)) && strings.Contains(value, "://"),
			mayClone && (strings.Contains(value, "@") || strings.HasPrefix(value, "github.com")):
			return fmt.Errorf("%s: %s names %s, and relapse downloads nothing; copy it in with `kustomize localize`",
				file, key, value)
		case mayClone && errors.Is(missing, fs.ErrNotExist) && fs.ValidPath(path.Join(path.Dir(file), value)):
			return fmt.Errorf("%s: %s names %s, which is not there", file, key, value)
		case mayClone && missing != nil:
			return fmt.Errorf("%s: %s names %s, which is outside the scenario's folder: %w", file, key, value,
				ErrOutside)
		}
	}
	return nil
}
