package draft

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// App is an application as the files and the step of a scenario.
type App struct {
	Files map[string][]byte
	// Action is apply or helm, and Keys is the inside of its mapping.
	Action, Keys string
	Manifests
}

// Step is the step's action as YAML, with more keys inside it.
func (a App) Step(more ...string) string {
	if a.Action == "" || a.Keys == "file: "+ManifestsFile && len(more) == 0 {
		return "apply: " + ManifestsFile
	}
	return fmt.Sprintf("%s: {%s}", a.Action, strings.Join(append([]string{a.Keys}, more...), ", "))
}

// Load checks a scenario that runs the application, without writing anything. dir names its files in messages.
func (a App) Load(dir string, text []byte) (*scenario.Scenario, error) {
	files := fstest.MapFS{load.FileName: {Data: text}}
	for name, content := range a.Files {
		files[name] = &fstest.MapFile{Data: content}
	}
	return load.File(files, dir, load.FileName)
}

// Read reads an application. A kustomize folder is built, and a chart is kept as one.
func (s Source) Read() (App, error) {
	if isChart := func(path string) bool { return render.IsChart(onDisk(path)) }; slices.ContainsFunc(s.Paths, isChart) {
		return s.readChart()
	}
	if s.Namespace != "" || len(s.ValuesFiles) > 0 {
		return App{}, errors.New("--namespace and --values are for a Helm chart; manifests name their own namespaces")
	}
	var all []scenario.Manifest
	for _, path := range s.Paths {
		manifests, err := s.readManifests(path)
		if err != nil {
			return App{}, err
		}
		all = append(all, manifests...)
	}
	cleaned, err := s.Clean(all)
	app := App{Files: map[string][]byte{ManifestsFile: cleaned.YAML}, Action: "apply", Keys: "file: " + ManifestsFile, Manifests: cleaned}
	if cleaned.Verbatim {
		app.Keys += ", verbatim: true"
	}
	return app, err
}

// onDisk returns the whole disk and a path's name in it, since an overlay reaches into its neighbours.
func onDisk(path string) (fs.FS, string) {
	absolute, _ := filepath.Abs(path) // reading it reports a failure
	return os.DirFS("/"), filepath.Join(".", absolute)
}

func (s Source) readManifests(path string) (all []scenario.Manifest, err error) {
	if path == "-" {
		return load.ManifestsFrom(s.Stdin, "standard input")
	}
	if base := filepath.Base(path); base == "kustomization.yaml" || base == "kustomization.yml" {
		path = filepath.Dir(path)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return load.Manifests(path)
	}
	if render.IsKustomization(onDisk(path)) {
		built, _, err := render.Kustomize(onDisk(path))
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", path, err)
		}
		return load.ManifestsFrom(bytes.NewReader(built), path+" (as built)")
	}
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && filepath.Clean(file) != filepath.Clean(path) && (entry.Name()[0] == '.' || entry.Name() == "relapse-results"):
			return fs.SkipDir
		case entry.IsDir() && (render.IsKustomization(onDisk(file)) || render.IsChart(onDisk(file))):
			return fmt.Errorf("%s is a kustomize folder or a chart, and not plain manifests; name the one that you deploy", file)
		case entry.IsDir() || !load.IsManifestFile(file):
			return nil
		}
		manifests, err := load.Manifests(file)
		all = append(all, manifests...)
		return err
	})
	return all, err
}

func (s Source) readChart() (App, error) {
	if len(s.Paths) > 1 || len(s.Images) > 0 {
		return App{}, errors.New("a chart goes alone, and takes its images from its values; leave out the other files and --image")
	}
	path, chart := s.Paths[0], "chart"
	if info, err := os.Stat(path); err != nil {
		return App{}, fmt.Errorf("reading the chart: %w", err)
	} else if !info.IsDir() {
		chart = "chart.tgz"
	}
	disk, name := onDisk(path)
	tree, err := load.Tree(disk, name, "")
	if err != nil {
		return App{}, fmt.Errorf("reading %s: %w", path, err)
	}
	app := App{Files: map[string][]byte{}, Action: "helm", Keys: "chart: " + chart}
	for file, content := range tree {
		app.Files[chart+strings.TrimPrefix(file, name)] = content
	}
	if s.Namespace != "" {
		app.Keys += ", namespace: " + strconv.Quote(s.Namespace)
	}
	var names []string
	for i, file := range s.ValuesFiles {
		names = append(names, fmt.Sprintf("values-%d.yaml", i+1))
		if app.Files[names[i]], err = os.ReadFile(file); err != nil {
			return App{}, fmt.Errorf("reading the values: %w", err)
		}
	}
	if len(names) > 0 {
		app.Keys += ", valuesFiles: [" + strings.Join(names, ", ") + "]"
	}
	return app, nil
}

// readiness says, by kind, when a workload is up.
var readiness = map[string]string{
	"Deployment":  "self.spec.replicas == 0 || self.status.readyReplicas == self.spec.replicas",
	"StatefulSet": "self.spec.replicas == 0 || self.status.readyReplicas == self.spec.replicas",
	"DaemonSet":   "self.status.observedGeneration > 0 && self.status.numberReady == self.status.desiredNumberScheduled",
	"Job":         `self.status.conditions.exists(c, c.type == "Complete" && c.status == "True")`,
	"Pod":         `self.status.phase == "Succeeded" || self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")`,
}

// Readiness returns a line of a signature for each of a scenario's workloads, which holds once it is up.
func Readiness(s *scenario.Scenario) (lines []string) {
	for _, m := range s.Manifests() {
		isHook := at(m.Body.Node(), "metadata", "annotations", "helm.sh/hook").Value != ""
		if cel := readiness[m.Kind]; cel != "" && m.Ref().BuiltIn() && m.Name != "" && !isHook {
			lines = append(lines, fmt.Sprintf("object: {ref: %s/%s%s, cel: '%s'}\n    for: 5s", m.Ref().Kind, m.Name, In(m.Home), cel))
		}
	}
	return lines
}

// In is the key that names a namespace inside an observation, or nothing for the run's own.
func In(namespace string) string {
	if namespace == "" {
		return ""
	}
	return ", namespace: " + namespace
}
