package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Source names an application as a person has it.
type Source struct {
	// Paths are files of manifests, folders of those, kustomize folders, - for Stdin, or one chart.
	Paths []string
	Stdin io.Reader
	// Namespace and ValuesFiles are for a chart.
	Namespace   string
	ValuesFiles []string
	Cleaning
}

// Read reads an application. A kustomize folder is built, and a chart is kept as one.
func (s Source) Read() (Application, error) {
	if slices.ContainsFunc(s.Paths, isChart) {
		return s.readChart()
	}
	r, err := s.readManifests()
	if err != nil {
		return Application{}, err
	}
	return s.applying(r.manifests, ManifestsFile, modeOf(r.files...))
}

func (s Source) readManifests() (*reader, error) {
	if s.Namespace != "" || len(s.ValuesFiles) > 0 {
		return nil, errors.New("--namespace and --values are for a Helm chart; manifests name their own namespaces")
	}
	r := &reader{stdin: s.Stdin}
	for _, path := range s.Paths {
		if err := r.read(path); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (c Cleaning) applying(manifests []scenario.Manifest, file string, mode fs.FileMode) (Application, error) {
	cleaned, err := c.Clean(manifests)
	return Application{
		Files:  fstest.MapFS{file: {Data: cleaned.YAML, Mode: mode}},
		Steps:  []scenario.Step{{Apply: &scenario.Apply{File: file, Verbatim: cleaned.Verbatim}}},
		Images: cleaned.Images, Namespaces: cleaned.Namespaces, Notes: cleaned.Notes,
	}, err
}

// onDisk returns the whole disk and a path's name in it, since an overlay reaches into its neighbours.
func onDisk(path string) (fs.FS, string) {
	absolute, _ := filepath.Abs(path) // reading it reports a failure
	return os.DirFS("/"), filepath.Join(".", absolute)
}

func isChart(path string) bool { return render.IsChart(onDisk(path)) }

// modeOf is the mode for what is made of these files.
func modeOf(files ...string) fs.FileMode {
	mode := load.CopyMode()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			mode = load.CopyMode(mode, info.Mode())
		}
	}
	return mode
}

// reader collects manifests, and the names of the files that they come from.
type reader struct {
	stdin     io.Reader
	manifests []scenario.Manifest
	files     []string
}

func (r *reader) add(manifests []scenario.Manifest, err error) error {
	r.manifests = append(r.manifests, manifests...)
	return err
}

func (r *reader) read(path string) error {
	if base := filepath.Base(path); base == "kustomization.yaml" || base == "kustomization.yml" {
		path = filepath.Dir(path)
	}
	switch info, err := os.Stat(path); {
	case path == "-":
		return r.add(load.ManifestsFrom(r.stdin, "standard input"))
	case err != nil || !info.IsDir():
		r.files = append(r.files, path)
		return r.add(load.Manifests(path))
	case render.IsKustomization(onDisk(path)):
		return r.build(path)
	}
	return r.walk(path)
}

func (r *reader) build(folder string) error {
	built, read, err := render.Kustomize(onDisk(folder))
	if err != nil {
		return fmt.Errorf("building %s: %w", folder, err)
	}
	for name := range read {
		r.files = append(r.files, "/"+name)
	}
	return r.add(load.ManifestsFrom(bytes.NewReader(built), folder+" (as built)"))
}

func (r *reader) walk(folder string) error {
	return filepath.WalkDir(folder+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch inner := filepath.Clean(file) != filepath.Clean(folder); {
		case err != nil:
			return err
		case entry.IsDir() && inner && (entry.Name()[0] == '.' || entry.Name() == "relapse-results"):
			return fs.SkipDir
		case entry.IsDir() && (render.IsKustomization(onDisk(file)) || isChart(file)):
			return fmt.Errorf(
				"%s is a kustomize folder or a chart, and not plain manifests; name the one that you deploy", file)
		case entry.IsDir() || !load.IsManifestFile(file):
			return nil
		}
		r.files = append(r.files, file)
		return r.add(load.Manifests(file))
	})
}

func (s Source) readChart() (Application, error) {
	if len(s.Paths) > 1 {
		return Application{}, errors.New("a chart goes alone; leave out the other files")
	}
	path, helm := s.Paths[0], &scenario.Helm{Chart: "chart", Namespace: s.Namespace, Images: s.Images}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		helm.Chart = "chart.tgz"
	}
	disk, name := onDisk(path)
	tree, err := load.Tree(disk, name, "")
	if err != nil {
		return Application{}, fmt.Errorf("reading %s: %w", path, err)
	}
	files := fstest.MapFS{}
	for file, content := range tree {
		files[helm.Chart+strings.TrimPrefix(file, name)] = &fstest.MapFile{Data: content, Mode: modeOf("/" + file)}
	}
	for i, file := range s.ValuesFiles {
		content, err := os.ReadFile(file)
		if err != nil {
			return Application{}, fmt.Errorf("reading the values: %w", err)
		}
		helm.ValuesFiles = append(helm.ValuesFiles, fmt.Sprintf("values-%d.yaml", i+1))
		files[helm.ValuesFiles[i]] = &fstest.MapFile{Data: content, Mode: modeOf(file)}
	}
	return Application{Files: files, Steps: []scenario.Step{{Helm: helm}}}, nil
}
