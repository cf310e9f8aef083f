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

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// ErrOutside is the refusal of a name, or a link, that leads out of the files.
var ErrOutside = errors.New("a scenario reads only files inside its folder, or under the one that --root names")

// IsKustomization says whether a folder has a kustomization file.
func IsKustomization(files fs.FS, dir string) bool { return kustomizationIn(files, dir) != "" }

// kustomizationIn returns the path of a folder's kustomization file, or nothing.
func kustomizationIn(files fs.FS, dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := fs.Stat(files, path.Join(dir, name)); err == nil {
			return path.Join(dir, name)
		}
	}
	return ""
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
