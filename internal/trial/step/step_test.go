package step_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
	"github.com/relapse-project/relapse/internal/trial"
)

var manifests = []string{
	"map.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: elsewhere}}`,
	"system.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: kube-system}}`,
	"held.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}`,
	"deployment.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}`,
	"widget.yaml", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}`,
	"definition.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: widgets.example.com},
spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}}}`,
}

func script(ctx context.Context, m *fake.Machine, streams machines.Streams, command []string) (int, error) {
	switch command[0] {
	case "both":
		fmt.Fprintln(streams.Stdout, "out")
		fmt.Fprintln(streams.Stderr, "err")
		return 3, nil
	case "count":
		fmt.Fprintln(streams.Stdout, "0")
		return 1, nil
	case "flood":
		fmt.Fprint(streams.Stdout, strings.Repeat("x", 1<<20+1))
		return 0, nil
	case "hang":
		<-ctx.Done()
		return 0, ctx.Err()
	}
	return m.Builtin(streams, command), nil
}

// take runs steps that may fail, and says how the last one ended, or gives the trial's error.
func take(t *testing.T, b *fake.Backend, steps ...string) (ending string, objects []string) {
	t.Helper()
	b.Exec = script
	cluster, dir := b.Start(1), t.TempDir()
	s := fake.Scenario(t, `
sidecars: [{name: db, image: busybox}]
bug: [{step: {name: last, exitCode: 99}}]
fixed: [{step: {name: last, exitCode: 0}}]
timeout: 1s
steps:
  - exec: {in: node, command: [echo]}
  - {allowFailure: true, `+strings.Join(steps, "}\n  - {allowFailure: true, ")+", name: last}\n", manifests...)
	outcome := trial.Run(t.Context(), trial.Config{Scenario: s, Cluster: cluster, Dir: dir}).Outcome
	ending = "error: " + outcome.Reason
	assert.NilError(t, timeline.Scan(filepath.Join(dir, result.TimelineFile), func(e *timeline.Entry) {
		if e.Step != nil && e.Step.Ended && e.Step.Name == "last" && outcome.Verdict != judge.Error {
			ending = fmt.Sprintf("exit %d: %s", e.Step.ExitCode, e.Step.Output)
		}
	}))
	return ending, cluster.Server.Objects()
}

func TestHowAStepEnds(t *testing.T) {
	for _, c := range []struct {
		steps          []string
		ending, object string
	}{
		{[]string{"apply: map.yaml"}, "^exit 0: a$", "configmaps/run-1/a"},
		{[]string{"apply: system.yaml", "apply: system.yaml"}, "^exit 0: a$", "configmaps/kube-system/a"},
		{[]string{"apply: widget.yaml"}, "^exit 1: .*does not serve that kind", ""},
		{[]string{"apply: definition.yaml", "apply: widget.yaml"}, "^exit 0: w$", "widgets/run-1/w"},
		{
			[]string{"apply: deployment.yaml", "patch: {object: deploy/web, merge: {spec: {replicas: 2}}}"},
			`^exit 0: uid-\d+$`, "",
		},
		{[]string{"patch: {object: configmap/a, merge: {data: {}}}"}, `^exit 1: configmaps "a" not found`, ""},
		{[]string{"apply: map.yaml", "delete: {object: configmap/a}"}, "^exit 0: $", ""},
		{
			[]string{"apply: map.yaml", "delete: {object: configmap/a}", "delete: {object: configmap/a}"},
			"^exit 1: .*not found", "",
		},
		{
			[]string{"apply: held.yaml", "delete: {object: configmap/held, wait: false}"},
			"^exit 0: $", "configmaps/run-1/held",
		},
		{
			[]string{"apply: held.yaml", "delete: {object: configmap/held}, timeout: 1s"},
			"^error: .*within 1s: held is still there", "",
		},
		{[]string{"apply: map.yaml", "wait: {object: {ref: configmap/a}}"}, "^exit 0: $", ""},
		{[]string{"wait: {object: {ref: configmap/a}}, timeout: 1s"}, "^exit 1: ", ""},
		{[]string{"exec: {in: node, command: [both]}"}, "^exit 3: out\nerr\n$", ""},
		{
			[]string{
				"exec: {in: sidecar/db, command: [both]}, saveAs: v",
				"exec: {in: node, command: [echo, <((v))>]}",
			},
			`^error: .*\(\(v\)\) has no value, since the step that saves it has failed`, "",
		},
		{
			[]string{
				"exec: {in: sidecar/db, command: [count]}, saveAs: v",
				"exec: {in: node, command: [echo, <((v))>]}",
			},
			"^exit 0: <0>\n$", "",
		},
		{[]string{"exec: {in: node, command: [flood]}"}, "^error: .*more than the limit of 1 MiB", ""},
		{[]string{"exec: {in: node, command: [hang]}, timeout: 5s"}, "^error: .*not done within 5s", ""},
		{[]string{"fault: {restart: kubelet}", "sleep: 10s"}, "^exit 0: $", ""},
		{[]string{"fault: {stop: kubelet}", "fault: {kill: kubelet}"}, "^error: .*the kubelet is not running", ""},
	} {
		t.Run(strings.Join(c.steps, "; "), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ending, objects := take(t, fake.New(t), c.steps...)
				assert.Check(t, cmp.Regexp(c.ending, ending))
				if c.object != "" {
					assert.Check(t, cmp.Contains(objects, c.object))
				}
			})
		})
	}
}

func TestOnlyAnAnswerToTheStepsOwnRequestIsARejection(t *testing.T) {
	const discovery, create = "GET /apis/apps/v1", "POST /apis/apps/v1/namespaces/run-1/deployments"
	forbidden := apierrors.NewForbidden(kube.Pods.GroupResource(), "web", errors.New("no"))
	internal := apierrors.NewInternalError(errors.New("the webhook failed"))
	for _, c := range []struct {
		call   string
		answer error
		ending string
	}{
		{create, forbidden, "^exit 1: .*forbidden"},
		{create, internal, "^exit 1: .*the webhook failed"},
		{create, apierrors.NewInternalError(errors.New("etcdserver: leader changed")), "^error: .*leader changed"},
		{create, apierrors.NewServiceUnavailable("busy"), "^error: .*busy"},
		{create, fake.ErrInjected, "^error: .*injected"},
		{discovery, forbidden, "^error: .*asking the API server for its kinds"},
		{discovery, internal, "^error: .*asking the API server for its kinds"},
		{discovery, fake.ErrInjected, "^error: .*asking the API server for its kinds"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := fake.New(t)
			b.Intercept = func(_ context.Context, call fake.Call) error {
				if call.Name == c.call {
					return c.answer
				}
				return nil
			}
			ending, _ := take(t, b, "apply: deployment.yaml")
			assert.Check(t, cmp.Regexp(c.ending, ending), "%s: %v", c.call, c.answer)
		})
	}
}

func TestApplyAwaitsOnlyAWebhookThatIsNotReached(t *testing.T) {
	const unreached = `failed calling webhook "w": connection refused`
	for _, c := range []struct {
		await          bool
		answer, ending string
	}{
		{true, unreached, "^exit 0: web$"},
		{false, unreached, "^exit 1: .*connection refused"},
		{true, `admission webhook "w" denied the request`, "^exit 1: .*denied"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, failures := fake.New(t), 3
			b.Intercept = func(_ context.Context, call fake.Call) error {
				if call.Name != "POST /apis/apps/v1/namespaces/run-1/deployments" || failures == 0 {
					return nil
				}
				failures--
				return apierrors.NewInternalError(errors.New(c.answer))
			}
			ending, _ := take(t, b, fmt.Sprintf("apply: {file: deployment.yaml, awaitWebhooks: %t}", c.await))
			assert.Check(t, cmp.Regexp(c.ending, ending))
		})
	}
}
