package e2e

import (
	"context"
	"log"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/printable"
)

// supplyImages stands in for the network that a suite expects: until it is stopped, it gives the nodes each image
// that one of them has failed to pull. The kubelet tries again after ten seconds.
func supplyImages(ctx context.Context, cluster backend.Cluster) (stop func()) {
	nodes, canLoad := cluster.(backend.ImageLoader)
	if !canLoad {
		return func() {}
	}
	tried := map[string]bool{}
	supply := func(ctx context.Context) {
		var pods corev1.PodList
		_ = cluster.API().Get(ctx, "/api/v1/pods", &pods) // the suite may have broken the API server
		for _, image := range unpulled(pods.Items) {
			if tried[image] {
				continue
			}
			tried[image] = true
			if err := nodes.LoadImage(ctx, image); err != nil && ctx.Err() == nil {
				log.Print("relapse: ", printable.Text(err.Error()))
			}
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, supply, time.Second) })
	return func() {
		cancel()
		running.Wait()
	}
}

func unpulled(pods []corev1.Pod) (images []string) {
	for _, pod := range pods {
		s := pod.Status
		for _, c := range slices.Concat(s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses) {
			if w := c.State.Waiting; w != nil && (w.Reason == "ErrImagePull" || w.Reason == "ImagePullBackOff") {
				images = append(images, c.Image)
			}
		}
	}
	return images
}
