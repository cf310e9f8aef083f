//go:build e2e

package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// keep runs a scenario, and leaves its cluster up until the test ends.
func keep(t *testing.T, folder string) (result.Result, *kube.Client) {
	t.Helper()
	runner := runnerWith(t, run.Options{Keep: true})
	got := runner.Run(t.Context(), jobOf(t, runner, folder, nil))
	assert.Assert(t, got.Kept != nil, got.Reason)
	t.Cleanup(func() {
		site, _ := runner.Kind.Engine.ClaimSite(filepath.Base(filepath.Dir(got.Kept.Kubeconfig)))
		assert.Check(t, site.Remove(context.WithoutCancel(t.Context())))
	})
	assert.Equal(t, got.Verdict, judge.Fixed, "%q", got.Evidence)
	config, err := clientcmd.BuildConfigFromFlags("", got.Kept.Kubeconfig)
	assert.NilError(t, err)
	api, err := kube.New(config)
	assert.NilError(t, err)
	return got, api
}

func TestHarnessOnAKeptCluster(t *testing.T) {
	t.Parallel()
	got, api := keep(t, "e2e/testdata/recording")
	t.Run("the recording is what the API server has", func(t *testing.T) { checkRecording(t, got, api) })
	t.Run("an administrator's kubeconfig", func(t *testing.T) { checkAsAdministrator(t, got.Kept.Kubeconfig, api) })
	t.Run("rights to one namespace", func(t *testing.T) { checkAsTenant(t, got.Kept.Kubeconfig, api) })
}

func checkRecording(t *testing.T, got result.Result, api *kube.Client) {
	namespace := got.Kept.Namespace
	objects, events := map[string]timeline.Object{}, map[string]int{}
	assert.NilError(t, timeline.Scan(filepath.Join(got.Dir, result.TimelineFile), func(e *timeline.Entry) {
		if e.Object != nil && e.Object.Namespace == namespace {
			objects[e.Object.Kind+"/"+e.Object.Name] = *e.Object
		} else if e.Event != nil && e.Event.Namespace == namespace {
			events[e.Event.Name+" "+e.Event.Reason+" "+e.Event.Message] += e.Event.Times
		}
	}))
	for _, kind := range []string{"pod", "deployment", "configmap", "ticket.example.com"} {
		resource, err := api.Resolve(t.Context(), scenario.ParseRef(kind))
		assert.NilError(t, err)
		list, err := api.In(resource, namespace).List(t.Context(), metav1.ListOptions{})
		assert.NilError(t, err)
		assert.Check(t, len(list.Items) > 0, kind)
		for _, served := range list.Items {
			recorded := served.DeepCopy()
			assert.NilError(t, recorded.UnmarshalJSON(objects[resource.Kind+"/"+served.GetName()].State))
			assert.Check(t, cmp.DeepEqual(recorded.Object, served.Object))
		}
	}
	var core corev1.EventList
	var newer eventsv1.EventList
	assert.NilError(t, api.Get(t.Context(), "/api/v1/namespaces/"+namespace+"/events", &core))
	assert.NilError(t, api.Get(t.Context(), "/apis/events.k8s.io/v1/namespaces/"+namespace+"/events", &newer))
	inCore, inNewer := map[string]int{}, map[string]int{}
	for _, e := range core.Items {
		inCore[e.InvolvedObject.Name+" "+e.Reason+" "+e.Message] += max(1, int(e.Count))
	}
	for _, e := range newer.Items {
		inNewer[e.Regarding.Name+" "+e.Reason+" "+e.Note] += max(1, int(e.DeprecatedCount))
	}
	assert.Check(t, cmp.DeepEqual(events, inCore))
	assert.Check(t, cmp.DeepEqual(events, inNewer))
	assert.Check(t, slices.ContainsFunc(newer.Items, func(e eventsv1.Event) bool { return !e.EventTime.IsZero() }),
		"none came through events.k8s.io")
	assert.Check(t, slices.ContainsFunc(core.Items, func(e corev1.Event) bool { return e.Count > 0 }),
		"none came through the core group")
}

func runOn(t *testing.T, kubeconfig, folder string) result.Result {
	t.Helper()
	before, err := os.ReadFile(kubeconfig)
	assert.NilError(t, err)
	runner, _, err := local.OpenExisting(t.Context(), run.Options{Dir: t.TempDir()}, kubeconfig, "")
	assert.NilError(t, err)
	defer runner.Close()
	got := runner.Run(t.Context(), jobOf(t, runner, folder, nil))
	after, _ := os.ReadFile(kubeconfig)
	assert.Check(t, slices.Equal(before, after), "the kubeconfig has changed")
	return got
}

func checkAsAdministrator(t *testing.T, kubeconfig string, api *kube.Client) {
	assert.Equal(t, runOn(t, kubeconfig, "statefulset-history").Verdict, judge.Skipped)
	got := runOn(t, kubeconfig, "e2e/testdata/failing")
	// A timeout is no bug on a cluster that lacks room for a pod.
	assert.Check(t, cmp.Equal(got.Verdict, judge.Inconclusive))
	assert.Check(t, cmp.Contains(got.Reason, "has no place for pod/too-large"))
	why, _ := json.Marshal(got.Workloads)
	for _, want := range []string{
		"last exited with code 3", "cannot read the settings", "is not scheduled", "Insufficient cpu",
	} {
		assert.Check(t, cmp.Contains(string(why), want))
	}
	logs, _ := filepath.Glob(filepath.Join(got.Dir, "logs/pods/*/crashing/main*.log"))
	assert.Check(t, len(logs) > 0)
	var namespaces corev1.NamespaceList
	assert.NilError(t, api.Get(t.Context(), "/api/v1/namespaces", &namespaces))
	for _, namespace := range namespaces.Items {
		assert.Check(t, !strings.HasPrefix(namespace.Name, "relapse-") || namespace.DeletionTimestamp != nil, namespace.Name)
	}
}

const tenant = `{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: theirs, namespace: team}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: busybox}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: team},
 roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: tenant}]}`

func checkAsTenant(t *testing.T, administrators string, api *kube.Client) {
	assert.NilError(t, api.ApplyYAML(t.Context(), tenant))
	config, err := clientcmd.LoadFromFile(administrators)
	assert.NilError(t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo].Impersonate = "team", "tenant"
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	assert.NilError(t, clientcmd.WriteToFile(*config, kubeconfig))
	for range 2 {
		got := runOn(t, kubeconfig, "e2e/testdata/namespaced")
		assert.Equal(t, got.Verdict, judge.Fixed, "%q", got.Evidence)
	}
	var left metav1.PartialObjectMetadataList
	assert.NilError(t, api.Get(t.Context(), "/apis/apps/v1/namespaces/team/deployments", &left))
	assert.Assert(t, cmp.Len(left.Items, 1))
	assert.Equal(t, left.Items[0].Name, "theirs")
	checkReleasesOfTenant(t, kubeconfig, api)
}
