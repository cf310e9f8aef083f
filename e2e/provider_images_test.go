//go:build e2e

package e2e_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/relapse-project/relapse/e2e/kind"
	"github.com/relapse-project/relapse/internal/cache"
)

func TestProviderGivesPodsTheirImages(t *testing.T) {
	e, id := newRunner(t).Kind.Engine, cache.NewID()
	for _, way := range []string{"loaded", "archived", "missed"} {
		buildOperator(t, e, way+id, way)
	}
	saved, err := e.API.ImageSave(t.Context(), []string{"ticket-operator:archived" + id})
	assert.NilError(t, err)
	defer saved.Close()
	content, err := io.ReadAll(saved)
	assert.NilError(t, err)
	archive := filepath.Join(t.TempDir(), "image.tar")
	assert.NilError(t, os.WriteFile(archive, content, 0o600))

	config := envconf.New()
	create := envfuncs.CreateClusterWithOpts(kind.NewCluster("own"), "own", kind.WithImage("kindest/node:v"+release))
	ctx, err := create(t.Context(), config)
	assert.NilError(t, err)
	defer func() {
		_, err := envfuncs.DestroyCluster("own")(context.WithoutCancel(ctx), config)
		assert.Check(t, err)
	}()
	_, err = envfuncs.LoadDockerImageToCluster("own", "ticket-operator:loaded"+id)(ctx, config)
	assert.NilError(t, err)
	_, err = envfuncs.LoadImageArchiveToCluster("own", archive)(ctx, config)
	assert.NilError(t, err)

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "all", Namespace: "default"}}
	for way, policy := range map[string]corev1.PullPolicy{"loaded": "Never", "archived": "Never", "missed": "Always"} {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: way, Image: "ticket-operator:" + way + id, ImagePullPolicy: policy, Command: []string{"/operator"},
		})
	}
	objects := config.Client().Resources()
	assert.NilError(t, objects.Create(ctx, pod))
	err = wait.For(conditions.New(objects).PodReady(pod), wait.WithTimeout(time.Minute), wait.WithInterval(time.Second))
	assert.NilError(t, err, "%+v", pod.Status.ContainerStatuses)
}
