package load

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

// withChart loads steps beside a chart c that has one template.
func withChart(t *testing.T, steps, template string) *scenario.Scenario {
	t.Helper()
	s, err := withApplication(t, steps, "c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}",
		"c/templates/a.yaml", template)
	assert.NilError(t, err)
	return s
}

func podWith(image, hook string) string {
	pod := "---\napiVersion: v1\nkind: Pod\nspec: {containers: [{name: a, image: '" + image + "'}]}\n"
	if hook == "" {
		return pod + "metadata: {name: web}\n"
	}
	return pod + "metadata: {name: " + hook + ", annotations: {helm.sh/hook: " + hook + "}}\n"
}

func imagesByStep(s *scenario.Scenario) (all []string) {
	for _, step := range s.AllSteps() {
		var images []string
		for _, m := range step.Manifests {
			images = append(images, m.Images()...)
		}
		all = append(all, strings.Join(images, " "))
	}
	return all
}

func TestEachHelmStepHasTheManifestsThatItApplies(t *testing.T) {
	template := podWith("web:{{ .Values.tag }}", "")
	for _, hook := range []string{"pre-install", "post-upgrade", "pre-rollback", "test", "post-delete", "pre-delete"} {
		template += podWith(hook, hook)
	}
	s := withChart(t, `steps:
- helm: {chart: c, values: {tag: a}}
- helm: {chart: c, values: {tag: b}, test: true, images: {test: "swapped:1"}}
- helm: c
- helm: {rollback: 1}
- helm: {chart: c, dryRun: true}
- helm: {uninstall: true}
- repeat: {times: 2, steps: [{helm: c}]}`, template)
	assert.DeepEqual(t, imagesByStep(s), []string{
		"pre-install web:a", "web:b post-upgrade swapped:1", "web:b post-upgrade", "pre-rollback web:a", "web:a",
		"pre-delete post-delete", "", "pre-install web: post-upgrade",
	})
	assert.Check(t, cmp.Len(s.Notes(), 0))
}

func TestAChartIsRenderedForTheReleaseOfItsRun(t *testing.T) {
	s := withChart(t, `cluster: {upgradeFrom: 1.29.4}
cases: [{kubernetes: 1.30.3, expect: fixed}]
steps: [{helm: c}, {upgrade: all}, {helm: c}]`, podWith("web:{{ .Capabilities.KubeVersion.Minor }}", ""))
	other, err := ForRelease(s, "1.33.4", "1.34.3")
	assert.NilError(t, err)
	assert.DeepEqual(t, imagesByStep(other), []string{"web:33", "", "web:34"})
	assert.DeepEqual(t, imagesByStep(s), []string{"web:29", "", "web:30"})
	assert.Check(t, !s.FoundImages()[0].Required)
}

func TestAChartThatRendersOnlyOnAClusterIsLoaded(t *testing.T) {
	s := withChart(t, "steps: [{helm: c}]\nfixed: [{log: {pod: deployment/web, message: up}}]",
		podWith(`{{ (lookup "v1" "ConfigMap" "a" "b").data.image }}`, ""))
	assert.Check(t, s.NeedsServices() && s.NeedsStorage() && s.Makings().Anything)
	assert.Check(t, cmp.Contains(s.Notes()[0], "with no cluster, c does not render: "))
}

func TestOfTwoEqualKeysInAChartTheLaterCounts(t *testing.T) {
	s := withChart(t, "steps: [{helm: c}]", podWith("web", "")+"metadata: {name: later}")
	assert.DeepEqual(t, placesOf(s), []string{"Pod/later"})
}
