package record

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
)

// statusLimit is how long a kubelet may take to report that a container has ended.
const statusLimit = 30 * time.Second

// endedScript prints those of the containers after $1, the agent, that have no process.
const endedScript = `agent=$1; shift; for id; do "$agent" chaos pid "$id" >/dev/null 2>&1 || echo "$id"; done`

// AwaitStatuses waits until no pod's status says that a container runs which has ended. A starved kubelet
// leaves such a status for seconds. It passes over the nodes whose kubelet is not expected to report.
func (r *Recorder) AwaitStatuses(ctx context.Context, silent func(node string) bool) error {
	ctx, cancel := context.WithTimeout(ctx, r.Scenario.Stretch(statusLimit))
	defer cancel()
	for _, node := range r.Cluster.Nodes() {
		name := node.Info().Name
		if silent(name) {
			continue
		}
		var ended []string
		running, err := r.runningOn(ctx, name)
		if err == nil && len(running) > 0 {
			command := slices.AppendSeq([]string{"sh", "-c", endedScript, "sh", protocol.AgentPath}, maps.Keys(running))
			var text string
			text, err = machines.Output(ctx, node, command...)
			ended = strings.Fields(text)
		}
		if err != nil {
			return fmt.Errorf("comparing the pods of node %s with their status: %w", name, err)
		}
		for _, id := range ended {
			if err := r.awaitEnd(ctx, name, id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Recorder) awaitEnd(ctx context.Context, node, container string) error {
	return kube.Poll(ctx, 200*time.Millisecond, func() error {
		running, err := r.runningOn(ctx, node)
		if pod := running[container]; pod != "" {
			return fmt.Errorf("a container of pod/%s has ended, and the kubelet of %s does not report that; "+
				"the host may be overloaded", pod, node)
		}
		return err
	})
}

// runningOn has the pod of each of the run's containers on a node that runs by its status, by the container's ID.
func (r *Recorder) runningOn(ctx context.Context, node string) (map[string]string, error) {
	running := map[string]string{}
	for _, namespace := range append(r.Scenario.KeptNamespaces(), r.Vars["namespace"]) {
		pods, err := r.Cluster.API().ListPods(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			for _, status := range kube.Containers(&pod) {
				_, id, _ := strings.Cut(status.ContainerID, "://")
				stays := pod.Spec.NodeName == node && pod.DeletionTimestamp == nil
				if stays && status.State.Running != nil && id != "" {
					running[id] = pod.Name
				}
			}
		}
	}
	return running, nil
}
