package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Helm installs, upgrades, rolls back, tests or uninstalls a release.
type Helm struct {
	Chart       string            `yaml:"chart" shorthand:"true" doc:"A chart's folder or .tgz archive."`
	Rollback    int               `yaml:"rollback" doc:"The revision to go back to, counted from 1."`
	Uninstall   bool              `yaml:"uninstall" doc:"Removes the release and its history."`
	Release     string            `yaml:"release" doc:"Default: app."`
	Namespace   string            `yaml:"namespace" doc:"It is created. Default: the run's own."`
	ValuesFiles []string          `yaml:"valuesFiles" doc:"Files of values, of which the later win."`
	Values      Document          `yaml:"values" doc:"Laid over those of the files."`
	Images      map[string]string `yaml:"images" doc:"Replaces images. A key is a name, with or without its tag, or *."`

	Wait           bool `yaml:"wait" doc:"Waits until the objects are ready or, for uninstall, gone."`
	Test           bool `yaml:"test" doc:"Runs the release's tests, after all else that the step does."`
	ForceConflicts bool `yaml:"forceConflicts" doc:"Takes over the fields that something else has changed."`
	Delivery
}

// Preview says how far a helm step's manifests can be relied on. They were rendered with no cluster.
type Preview struct {
	// AsksCluster is set if the chart may render something else on a cluster.
	AsksCluster bool
	// Failure says why it did not render.
	Failure string
}

// Uncertain says whether the step may make other objects than its manifests.
func (p Preview) Uncertain() bool { return p.AsksCluster || p.Failure != "" }

// AsksCluster says whether a chart of the scenario may render something else on each cluster.
func (s *Scenario) AsksCluster() bool {
	return slices.ContainsFunc(s.AllSteps(), func(step Step) bool { return step.Preview.AsksCluster })
}

// ReleaseName is the name of the Helm release.
func (h Helm) ReleaseName() string { return cmp.Or(h.Release, "app") }

// SameRelease says whether two steps are about one release.
func (h Helm) SameRelease(other Helm) bool {
	bothOwn := IsOwnNamespace(h.Namespace) && IsOwnNamespace(other.Namespace)
	return h.ReleaseName() == other.ReleaseName() && (bothOwn || h.Namespace == other.Namespace)
}

func describeHelm(s Step) string {
	h, text := s.Helm, "helm "+s.Helm.Chart
	switch {
	case h.Rollback > 0:
		text = fmt.Sprintf("helm rollback %s %d", h.ReleaseName(), h.Rollback)
	case h.Uninstall:
		text = "helm uninstall " + h.ReleaseName()
	case h.Chart == "":
		return "helm test " + h.ReleaseName()
	}
	var more []string
	if h.Wait {
		more = append(more, "wait")
	}
	if h.Test {
		more = append(more, "test")
	}
	if len(more) > 0 {
		text += " (" + strings.Join(more, ", ") + ")"
	}
	return describeDelivery(text, s)
}

// helmScope expects anything of a chart that has rendered nothing yet.
func helmScope(s Step) scope {
	found := manifestsScope(s.Manifests)
	found.opaque = s.Preview.Failure != ""
	found.services = found.opaque
	return found
}

// WithPreviews returns the case with the manifests that preview gives to its helm steps. That gets them in the order
// in which they are taken, with the upgrades between them, and those of a repeat twice.
func (s *Scenario) WithPreviews(preview func([]*Step)) *Scenario {
	copied := *s
	copied.Steps = slices.Clone(s.Steps)
	preview(toPreview(copied.Steps))
	copied.placeManifests()
	return &copied
}

// toPreview leaves the steps with nothing that a preview would change in another copy of them.
func toPreview(steps []Step) (found []*Step) {
	for i := range steps {
		step := &steps[i]
		step.Manifests = slices.Clone(step.Manifests)
		switch {
		case step.Helm != nil:
			step.Manifests, step.HooksLeftOut, step.Preview = nil, nil, Preview{}
			found = append(found, step)
		case step.Upgrade != nil:
			found = append(found, step)
		case step.Repeat != nil:
			step.Repeat = new(*step.Repeat)
			step.Repeat.Steps = slices.Clone(step.Repeat.Steps)
			round := toPreview(step.Repeat.Steps)
			found = slices.Concat(found, round, round)
		}
	}
	return found
}

// Lacks names the key of `cluster` that manifests need, which no step was known to have. It is empty if there is none.
func (s *Scenario) Lacks(manifests []Manifest) string {
	with := *s
	with.Steps = append(slices.Clip(s.Steps), Step{Apply: &Apply{}, Manifests: manifests})
	switch {
	case !s.NeedsServices() && with.NeedsServices():
		return "services"
	case !s.NeedsStorage() && with.NeedsStorage():
		return "storage"
	}
	return ""
}
