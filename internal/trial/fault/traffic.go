package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// traffic is a fault on a link. It follows the pods at the link's ends as they come and go.
type traffic struct {
	in *Injector
	r  request
	chains
	wake chan struct{}

	// turn guards the rest, and is held while nodes are asked.
	turn *semaphore.Weighted
	link
	undone bool
	// armed are the nodes that have the chains, and aimed is what each was last told to pick.
	armed   []backend.Machine
	aimed   map[backend.Machine]string
	holders keepers
	// covered has the pods that the rules have known, and spared says which of them they came too late for.
	covered map[podAddress]bool
	spared  string
	// early has the address of a pod whose status has none yet. It is empty while the node is being asked.
	early map[types.UID]string
	// asked is whose packets are its witness.
	asked *audience
}

type podAddress struct {
	uid     types.UID
	address netip.Addr
}

func trafficFault(treat func(request) treatment) planner {
	return func(ctx context.Context, in *Injector, r request) (*effect, error) {
		l, err := in.linkOf(ctx, r)
		if err != nil {
			return nil, err
		}
		t := &traffic{
			in: in, r: r, link: l,
			chains: chains{treat(r), r.serial, r.Traffic().From == "" && l.far.isPods() && !nodeIsAClient(in.scenario)},
			wake:   make(chan struct{}, 1), turn: semaphore.NewWeighted(1),
			aimed: map[backend.Machine]string{}, covered: map[podAddress]bool{}, early: map[types.UID]string{},
		}
		t.asked = &audience{in: in}
		if r.Traffic().From == "" && l.far.isPods() {
			t.asked = in.audienceOf()
		}
		e := &effect{
			machine:  l.nodes()[0],
			overlap:  overlap{volatile: true},
			apply:    t.apply,
			undo:     t.undo,
			witness:  t.look,
			realTime: "works on TCP, whose timers cannot jump",
		}
		if t.hold != nil {
			if e.mark, err = in.freeMark(); err != nil {
				return nil, err
			}
			t.hold.Mark, t.hold.EachPod = e.mark, l.near.isPods()
		}
		if l.near.isPods() || l.far.isPods() {
			e.follow = func(ctx context.Context) { in.followPods(ctx, r.Fault, t.wake, t.adjust) }
		}
		// A worker that cannot reach the control plane goes NotReady.
		switch controlPlane := in.cluster.Nodes()[0]; {
		case l.near.node == nil:
		case l.far.node == controlPlane:
			e.down = Outages{{Node: l.near.node.Info().Name, Component: backend.ComponentReady}}
		case l.far.node != nil && l.near.node == controlPlane:
			e.down = Outages{{Node: l.far.node.Info().Name, Component: backend.ComponentReady}}
		}
		return e, nil
	}
}

// nodeIsAClient says whether something of the scenario's own may talk to a pod from a node's address.
func nodeIsAClient(s *scenario.Scenario) bool {
	asksPods := slices.ContainsFunc(s.Observations(), func(o scenario.Observation) bool {
		return o.Need().Source == scenario.Probes && o.Need().Probe.Component == "" && !o.Need().Ref.IsKind("Service")
	})
	return asksPods || slices.ContainsFunc(s.AllSteps(), func(step scenario.Step) bool {
		return step.Exec != nil && strings.HasPrefix(step.Exec.In, "node")
	})
}

// freeMark returns a bit of a packet's mark that no other fault uses. Kubernetes uses only the lower half.
func (in *Injector) freeMark() (uint32, error) {
	for mark := uint32(1 << 16); mark != 0; mark <<= 1 {
		if !slices.ContainsFunc(in.activeNow(), func(e *effect) bool { return e.mark == mark }) {
			return mark, nil
		}
	}
	return 0, errors.New("16 delays and limits are in effect already; end one first with `for`")
}

func (t *traffic) apply(ctx context.Context) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	for _, pod := range slices.Concat(t.near.pods, t.far.pods) {
		t.covered[podAddress{pod.UID, pod.address}] = true
	}
	for _, node := range t.nodes() {
		if err := t.arm(ctx, node); err != nil {
			return err
		}
		if err := t.countAudience(ctx); err != nil {
			return err
		}
		if _, err := t.aimAt(ctx, node); err != nil {
			return err
		}
		knocks := t.knocks(node)
		seen, err := t.count(ctx, node, strings.Join(knocks, " 2>/dev/null &\n")+" 2>/dev/null &\nwait\n")
		if err != nil {
			return err
		} else if seen.knocks < len(knocks) {
			return fmt.Errorf("a packet from %s to %s went past the fault", t.near.target, t.far.target)
		}
	}
	return nil
}

func (t *traffic) arm(ctx context.Context, node backend.Machine) error {
	if slices.Contains(t.armed, node) {
		return nil
	}
	t.armed = append(t.armed, node) // even if it fails: a part may be in effect
	if t.hold != nil {
		holder := keeper{node, fmt.Sprint(t.serial), protocol.Chaos{Hold: t.hold}}
		t.holders = append(t.holders, holder)
		if err := holder.start(ctx); err != nil {
			return err
		}
	}
	script, _ := t.install()
	return shell(node, script)(ctx)
}

// countAudience gives each new pod of the audience its counters. A fault that has an audience is on one node.
func (t *traffic) countAudience(ctx context.Context) error {
	if !t.in.isUp(t.armed[0]) {
		return nil
	}
	added, err := t.asked.find(ctx, t.far.pods)
	if len(added) > 0 {
		err = errors.Join(err, shell(t.armed[0], t.counters(added))(ctx))
	}
	return err
}

// aimAt brings a node's rules up to date. If that changes them, it returns the node's connections.
func (t *traffic) aimAt(ctx context.Context, node backend.Machine) ([]flow, error) {
	rules := t.aim(t.matches(node))
	if t.aimed[node] == rules {
		return nil, nil
	}
	flows, err := machines.Output(ctx, node, "sh", "-ec", aimScript, "sh", rules)
	if err == nil {
		t.aimed[node] = rules
	}
	return parseFlows(flows), err
}

func (t *traffic) count(ctx context.Context, node backend.Machine, first string) (tally, error) {
	table, _ := t.place()
	saved, err := machines.Output(ctx, node, "sh", "-c", first+countScript, "sh", table)
	return t.read(saved), err
}

// adjust aims the rules at the pods as they are now, and notes a new pod that has been quicker.
func (t *traffic) adjust(ctx context.Context) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	if t.undone || !t.in.hasAPI() {
		return nil
	}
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
		var address netip.Addr
		address, err = t.in.serviceIP(ctx, t.r.Fault, p.target)
		p.serviceIP = cmp.Or(address, p.serviceIP)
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
		address := cmp.Or(pod.Status.PodIP, t.early[pod.UID])
		switch end, err := endpointAt(pod, address); {
		case pod.hasEnded() && (t.covered[podAddress{pod.UID, end.address}] || err != nil): // its address is free again
		case address == "":
			t.learnAddress(pod)
		case err != nil:
			t.spared = cmp.Or(t.spared, err.Error())
		default:
			p.pods = append(p.pods, end)
		}
	}
	return nil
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

func (t *traffic) look(ctx context.Context) (sighting, error) {
	if err := t.adjust(ctx); err != nil {
		return sighting{}, err
	}
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return sighting{}, err
	}
	defer t.turn.Release(1)
	held, err := t.holders.report(ctx, t.in)
	if err != nil {
		return sighting{}, err
	}
	packets, asked := 0, 0
	for _, node := range t.armed {
		if !t.in.isUp(node) {
			continue
		}
		counters, err := t.count(ctx, node, "")
		if err != nil {
			return sighting{}, err
		}
		asked += counters.asked
		if packets += counters.packets; !counters.whole {
			held.Lapsed = fmt.Sprintf("its iptables rules on %s are gone", node.Info().Name)
		}
	}
	seen := counted("met", packets, "packet", "packets")
	seen.advice, seen.lapsed, seen.spared = "check that the two talk while the fault lasts", held.Lapsed, t.spared
	if t.onlyPods {
		seen.advice += " (the kubelet's probes count only with `from: node/NAME`)"
	}
	if t.r.Lose != nil {
		seen.text = counted("lost", packets, "packet", "packets").text
		seen.advice += ", and enough for that percent"
	}
	return t.asked.qualify(seen, asked), nil
}

func (t *traffic) undo(ctx context.Context) (problems error) {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	t.undone = true
	_, script := t.install()
	for _, node := range t.armed {
		problems = errors.Join(problems, shell(node, script)(ctx))
	}
	return errors.Join(problems, t.holders.stop(ctx))
}
