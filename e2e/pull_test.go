//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/e2e"
	"github.com/relapse-project/relapse/internal/judge"
)

// Pulls are on only while images of the loopback registry are asked for.
func TestHarnessPulls(t *testing.T) {
	r := startRegistry(t)
	e := r.builder.Engine
	obtain := func(t *testing.T, name string) error {
		t.Helper()
		t.Setenv("RELAPSE_NO_PULL", "")
		_, err := e.Obtain(t.Context(), name)
		_, found, _ := e.Image(t.Context(), name)
		assert.Check(t, cmp.Equal(found, err == nil), "the image must be there only if the pull succeeded")
		return err
	}

	t.Run("the base image", func(t *testing.T) {
		name := r.publish(t, "debian:12")
		t.Setenv("RELAPSE_BASE_IMAGE", name)
		t.Setenv("RELAPSE_NO_PULL", "")
		built, err := r.builder.Debian(t.Context())
		assert.NilError(t, err)
		t.Cleanup(func() { assert.Check(t, e.RemoveImage(context.WithoutCancel(t.Context()), built.Reference)) })
		ours, _, err := e.Image(t.Context(), built.Reference)
		assert.NilError(t, err)
		pulled, found, err := e.Image(t.Context(), name)
		assert.Assert(t, found, err)
		assert.DeepEqual(t, ours.RootFS.Layers, pulled.RootFS.Layers)
	})
	t.Run("credentials", func(t *testing.T) {
		name := r.publish(t, "private:1")
		for _, login := range []string{"", "tester:wrong"} {
			r.logIn(t, login)
			assert.ErrorContains(t, obtain(t, name), "docker login "+r.host)
		}
		r.logIn(t, registryLogin)
		assert.NilError(t, obtain(t, name))
	})
	t.Run("a missing tag", func(t *testing.T) {
		assert.ErrorContains(t, obtain(t, r.publish(t, "tags:1")+"0"), "has no such image or tag")
	})
	t.Run("pulls are off", func(t *testing.T) {
		name := r.publish(t, "off:1")
		t.Setenv("RELAPSE_NO_PULL", "1")
		_, err := e.Obtain(t.Context(), name)
		assert.ErrorContains(t, err, "pulls are off")
	})
	t.Run("a download that breaks off", func(t *testing.T) {
		name := r.publish(t, "broken:1")
		r.breaks.Store(1000)
		assert.ErrorContains(t, obtain(t, name), "unexpected EOF")
		r.breaks.Store(1)
		r.layers.Store(0)
		assert.NilError(t, obtain(t, name))
		assert.Equal(t, r.layers.Load(), int64(2))
	})
	t.Run("busybox", func(t *testing.T) {
		asked, standIn, dir := r.publish(t, "busybox:1.36"), r.publish(t, "busybox:1.37"), t.TempDir()
		for file, text := range map[string]string{
			"pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {restartPolicy: Never, containers: [
  {name: asked, image: "busybox:1.36", command: [/busybox, cat, /name]},
  {name: unknown, image: "busybox:v2", command: [/busybox, cat, /name]}]}}`,
			"scenario.yaml": fmt.Sprintf(`{apiVersion: relapse/v1, kind: Scenario, name: busybox, steps: [{apply: pod.yaml}],
  fixed: [{log: {pod: app, container: asked, message: %q}}, {log: {pod: app, container: unknown, message: %q}}]}`,
				asked, standIn),
		} {
			assert.NilError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		}
		t.Setenv("RELAPSE_BUSYBOX_IMAGE", r.host+"/busybox")
		t.Setenv("RELAPSE_RELEASE_URL", "http://"+r.host)
		t.Setenv("RELAPSE_NO_PULL", "")
		runner := newRunner(t)
		got := runner.Run(t.Context(), jobOf(t, runner, dir, nil))
		assert.Check(t, cmp.Equal(got.Verdict, judge.Fixed), got.Evidence)
		assert.Check(t, cmp.Contains(got.Notes, "busybox:v2 is stood in for by "+standIn))
		assert.Check(t, !strings.Contains(strings.Join(got.Notes, "\n"), "busybox:1.36"), got.Notes)
	})
	t.Run("a pod's image", func(t *testing.T) {
		name, dir := r.publish(t, "team/app:1"), t.TempDir()
		for file, text := range map[string]string{
			"pod.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {restartPolicy: Never,
  containers: [{name: app, image: "IMAGE", command: [/busybox, cat, /name]}]}}`,
			"scenario.yaml": `{apiVersion: relapse/v1, kind: Scenario, name: pulled, images: ["IMAGE"], timeout: 3m,
  steps: [{apply: pod.yaml}], bug: [{pod: {name: app, phase: Failed}}], fixed: [{log: {pod: app, message: "IMAGE"}}],
  cases: [{kubernetes: ` + release + `, expect: fixed}]}`,
		} {
			assert.NilError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(text, "IMAGE", name)), 0o600))
		}
		// Turning pulls on must not turn the official downloads on.
		t.Setenv("RELAPSE_RELEASE_URL", "http://"+r.host)
		t.Setenv("RELAPSE_NO_PULL", "")
		assert.Check(t, cmp.Len(e2e.Options{Results: t.TempDir()}.Run(t, dir), 1))
	})
	t.Run("an image that a program starts by its digest", func(t *testing.T) {
		name, dir := r.publish(t, "team/operand:1"), t.TempDir()
		assert.NilError(t, obtain(t, name))
		pulled, _, err := e.Image(t.Context(), name)
		assert.NilError(t, err)
		text := strings.NewReplacer("PINNED", pulled.RepoDigests[0], "IMAGE", name).Replace(`{
  apiVersion: relapse/v1, kind: Scenario, name: pinned, images: ["PINNED"],
  steps: [{exec: {in: node, command: [kubectl, run, app, --kubeconfig=/etc/kubernetes/admin.conf, -n, ((namespace)),
    "--image=PINNED", --restart=Never, --command, --, /busybox, cat, /name]}}],
  bug: [{pod: {name: app, phase: Failed}}], fixed: [{log: {pod: app, message: "IMAGE"}}],
  cases: [{kubernetes: ` + release + `, expect: fixed}]}`)
		assert.NilError(t, os.WriteFile(filepath.Join(dir, "scenario.yaml"), []byte(text), 0o600))
		t.Setenv("RELAPSE_NO_PULL", "1")
		assert.Check(t, cmp.Len(e2e.Options{Results: t.TempDir()}.Run(t, dir), 1))
	})
}
