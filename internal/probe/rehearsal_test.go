package probe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/scenario"
)

const soundChart = "../../examples/upgrades/sound"

func read(t *testing.T, path, stdin string) app.Application {
	t.Helper()
	source := app.Source{Paths: []string{path}, Stdin: strings.NewReader(stdin), Cleaning: app.Cleaning{KeepNamespaces: true}}
	application, err := source.Read()
	assert.NilError(t, err)
	return application
}

func rehearsed(a app.Application, r Rehearsal) (*scenario.Scenario, error) {
	r.Timeout = time.Minute
	return Probe{App: a, Name: "test", Watch: time.Second, Rehearsal: &r}.Scenario()
}

func TestTheStepsOfARehearsal(t *testing.T) {
	chart, manifests := read(t, soundChart, ""), read(t, "../../examples/upgrades/drops-requests", "")
	for want, c := range map[string]struct {
		app.Application
		Rehearsal
	}{
		"install traffic deploy cronjobs test watch": {chart, Rehearsal{}},
		"install traffic deploy upgrade deploy-2 upgrade-2 deploy-3 watch": {
			manifests, Rehearsal{UpgradeFrom: "1.32.3", Between: []string{"1.33"}},
		},
		"install traffic deploy next rollback watch": {manifests, Rehearsal{Next: &manifests}},
		"install traffic deploy cronjobs test next cronjobs-2 test-2 rollback cronjobs-3 test-3 watch": {
			chart, Rehearsal{Next: &chart},
		},
	} {
		s, err := rehearsed(c.Application, c.Rehearsal)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(strings.Join(scenario.StepNames(s.Steps), " "), want))
	}
	_, err := rehearsed(chart, Rehearsal{Next: &manifests})
	assert.Check(t, cmp.ErrorContains(err, "--next must be a chart"))
}

func TestAMoveRestartsWhatWouldKeepItsOldConfiguration(t *testing.T) {
	const manifests = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %s}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {
  containers: [{name: web, image: "busybox:%s", envFrom: [{configMapRef: {name: %s}}]}]}}}}`
	for _, c := range []struct {
		colour, tag, reads string
		restarts           bool
	}{
		{"red", "1", "settings", true}, {"blue", "1", "settings", false},
		{"red", "2", "settings", false}, {"red", "1", "other", false},
	} {
		next := read(t, "-", fmt.Sprintf(manifests, c.colour, c.tag, c.reads))
		s, err := rehearsed(read(t, "-", fmt.Sprintf(manifests, "blue", "1", c.reads)), Rehearsal{Next: &next})
		assert.NilError(t, err)
		steps := strings.Join(scenario.StepNames(s.Steps), " ")
		assert.Check(t, cmp.Equal(strings.Contains(steps, "next restart rollback restart-2"), c.restarts), "%v: %s", c, steps)
	}
}

func TestThereAreEnoughWorkersForAnHonestDrain(t *testing.T) {
	const (
		workload = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, %s
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: busybox}]}}}}`
		budget = "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: {matchLabels: {app: %s}}}}"
		claims = "volumeClaimTemplates: [{metadata: {name: data}}],"
	)
	for manifests, workers := range map[string]int{
		fmt.Sprintf(workload, 1, ""):                     2,
		fmt.Sprintf(workload, 2, ""):                     3,
		fmt.Sprintf(workload+budget, 2, "", "db"):        2,
		fmt.Sprintf(workload+budget, 2, "", "another"):   3,
		fmt.Sprintf(workload+budget, 4, claims, "db"):    4,
		fmt.Sprintf(workload+budget, 1000, claims, "db"): maxWorkers,
	} {
		s, err := rehearsed(read(t, "-", manifests), Rehearsal{UpgradeFrom: "1.33.4"})
		assert.NilError(t, err)
		assert.Check(t, cmp.Len(s.Cluster.Nodes, 1+workers), manifests)
	}
}

func TestARequestMustFitAService(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, " +
		"spec: {ports: [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP}]}}\n---\n"
	application := read(t, "-", fmt.Sprintf(service+service+service, "web", "shop", "db", "shop", "db", "stock"))
	for text, want := range map[string]string{
		"web:80/cart?id=1": "traffic to service/web in shop, port 80, /cart?id=1",
		"web:http":         "traffic to service/web in shop, port 80",
		"db.stock:80/":     "traffic to service/db in stock, port 80, /",
		"web":              "is not SERVICE:PORT/PATH",
		"http://web/":      "is not SERVICE:PORT/PATH",
		"wbe:80/":          `has no Service "wbe"`,
		"web:8080/":        "has no TCP port 8080",
		"web:53":           "has no TCP port 53",
		"web.stock:80/":    "in another namespace",
		"db:80/":           "write it like db.stock:80/",
	} {
		request, err := ParseRequest(text)
		var s *scenario.Scenario
		if err == nil {
			s, err = rehearsed(application, Rehearsal{Requests: []Request{request}})
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = s.Steps[1].String()
		}
		assert.Check(t, cmp.Contains(got, want), text)
	}
}
