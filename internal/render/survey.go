package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/relapse-project/relapse/internal/limit"
)

// survey is what a kustomization reads, as far as that can be told without building it.
type survey struct {
	files fs.FS
	// folders has each kustomization by its file. One that is being read has no cost yet.
	folders map[string]*kustomization
	// resources has each file of objects, and patches each file that a patch is in.
	resources, patches map[string][]byte
	// incomplete is set if something could not be read, which kustomize will report.
	incomplete bool
	bytes      int
}

type kustomization struct {
	types.Kustomization
	text []byte
	cost
}

// cost is what a build reads. A base counts each time that it is named, so a few small files can ask for any amount.
type cost struct{ files, bytes int }

var errKustomizationSize = fmt.Errorf("with aliases expanded, and a base counted each time that it is used, "+
	"it is over the limit of %d MiB or %d files; simplify it", limit.TreeBytes>>20, limit.TreeFiles)

// add takes what addFile or addFolder returns.
func (c *cost) add(more cost, err error) error {
	c.files, c.bytes = c.files+more.files, c.bytes+more.bytes
	if err == nil && (c.files > limit.TreeFiles || c.bytes > limit.TreeBytes) {
		return errKustomizationSize
	}
	return err
}

// surveyOf refuses a kustomization that is over the limits.
func surveyOf(files fs.FS, dir string) (*survey, error) {
	s := &survey{files: files, folders: map[string]*kustomization{}, resources: map[string][]byte{},
		patches: map[string][]byte{}}
	_, err := s.addFolder(path.Clean(dir))
	return s, err
}

func (s *survey) addFolder(dir string) (cost, error) {
	file := cmp.Or(kustomizationIn(s.files, dir), path.Join(dir, konfig.DefaultKustomizationFileName()))
	if known := s.folders[file]; known != nil {
		return known.cost, nil
	}
	k := &kustomization{}
	s.folders[file] = k
	own := map[string][]byte{}
	total, err := s.addFile(file, own)
	if k.text = own[file]; err != nil || k.Unmarshal(k.text) != nil {
		s.incomplete = true
		return total, err
	}
	k.FixKustomization()
	for _, name := range slices.Concat(k.Resources, k.Components) {
		add := func(name string) (cost, error) { return s.addFile(name, s.resources) }
		if info, err := fs.Stat(s.files, path.Join(dir, name)); err == nil && info.IsDir() {
			add = s.addFolder
		}
		if err := total.add(add(path.Join(dir, name))); err != nil {
			return total, err
		}
	}
	for _, name := range k.patchFiles() {
		if err := total.add(s.addFile(path.Join(dir, name), s.patches)); err != nil {
			return total, err
		}
	}
	k.cost = total
	return total, nil
}

//nolint:staticcheck // kustomize still reads the fields that it has deprecated
func (k *kustomization) patchFiles() (names []string) {
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		if patch.Path != "" {
			names = append(names, patch.Path)
		}
	}
	for _, patch := range k.PatchesStrategicMerge {
		if !isInline(string(patch)) {
			names = append(names, string(patch))
		}
	}
	return names
}

func (s *survey) addFile(name string, into map[string][]byte) (cost, error) {
	info, err := fs.Stat(s.files, name)
	if err != nil || !info.Mode().IsRegular() {
		s.incomplete = true
		return cost{files: 1}, nil //nolint:nilerr // kustomize reports it
	}
	if info.Size() > limit.FileBytes {
		return cost{}, fmt.Errorf("%s: %s", name, limit.TooLarge)
	}
	if into[name] == nil {
		if s.bytes += int(info.Size()); s.bytes > limit.TreeBytes {
			return cost{}, errKustomizationSize
		}
		if into[name], err = fs.ReadFile(s.files, name); err != nil {
			return cost{}, err
		}
	}
	size, over := limit.Measure(into[name], true)
	if over != nil {
		return cost{}, fmt.Errorf("%s:%w", name, over)
	}
	return cost{files: 1, bytes: size.Bytes()}, nil
}
