package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// adjust aims the rules at the pods as they are now, and notes a new pod that has been quicker.
func (t *traffic) adjust(ctx context.Context) error {
	if err := errors.Join(t.refresh(ctx, &t.near), t.refresh(ctx, &t.far)); err != nil {
		return err
	}
	if err := t.countAudience(ctx); err != nil {
		return err
	}
	var flows []flow
	for _, node := range t.armed {
		if t.in.isUp(node) {
			found, err := t.aimAt(ctx, node)
			if err != nil {
				return err
			}
			flows = append(flows, found...)
		}
	}
	for _, pod := range slices.Concat(t.near.pods, t.far.pods) {
		key := podAddress{pod.UID, pod.address}
		if !t.covered[key] && slices.ContainsFunc(flows, func(f flow) bool { return t.escaped(f, pod.address) }) {
			t.spared = cmp.Or(t.spared, fmt.Sprintf("the new pod %s had traffic before the fault reached it", pod.Name))
		}
		t.covered[key] = true
	}
	return nil
}

// refresh finds the pods of one end anew.
func (t *traffic) refresh(ctx context.Context, p *peer) error {
	if !p.isPods() {
		return nil
	}
	pods, err := t.in.placed(ctx, t.r.Fault, p.target)
	if err == nil {
		var addresses []netip.Addr
		if addresses, err = t.in.serviceIPs(ctx, t.r.Fault, p.target); len(addresses) > 0 {
			p.serviceIPs = addresses
		}
	}
	if apierrors.IsNotFound(err) {
		return nil // the Service may be made again
	} else if err != nil {
		return err
	}
	p.pods = nil
	for _, pod := range pods {
		if p == &t.near && t.in.isUp(pod.node) {
			if err := t.arm(ctx, pod.node); err != nil {
				return err
			}
		}
		p.pods = append(p.pods, t.endpointsOf(pod)...)
	}
	return nil
}

// endpointsOf has those that the rules should know now.
func (t *traffic) endpointsOf(pod placedPod) (ends []endpoint) {
	addresses := addressesOf(pod.Pod)
	if len(addresses) == 0 {
		addresses = strings.Fields(t.early[pod.UID])
	}
	if len(addresses) == 0 && !pod.hasEnded() {
		t.learnAddress(pod)
	}
	for _, address := range addresses {
		switch end, err := endpointAt(pod, address); {
		case pod.hasEnded() && (t.covered[podAddress{pod.UID, end.address}] || err != nil): // its address is free again
		case err != nil:
			t.spared = cmp.Or(t.spared, err.Error())
		default:
			ends = append(ends, end)
		}
	}
	return ends
}

// learnAddress asks a pod's node, which knows the address before the pod's containers start.
func (t *traffic) learnAddress(pod placedPod) {
	if _, asked := t.early[pod.UID]; asked || !t.in.isUp(pod.node) {
		return
	}
	t.early[pod.UID] = ""
	t.in.timers.Go(func() {
		address, err := askAgent(t.in.life, pod.node, "address", string(pod.UID))
		if t.turn.Acquire(t.in.life, 1) != nil {
			return
		}
		defer t.turn.Release(1)
		if err != nil {
			delete(t.early, pod.UID) // the next look asks again
			return
		}
		t.early[pod.UID] = strings.TrimSpace(address)
		nudge(t.wake)
	})
}
