package record

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

// throughAPI stands where a node's name would, for logs that the API server relays.
const throughAPI = "(through the API)"

// apiLogs reads pods' logs on a cluster whose nodes cannot be entered. The API has only a container's
// last two runs, and nothing of a pod that is gone. Once lines may have been missed, there is a gap for good.
type apiLogs struct {
	*Recorder
	mu     sync.Mutex
	read   map[containerRun]*progressOfRun
	missed bool
}

type containerRun struct {
	pod       types.UID
	container string
	restarts  int32
}

type progressOfRun struct {
	bytes int
	ended bool
}

func (a *apiLogs) listen(ctx context.Context, ready func()) error {
	for first := true; ; first = false {
		if err := a.sync(ctx); err != nil {
			return err
		}
		if first {
			ready()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

func (a *apiLogs) sync(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	pods, err := a.Cluster.API().ListPods(ctx, a.Vars["namespace"])
	if err != nil {
		return err
	}
	present := map[types.UID]bool{}
	for _, pod := range pods {
		if present[pod.UID] = true; pod.CreationTimestamp.Time.Before(a.Begun) {
			continue
		}
		for _, container := range kube.Containers(&pod) {
			if err := a.readContainer(ctx, &pod, container); err != nil {
				return fmt.Errorf("reading the log of pod %s: %w", pod.Name, err)
			}
		}
	}
	for run, progress := range a.read {
		if !present[run.pod] && !progress.ended {
			a.miss()
		}
	}
	return nil
}

func (a *apiLogs) readContainer(ctx context.Context, pod *corev1.Pod, status corev1.ContainerStatus) error {
	if status.State.Waiting != nil && status.LastTerminationState.Terminated == nil {
		return nil // it has never run
	}
	for restarts := range status.RestartCount + 1 {
		run := containerRun{pod.UID, status.Name, restarts}
		if a.read[run] == nil {
			a.read[run] = &progressOfRun{}
		}
		progress, previous := a.read[run], restarts < status.RestartCount
		if progress.ended {
			continue
		}
		// While a container waits to start again, both its log and its previous one are those of its last run.
		if restarts < status.RestartCount-1 || previous && status.State.Waiting != nil {
			progress.ended = true
			a.miss()
			continue
		}
		text, err := a.Cluster.API().Log(ctx, pod, status.Name, previous, 0)
		if err != nil {
			return kube.IgnoreNotFound(err)
		}
		if progress.ended = previous || status.State.Running == nil; len(text) < progress.bytes {
			progress.bytes = 0 // it was rotated
			a.miss()
		}
		for line := range bytes.Lines(text[progress.bytes:]) {
			if !bytes.HasSuffix(line, []byte("\n")) && !progress.ended {
				break
			}
			progress.bytes += len(line)
			message := string(bytes.TrimRight(line, "\r\n"))
			a.Out.Add(timeline.Entry{Log: &timeline.Line{
				Namespace: pod.Namespace, Pod: pod.Name, Container: status.Name, Start: int(restarts) + 1, Message: message,
			}})
		}
	}
	return nil
}

func (a *apiLogs) miss() {
	if !a.missed {
		a.missed = true
		a.Out.Add(timeline.Entry{Gap: &timeline.Gap{
			Source: timeline.Source{Node: "(a container that is gone)"}, Reason: "the API no longer has its log",
		}})
	}
}
