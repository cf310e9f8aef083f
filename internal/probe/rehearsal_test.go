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
	source := app.Source{
		Paths: []string{path}, Stdin: strings.NewReader(stdin), Cleaning: app.Cleaning{KeepNamespaces: true},
	}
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
		"install traffic deploy next restart rollback restart-2 watch": {manifests, Rehearsal{Next: &manifests}},
		"install traffic deploy cronjobs test next restart cronjobs-2 test-2 rollback restart-2 cronjobs-3 test-3 watch": {
			chart, Rehearsal{Next: &chart},
		},
	} {
		s, err := rehearsed(c.Application, c.Rehearsal)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(strings.Join(scenario.StepNames(s.Steps), " "), want))
	}
	_, err := rehearsed(chart, Rehearsal{Next: &manifests})
	assert.Check(t, cmp.ErrorContains(err, "only one of the two releases is a chart"))
}

func TestAMoveHasEachPodStartAndMeetItsLivenessProbe(t *testing.T) {
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {
  containers: [{name: web, image: busybox, %s}]}}}}`
	for change, want := range map[string]string{
		"":          "kubectl rollout restart deployment/web",
		"args: [a]": "",
		"livenessProbe: {initialDelaySeconds: 20, periodSeconds: 5}": "sleep 35s",
	} {
		next := read(t, "-", fmt.Sprintf(manifest, change))
		s, err := rehearsed(read(t, "-", fmt.Sprintf(manifest, "")), Rehearsal{Next: &next})
		assert.NilError(t, err)
		var got string
		for _, step := range s.Steps {
			if step.Name == RestartStep || step.Name == LivenessStep {
				got += step.String()
			}
		}
		assert.Check(t, cmp.Equal(got, want), change)
	}
}

func TestAMoveDeletesThePodsThatWaitForThat(t *testing.T) {
	set := read(t, "-",
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {updateStrategy: {type: OnDelete},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: busybox}]}}}}`)
	s, err := rehearsed(set, Rehearsal{Next: &set})
	assert.NilError(t, err)
	assert.Check(t, cmp.Contains(fmt.Sprint(s.Steps), "kubectl delete pod --ignore-not-found --selector app=db"))
}

func TestThereAreEnoughWorkersForAnHonestDrain(t *testing.T) {
	const (
		workload = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, %s
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: busybox}]}}}}`
		budget = "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: " +
			"{matchLabels: {app: %s}}}}"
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
