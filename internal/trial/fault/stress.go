package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/kube"
)

// hostShare is how much memory one stress may hold in all of its containers.
const hostShare = 4 << 30

// stress is kept up in one container of each pod of its target, also after that restarts.
type stress struct {
	*pursuit
	workers keepers
	// exhausted has the pods that it has run out of memory. It leaves those alone, so that they can recover.
	exhausted map[types.UID]bool
	spared    string
}

func stressPods(ctx context.Context, in *Injector, r request) (*effect, error) {
	pods, err := in.podsOf(ctx, r.Fault, r.Stress.In)
	if err != nil {
		return nil, err
	}
	s := &stress{pursuit: in.newPursuit(r), exhausted: map[types.UID]bool{}}
	for _, pod := range pods {
		worker, running := s.workerFor(pod)
		if !running {
			return nil, fmt.Errorf("pod %s has no running container %s", pod.Name, s.container(pod))
		}
		s.workers = append(s.workers, worker)
		if r.Stress.Container == "" && len(pod.Spec.Containers) > 1 &&
			pod.Annotations[kube.DefaultContainerAnnotation] == "" {
			s.spared = fmt.Sprintf("only in %s, the first of several in pod %s; say which with `container`",
				s.container(pod), pod.Name)
		}
	}
	if s.tooMany(pods) {
		return nil, fmt.Errorf(
			"%d pods would hold more than the limit of 4Gi together; name one, or lower memory",
			len(pods),
		)
	}
	return s.pursue(&effect{
		machine: pods[0].node, apply: s.workers.start, undo: s.undo, witness: s.look, overlap: overlap{volatile: true},
		realTime: "works on processors and memory, which take real time",
	}, s.adjust), nil
}

func (s *stress) tooMany(pods []placedPod) bool {
	return int64(len(pods))*s.r.Stress.Bytes() > hostShare
}

func (s *stress) container(pod placedPod) string {
	return cmp.Or(s.r.Stress.Container, kube.DefaultContainer(pod.Pod))
}

func (s *stress) workerFor(pod placedPod) (worker keeper, running bool) {
	ids := pod.running(s.container(pod))
	if len(ids) == 0 {
		return worker, false
	}
	spec := protocol.Stress{Container: ids[0], CPUs: s.r.Stress.CPU, Bytes: s.r.Stress.Bytes()}
	return keeper{pod.node, fmt.Sprintf("%d-%.12s", s.r.serial, ids[0]), protocol.Chaos{Stress: &spec}}, true
}

func (s *stress) isIn(container string) bool {
	return slices.ContainsFunc(s.workers, func(k keeper) bool { return k.spec.Stress.Container == container })
}

// adjust starts it in the containers that have come since.
func (s *stress) adjust(ctx context.Context) (problems error) {
	pods, err := s.in.placed(ctx, s.r.Fault, s.r.Stress.In)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, placedPod.hasEnded)
	for _, pod := range pods {
		s.noteExhaustion(pod)
		worker, running := s.workerFor(pod)
		switch {
		case !running || s.isIn(worker.spec.Stress.Container) || s.exhausted[pod.UID] || !s.in.isUp(pod.node):
		case s.tooMany(pods):
			s.spared = fmt.Sprintf("not pod %s, since together they would hold more than 4Gi", pod.Name)
		default:
			if err := worker.start(ctx); err == nil {
				s.workers = append(s.workers, worker)
			} else if !strings.Contains(err.Error(), protocol.ContainerGone) {
				problems = errors.Join(problems, err)
			}
		}
	}
	return problems
}

func (s *stress) noteExhaustion(pod placedPod) {
	for _, status := range kube.Containers(pod.Pod) {
		for _, ended := range []*corev1.ContainerStateTerminated{
			status.State.Terminated, status.LastTerminationState.Terminated,
		} {
			if ended != nil && ended.Reason == "OOMKilled" && s.isIn(containerID(ended.ContainerID)) {
				s.exhausted[pod.UID] = true
			}
		}
	}
}

func (s *stress) look(ctx context.Context) (sighting, error) {
	report, err := s.workers.report(ctx, s.in)
	seen := counted("ran in", len(s.workers), "container", "containers")
	if seen.lapsed, seen.spared = report.Lapsed, s.spared; len(s.exhausted) > 0 {
		seen.text += fmt.Sprintf(", of which %d ran out of memory", len(s.exhausted))
	}
	return seen, err
}

func (s *stress) undo(ctx context.Context) error { return s.workers.stop(ctx) }
