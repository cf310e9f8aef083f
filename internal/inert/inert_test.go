package inert_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/inert"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

func manifest(apiVersion, kind, rest string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: web, labels: {app: web}}, " + rest + "}"
}

func pod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: web-0, labels: {app: web}}, spec: {" + spec + "}}"
}

func role(rule string) string {
	return manifest("rbac.authorization.k8s.io/v1", "Role", "rules: ["+rule+"]")
}

var (
	ingress    = manifest("networking.k8s.io/v1", "Ingress", "spec: {}")
	balancer   = manifest("v1", "Service", "spec: {type: LoadBalancer, selector: {app: web}}")
	deployment = manifest("apps/v1", "Deployment", "spec: {replicas: 2}")
	autoscaler = manifest("autoscaling/v2", "HorizontalPodAutoscaler",
		"spec: {scaleTargetRef: {kind: Deployment, name: web}}")
	claim   = manifest("v1", "PersistentVolumeClaim", "spec: {storageClassName: gp3}")
	mounts  = "volumes: [{name: data, persistentVolumeClaim: {claimName: web}}]"
	gated   = pod("nodeName: a, readinessGates: [{conditionType: example.com/up}]")
	gateway = manifest("gateway.networking.k8s.io/v1", "Gateway",
		"status: {conditions: [{type: Accepted, status: Unknown}]}")
	widget  = manifest("example.com/v1", "Widget", "spec: {}")
	binding = manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {name: web}")
)

func load(t *testing.T, line string, manifests ...string) *scenario.Scenario {
	t.Helper()
	return fake.Scenario(t, `steps:
  - apply: app.yaml
  - {kubectl: [get, ingress, web, "-ojsonpath={.status.loadBalancer}"], name: address}
  - {kubectl: [describe, ingress, web], name: describe}
  - {wait: {object: {ref: ing/web, cel: has(self.status.loadBalancer.ingress)}}, allowFailure: true, name: waited}
fixed: [`+line+`, {step: {name: describe}}]`, "app.yaml", strings.Join(manifests, "\n---\n"))
}

func TestWhichLinesDependOnAnObjectThatNothingActsOn(t *testing.T) {
	const (
		hasAddress = "{object: {ref: ingress/web, cel: has(self.status.loadBalancer.ingress)}}"
		podIsReady = "{pod: {selector: app=web, ready: true}}"
	)
	of := func(ref, cel string) string { return "{object: {ref: " + ref + ", cel: '" + cel + "'}}" }
	served := strings.Replace(ingress, "spec: {}", "status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}", 1)
	for _, c := range []struct {
		line    string
		objects []string
		// lacks is empty for a line that is evidence.
		lacks string
	}{
		{hasAddress, []string{ingress}, "Ingress controller"},
		{hasAddress, []string{served}, ""},
		{hasAddress, []string{ingress, binding, role("{resources: [pods], verbs: ['*']}")}, "Ingress controller"},
		{hasAddress, []string{ingress, role("{resources: [ingresses/status], verbs: [get]}")}, "Ingress controller"},
		{hasAddress, []string{ingress, role("{apiGroups: [a.io], resources: ['*'], verbs: ['*']}")}, "Ingress"},
		{hasAddress, []string{ingress, role("{resources: [ingresses/status], verbs: [update]}")}, ""},
		{of("ingress/web", "has(self.spec)"), []string{ingress}, ""},
		{podIsReady, []string{ingress, balancer, autoscaler, deployment, claim, pod("nodeName: a")}, ""},
		{"{event: {object: ingress/web, type: Warning}, absent: true, for: 1s}", []string{ingress}, "Ingress controller"},
		{"{step: {name: address, output: ip}}", []string{ingress}, "Ingress controller"},
		{"{step: {name: waited, exitCode: 1}}", []string{ingress}, "Ingress controller"},
		{"{step: {name: describe, output: Rules}}", []string{ingress}, ""},

		{of("service/web", "has(self.status.loadBalancer.ingress)"), []string{balancer}, "load balancer"},
		{of("service/web", `self.spec.type == "LoadBalancer"`), []string{balancer}, ""},
		{"{http: {service: web}}", []string{balancer, pod("nodeName: a")}, ""},

		{of("hpa/web", "self.status.desiredReplicas == 3"), []string{autoscaler}, "source of metrics"},
		{of("deployment/web", "self.status.readyReplicas > 2"), []string{autoscaler, deployment}, "source of metrics"},
		{of("deployment/web", "self.spec.replicas == 1"), []string{autoscaler, deployment}, "source of metrics"},
		{of("deployment/web", "self.status.readyReplicas == 2"), []string{autoscaler, deployment}, ""},
		{"{pod: {selector: app=web}, count: 3}", []string{autoscaler, deployment, pod("")}, "source of metrics"},
		{"{pod: {selector: app=web}, count: 2}", []string{autoscaler, deployment, pod("")}, ""},

		{podIsReady, []string{claim, pod(mounts)}, "provisioner"},
		{"{log: {pod: deployment/web, message: up}}", []string{claim, deployment, pod(mounts)}, "provisioner"},
		{"{http: {service: web}}", []string{claim, balancer, pod(mounts)}, "provisioner"},
		{"{pod: {name: web-0}}", []string{claim, pod(mounts)}, ""},
		{podIsReady, []string{claim, pod(mounts), manifest("v1", "PersistentVolume", "spec: {}")}, ""},

		{podIsReady, []string{pod("schedulerName: volcano")}, "scheduler"},
		{podIsReady, []string{pod("resourceClaims: [{name: gpu}]")}, "device driver"},
		{podIsReady, []string{gated}, "controller of readiness gates"},
		{"{pod: {name: web-0, phase: Running}}", []string{gated}, ""},
		{of("job/web", "has(self.status)"), []string{manifest("batch/v1", "Job", "spec: {managedBy: a.io/b}")}, "Job"},
		{
			of("csr/web", "has(self.status.certificate)"),
			[]string{manifest("certificates.k8s.io/v1", "CertificateSigningRequest", "spec: {signerName: a.io/b}")}, "signer",
		},
		{"{event: {reason: FailedCreate}}", []string{manifest("policy/v1beta1", "PodSecurityPolicy", "")}, "admission"},
		{
			of("volumesnapshot/web", "self.status.readyToUse"),
			[]string{manifest("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "spec: {}"), binding}, "snapshot controller",
		},
		{of("gateway/web", "has(self.status.addresses)"), []string{gateway, binding}, "Gateway controller"},
		{"{http: {service: web}}", []string{balancer, manifest("cilium.io/v2", "CiliumNetworkPolicy", "")}, "network"},
		{of("widget/web", "self.status.done"), []string{widget}, "operator"},
		{of("widget/web", "self.status.done"), []string{widget, binding}, ""},
	} {
		// The definition gives a Gateway its status, and not the manifest.
		written := strings.ReplaceAll(strings.Join(c.objects, "\n---\n"), "status: {conditions", "spec: {conditions")
		s := load(t, c.line, written)
		run := inert.NewRun(s, nil)
		run.Observe(&timeline.Entry{Start: &timeline.Start{Namespace: "own"}})
		for _, text := range c.objects {
			run.Observe(entryOf(t, text))
		}
		doubt := run.Doubt(s.Fixed[0], s.Fixed[0].Absent)
		if c.lacks == "" {
			assert.Check(t, cmp.Equal(doubt, ""), "%s over %s", c.line, c.objects)
		} else {
			assert.Check(t, cmp.Contains(doubt, "no "+c.lacks), "%s over %s", c.line, c.objects)
		}
	}
}

func entryOf(t *testing.T, text string) *timeline.Entry {
	t.Helper()
	state, err := yaml.YAMLToJSON([]byte(text))
	assert.NilError(t, err)
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name string }
	}
	assert.NilError(t, json.Unmarshal(state, &head))
	return &timeline.Entry{Object: &timeline.Object{
		APIVersion: head.APIVersion, Kind: head.Kind, Namespace: "own", Name: head.Metadata.Name, State: state,
	}}
}

func TestAWarningThatComesOfTheLackIsNoEvidence(t *testing.T) {
	for line, dependent := range map[string]bool{"type: Warning": true, "reason: BackOff": false} {
		s := load(t, "{event: {"+line+"}, absent: true, for: 1s}", autoscaler)
		run := inert.NewRun(s, nil)
		run.Observe(&timeline.Entry{Event: &timeline.Event{
			APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Name: "web",
			Type: "Warning", Reason: "FailedGetResourceMetric",
		}})
		assert.Check(t, cmp.Equal(run.Doubt(s.Fixed[0], false) != "", dependent), line)
	}
}

func TestUntried(t *testing.T) {
	plain := manifest("v1", "PersistentVolumeClaim", "spec: {}")
	s := load(t, "{object: {ref: ingress/web}}", ingress, balancer, deployment, plain, widget, pod(""),
		role("{resources: [services/status], verbs: [patch]}"))
	all := s.Manifests()
	assert.DeepEqual(t, inert.Untried(all), []string{"ingress/web: no controller runs", "widget/web: no controller runs"})
}

func TestAWaitOfHelmOrKubectlDependsOnThePodsThatItWaitsFor(t *testing.T) {
	s := fake.Scenario(t, `steps:
  - apply: app.yaml
  - {kubectl: [rollout, status, deployment/web], name: up, allowFailure: true}
fixed: [{step: {name: up, exitCode: 0}}]`, "app.yaml", deployment+"\n---\n"+claim)
	for output, want := range map[string]string{"timed out waiting for the condition": "provisioner", "not found": ""} {
		run := inert.NewRun(s, nil)
		state, err := yaml.YAMLToJSON([]byte(claim))
		assert.NilError(t, err)
		run.Observe(&timeline.Entry{
			Object: &timeline.Object{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: "web", State: state},
		})
		run.Observe(&timeline.Entry{Step: &timeline.Step{Name: "up", Ended: true, ExitCode: 1, Output: output}})
		doubt := run.Doubt(s.Fixed[0], false)
		assert.Check(t, strings.Contains(doubt, want) && (doubt == "") == (want == ""), doubt)
	}
}
