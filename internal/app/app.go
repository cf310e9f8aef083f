// Package app reads an application as people have it: manifests, a kustomization or a chart.
package app

import (
	"path"
	"slices"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/scenario"
)

// ManifestsFile is the name under which an application's manifests are saved.
const ManifestsFile = "manifests.yaml"

// Application is what a scenario needs to run one.
type Application struct {
	// Files go beside the scenario. Each is as private as what it was made of.
	Files fstest.MapFS
	// Steps install it.
	Steps []scenario.Step
	// Images lists those that must come from the host's engine, and Namespaces those that are kept.
	Images, Namespaces []string
	// Cluster is what it asks of the cluster.
	Cluster scenario.Cluster
	// Notes says what was left out or moved.
	Notes []string
}

// IsChart says whether Helm installs it.
func (a Application) IsChart() bool { return a.Steps[0].Helm != nil }

// Under returns it with its files in a folder, so that they can lie beside those of another.
func (a Application) Under(folder string) Application {
	files, step := fstest.MapFS{}, a.Steps[0]
	for name, file := range a.Files {
		files[path.Join(folder, name)] = file
	}
	if a.IsChart() {
		step.Helm = new(*step.Helm)
		step.Helm.Chart, step.Helm.ValuesFiles = path.Join(folder, step.Helm.Chart), slices.Clone(step.Helm.ValuesFiles)
		for i, name := range step.Helm.ValuesFiles {
			step.Helm.ValuesFiles[i] = path.Join(folder, name)
		}
	} else {
		step.Apply = new(*step.Apply)
		step.Apply.File = path.Join(folder, step.Apply.File)
	}
	a.Files, a.Steps = files, []scenario.Step{step}
	return a
}

// Example is the application of a draft that was given none.
func Example() Application {
	return Application{
		Files: fstest.MapFS{ManifestsFile: {Data: []byte(examplePod)}},
		Steps: []scenario.Step{{Apply: &scenario.Apply{File: ManifestsFile}}},
	}
}

const examplePod = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
`
