package trial_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/trial"
)

const imageVolume = "volumes: [{name: data, image: {reference: busybox}}]"

func podWith(fields string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: run-1},
spec: {nodeName: control-plane, containers: [{name: web, image: busybox}], ` + fields + `}}`
}

// The fake's nodes have containerd 2.0.
func TestAPodThatItsNodeCannotServeGetsNoVerdict(t *testing.T) {
	for _, c := range []struct {
		fields, kernel string
		verdict        judge.Verdict
		reason         string
	}{
		{imageVolume, "", judge.Skipped, "an image volume, which takes containerd 2.1, and node control-plane"},
		{"securityContext: {supplementalGroupsPolicy: Strict}", "", judge.Fixed, ""},
		{"hostUsers: false", "6.12.1+deb13-amd64", judge.Fixed, ""},
		{"hostUsers: false", "6.1.0-37-amd64", judge.Skipped, "takes Linux 6.3"},
		{"hostUsers: false", "", judge.Skipped, "gives no user namespaces"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := fake.New(t)
			b.Exec = func(_ context.Context, _ *fake.Machine, streams machines.Streams, _ []string) (int, error) {
				if c.kernel == "" {
					return 1, nil
				}
				_, err := fmt.Fprintln(streams.Stdout, c.kernel)
				return 0, err
			}
			s := fake.Scenario(t, "steps:\n  - apply: pod.yaml"+probe,
				"settings.yaml", settings, "pod.yaml", podWith(c.fields))
			got := trial.Run(t.Context(), trial.Config{Scenario: s, Cluster: b.Start(1), Dir: t.TempDir()})
			expect(t, got.Outcome, c.verdict, c.reason)
		})
	}
}

func TestWhatAnOperatorAsksOfANodeInVainIsAnError(t *testing.T) {
	failed := `{apiVersion: v1, kind: Event, metadata: {name: e, namespace: run-1},
involvedObject: {kind: Pod, name: web, namespace: run-1}, message: 'Failed to pull image "%s": not found'}`
	for object, reason := range map[string]string{
		podWith(imageVolume): "pod web has an image volume",
		fmt.Sprintf(failed, "app@sha256:"+strings.Repeat("0", 64)):     "list it under `images`, digest and all",
		fmt.Sprintf(failed, "busybox@sha256:"+strings.Repeat("0", 64)): "list it under `images`, digest and all",
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := fake.New(t).Start(1)
			time.AfterFunc(time.Second, func() { cluster.Server.Put(object) })
			got := trial.Run(t.Context(), configOf(t, cluster, "steps:\n  - sleep: 2s"+probe))
			expect(t, got.Outcome, judge.Error, reason)
		})
	}
}
