package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/relapse-project/relapse/internal/limit"
)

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
