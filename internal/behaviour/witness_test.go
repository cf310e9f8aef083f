package behaviour_test

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/timeline"
)

func objectOf(manifest string) *timeline.Object {
	var o unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &o); err != nil {
		panic(err) // a mistake in the test
	}
	state, _ := o.MarshalJSON() // it was YAML a moment ago
	return &timeline.Object{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: o.GetName(), State: state}
}

func sent(manifest string) timeline.Entry { return timeline.Entry{Sent: objectOf(manifest)} }

func stored(manifest string) timeline.Entry {
	object := objectOf(manifest)
	object.Namespace = "run-1"
	return timeline.Entry{Object: object}
}

func gone(e timeline.Entry) timeline.Entry {
	object := *e.Object
	object.State = nil
	return timeline.Entry{Object: &object}
}

func applied(manifest string) entries { return entries{sent(manifest), stored(manifest)} }

func barePod(metadata, phase string) timeline.Entry {
	return stored(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {%s}, spec: {nodeName: worker},
 status: {phase: %s, conditions: [{type: Ready, status: "True"}]}}`, metadata, phase))
}

const jobManifest = `{apiVersion: batch/v1, kind: Job, metadata: {name: load}, status: {conditions: [%s]}}`

func job(phase string, conditions ...string) entries {
	var list string
	for _, condition := range conditions {
		list += fmt.Sprintf(`{type: %s, status: "True"},`, condition)
	}
	return append(applied(fmt.Sprintf(jobManifest, list)),
		barePod(`name: load-x, generateName: load-, ownerReferences: [{kind: Job, name: load, controller: true}]`, phase))
}

func service(spec string) string {
	return `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {` + spec + `}}`
}

func TestOnlyADefaultIsNormal(t *testing.T) {
	plain, completed := sent(service(`selector: {app: web}`)), job("Succeeded", "Complete")
	withDefault := stored(service(`selector: {app: web}, trafficDistribution: Any`))
	webhook := sent(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
 metadata: {name: hook}, webhooks: [{rules: [{resources: [services]}]}]}`)
	patched := stored(`{apiVersion: v1, kind: Service, spec: {selector: {app: web}, trafficDistribution: Any},
 metadata: {name: web, managedFields: [{manager: operator, fieldsV1: {"f:spec": {"f:trafficDistribution": {}}}}]}}`)
	ticket := func(status string) entries {
		return applied(`{apiVersion: example.com/v1, kind: Ticket, metadata: {name: a}, status: {` + status + `}}`)
	}
	settings := func(value string) entries {
		return applied(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {app.conf: ` + value + `}}`)
	}
	before := applied(service(`selector: {app: web}`))
	for name, c := range map[string]struct {
		from, to entries
		want     string
	}{
		"a default":   {before, entries{plain, withDefault}, "service/web: field spec.trafficDistribution (normal)"},
		"a selector":  {before, applied(service(`selector: {app: other}`)), "service/web: field spec.selector.app"},
		"a new field": {before, applied(service(`selector: {app: web}, type: NodePort`)), "service/web: field spec.type"},
		"a target port": {
			applied(service(`ports: [{targetPort: 80}]`)), applied(service(`ports: [{targetPort: 81}]`)),
			"service/web: field spec.ports[0].targetPort",
		},
		"a dropped field": {
			before, entries{plain, stored(service("selector: null"))}, "service/web: field spec.selector.app",
		},
		"an operator's": {before, entries{plain, patched}, "service/web: field spec.trafficDistribution"},
		"a webhook's": {
			append(entries{webhook}, before...), entries{webhook, plain, withDefault},
			"service/web: field spec.trafficDistribution",
		},
		"an address": {
			entries{plain, stored(service(`clusterIP: a`))}, entries{plain, stored(service(`clusterIP: b`))}, "",
		},
		"data":               {settings("a"), settings("b"), `configmap/a: field data["app.conf"]`},
		"a status":           {ticket("phase: Done"), ticket("phase: New"), "ticket/a: field status.phase"},
		"a missing object":   {before, nil, "service/web: no longer made"},
		"a Job that hangs":   {completed, job("Running"), "job/load: not completed"},
		"a Job that fails":   {completed, job("Failed", "Failed"), "job/load: not completed"},
		"a Job that is well": {job("Running"), completed, "job/load: now completed"},
		"on both":            {job("Running"), job("Running"), "broken"},
		"an added condition": {completed, job("Succeeded", "SuccessCriteriaMet", "Complete"),
			"job/load: condition SuccessCriteriaMet (normal)"},
		"a Job that is gone": {append(job("Succeeded", "Complete"), gone(completed[1]), gone(completed[2])), job("Running"),
			"job/load: not completed"},
	} {
		got := strings.Join(describe(compared(t, c.from, c.to)), " ")
		assert.Check(t, cmp.Equal(got, c.want), name)
	}
}

func TestPodsWithRandomNames(t *testing.T) {
	for _, metadata := range []string{"name: worker-%s", "name: worker-%s, generateName: worker-", "name: %s"} {
		round := func(from, to, phase string) behaviour.Findings {
			return compared(t, entries{barePod(fmt.Sprintf(metadata, from), "Running")},
				entries{barePod(fmt.Sprintf(metadata, to), phase)})
		}
		healthy := round("a", "b", "Running")
		assert.Check(t, len(healthy.Differences) == 0 && len(healthy.Tried) == 1, metadata)
		failed := round("a", "b", "Failed")
		confirmed := failed.Settle(round("c", "d", "Failed")).Confirmed
		assert.Check(t, len(confirmed) == 1 && confirmed[0].What == "not ready", metadata)
		assert.Check(t, cmp.Len(failed.Settle(healthy).Failures, 1), metadata)
	}
	both := compared(t, entries{barePod("name: w-a", "Failed")}, entries{barePod("name: w-b", "Failed")})
	assert.DeepEqual(t, describe(both), []string{"broken"})
	only := func(name string) behaviour.Findings {
		return compared(t, nil, entries{barePod("name: "+name, "Failed")})
	}
	assert.Check(t, cmp.Len(only("a").Settle(only("b")).Confirmed, 1))
}

func TestARandomValueIsNoDifferenceAndASecretIsNotShown(t *testing.T) {
	round := func(from, to string) behaviour.Findings {
		const secret = `{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: %s}}`
		return compared(t, applied(fmt.Sprintf(secret, from)), applied(fmt.Sprintf(secret, to)))
	}
	random := round("YQ==", "Yg==").Settle(round("Yw==", "ZA=="))
	assert.Check(t, len(random.Confirmed) == 0 && len(random.Varying) == 1)
	changed := round("YQ==", "Yg==").Settle(round("YQ==", "Yg==")).Confirmed
	assert.Assert(t, cmp.Len(changed, 1))
	assert.Equal(t, changed[0].From+", "+changed[0].To, "one value, another value")
}

func TestWhatWasTriedAndWhatWasNot(t *testing.T) {
	idle := applied(service(""))
	nothing := compared(t, idle, idle)
	assert.Check(t, cmp.Len(nothing.Tried, 0))
	assert.DeepEqual(t, nothing.Untried,
		[]string{"deployment/web: it has no pod", "service/web: it has no TCP port in the cluster"})

	running := append(job("Succeeded", "Complete"), pod("a", "True", 0))
	found := compared(t, running, running)
	assert.DeepEqual(t, found.Tried,
		[]string{"deployment/web: was ready on each release", "job/load: completed on each release"})
	assert.Check(t, cmp.Len(found.Untried, 0))

	upgraded := compared(t, append(job("Succeeded", "Complete"), timeline.Entry{Step: &timeline.Step{Name: "upgrade"}}))
	assert.Check(t, cmp.Len(upgraded.Tried, 0))
	assert.Check(t, cmp.Contains(upgraded.Untried, "job/load: it ran only once, at the install"))
}

func TestAWorkloadIsWellOnlyIfItIsReady(t *testing.T) {
	const status = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}, status: {replicas: %d,
 updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]}}`
	rollout := func(pods int) entries { return entries{stored(fmt.Sprintf(status, pods)), pod("a", "True", 0)} }
	ticket := func(ready string) entries {
		return applied(`{apiVersion: example.com/v1, kind: Ticket, metadata: {name: a},
 status: {conditions: [{type: Ready, status: "` + ready + `"}]}}`)
	}
	failed := timeline.Entry{
		Step: &timeline.Step{Name: "install", Ended: true, ExitCode: 1, Output: "the template has failed"},
	}
	for want, runs := range map[string][]entries{
		"deployment/web: not ready": {rollout(1), rollout(2)},
		"broken":                    {ticket("False"), ticket("False")},
		"ticket/a: not ready ticket/a: condition Ready": {ticket("True"), ticket("False")},
		"step/install: rejected":                        {rollout(1), {failed}},
	} {
		assert.Check(t, cmp.Equal(strings.Join(describe(compared(t, runs...)), " "), want))
	}
}
