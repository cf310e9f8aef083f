package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// audience is the pods that a scenario asks about. A fault that names no client counts only if one of them meets it.
// With none, any client counts.
type audience struct {
	in       *Injector
	subjects []scenario.Subject
	// pods has each that has been found, as it was last seen, and at the one that has each address.
	pods map[types.UID]*corev1.Pod
	at   map[netip.Addr]types.UID
}

// anyone is the audience of a fault for which any client counts.
func (in *Injector) anyone() *audience {
	return &audience{in: in, pods: map[types.UID]*corev1.Pod{}, at: map[netip.Addr]types.UID{}}
}

// askedLines are the signatures, and the waits after the first fault.
func (in *Injector) askedLines() []scenario.Observation {
	lines, steps := in.scenario.Signatures(), in.scenario.AllSteps()
	first := slices.IndexFunc(steps, func(step scenario.Step) bool { return step.Fault != nil })
	for _, step := range steps[max(0, first):] {
		if step.Wait != nil {
			lines = append(append(lines, *step.Wait), step.Wait.AnyOf...)
		}
	}
	return lines
}

func (in *Injector) audienceOf() *audience {
	a, steps := in.anyone(), in.scenario.AllSteps()
	for _, o := range in.askedLines() {
		pods, known := podsAskedAbout(o, steps)
		if !known {
			a.subjects = nil
			break
		}
		if pods.Ref.Kind != "" && !slices.Contains(a.subjects, pods) {
			a.subjects = append(a.subjects, pods)
		}
	}
	return a
}

// subjectOf is what a line is about, or what its step reads. It is not known for a step that may go anywhere.
func subjectOf(o scenario.Observation, steps []scenario.Step) (subject scenario.Subject, known bool) {
	at := slices.IndexFunc(steps, func(step scenario.Step) bool { return o.Step != nil && step.Name == o.Step.Name })
	if at < 0 {
		return o.Need().Subject, true
	}
	switch step := steps[at]; {
	case step.Exec != nil:
		return step.Exec.Pod()
	case step.Get != nil:
		return step.Get.Subject(), true
	case step.Kubectl != nil:
		return step.Kubectl.Subject()
	default:
		return subject, step.Helm == nil
	}
}

// podsAskedAbout has no kind for a line that is about no pods. It is not known for one whose client may be anywhere.
func podsAskedAbout(o scenario.Observation, steps []scenario.Step) (pods scenario.Subject, known bool) {
	if pods, known = subjectOf(o, steps); !known {
		return pods, false
	}
	if target := pods.Ref.Kind + "/" + pods.Ref.Name; !pods.Ref.IsKind("Pod") {
		if pods = (scenario.Fault{Namespace: pods.Namespace}).Pods(target); pods.Owner.Kind == "" {
			return scenario.Subject{}, true
		}
	}
	return pods, !scenario.HasVariable(pods.Ref.Name + pods.Owner.Name + pods.Selector + pods.Namespace)
}

// find returns the addresses that are new. It leaves out each line that is about one of the servers.
func (a *audience) find(ctx context.Context, servers []endpoint) (added []netip.Addr, err error) {
	if !a.in.hasAPI() {
		return nil, nil
	}
	serves := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(servers, func(server endpoint) bool { return server.UID == pod.UID })
	}
	for _, subject := range slices.Clone(a.subjects) {
		pods, err := a.in.cluster.API().FindPods(ctx, subject, a.in.Namespace)
		if err != nil && !errors.Is(err, kube.ErrNoMatch) && !apierrors.IsNotFound(err) {
			return added, err
		}
		if slices.ContainsFunc(pods, serves) {
			a.subjects = slices.DeleteFunc(a.subjects, func(other scenario.Subject) bool { return other == subject })
			continue
		}
		for _, pod := range pods {
			a.pods[pod.UID] = pod
			for _, text := range addressesOf(pod) {
				if address, err := netip.ParseAddr(text); err == nil && a.at[address] == "" {
					a.at[address], added = pod.UID, append(added, address)
				}
			}
		}
	}
	return added, nil
}

// refresh is find for a witness that goes on without the API server: what cannot be seen does not count.
func (a *audience) refresh(ctx context.Context) { _, _ = a.find(ctx, nil) }

// qualifyClients is qualify for the addresses that have met a fault. A node's own connection, such as a mount, may be
// for any pod.
func (a *audience) qualifyClients(seen sighting, clients []netip.Addr) sighting {
	var pods []types.UID
	for _, client := range clients {
		hasIt := func(node backend.Machine) bool { return slices.Contains(node.Info().AllAddresses(), client) }
		if slices.ContainsFunc(a.in.cluster.Nodes(), hasIt) {
			return seen
		}
		if uid := a.at[client]; uid != "" {
			pods = append(pods, uid)
		}
	}
	return a.qualify(seen, pods)
}

// qualify takes those of its pods that have met the fault. With none, it takes the sighting back.
func (a *audience) qualify(seen sighting, met []types.UID) sighting {
	if len(a.subjects) == 0 || seen.met == 0 {
		return seen
	}
	if len(met) > 0 {
		seen.by = sets.List(sets.New(met...))
		return seen
	}
	names := sets.New[string]()
	for _, pod := range a.pods {
		names.Insert(pod.Name)
	}
	seen.met, seen.text = 0, seen.text+", but none from a pod that the scenario asks about"
	seen.advice = fmt.Sprintf("check that %s uses it while the fault lasts, "+
		"or add a line under `given` about the pod that does",
		cmp.Or(strings.Join(sets.List(names)[:min(3, len(names))], " or "), "such a pod"))
	return seen
}
