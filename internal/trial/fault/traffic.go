package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// traffic is a fault on a link. It follows the pods at the link's ends as they come and go.
type traffic struct {
	*pursuit
	// stacks has the chains of each, which share any process that holds packets.
	stacks   []chains
	onlyPods bool
	hold     *protocol.Hold

	link
	// armed are the nodes that have the chains, and aimed is what each was last told to pick.
	armed   []backend.Machine
	aimed   map[nodeStack]string
	holders keepers
	// covered has the pods that the rules have known, and spared says which of them they came too late for.
	covered map[podAddress]bool
	spared  string
	// early has the addresses of a pod whose status has none yet. It is empty while the node is being asked.
	early map[types.UID]string
	// asked is whose packets are its witness.
	asked *audience
}

type nodeStack struct {
	node  backend.Machine
	stack protocol.Stack
}

type podAddress struct {
	uid     types.UID
	address netip.Addr
}

func trafficFault(treat func(request, protocol.Stack) treatment) planner {
	return func(ctx context.Context, in *Injector, r request) (*effect, error) {
		l, err := in.linkOf(ctx, r)
		if err != nil {
			return nil, err
		}
		t := &traffic{
			pursuit: in.newPursuit(r), link: l, asked: in.anyone(),
			onlyPods: r.Traffic().From == "" && l.far.isPods() && !in.nodeIsAClient(r),
			hold:     treat(r, protocol.IPv4).hold,
			aimed:    map[nodeStack]string{}, covered: map[podAddress]bool{}, early: map[types.UID]string{},
		}
		for _, stack := range in.cluster.Info().IPFamily.NodeStacks() {
			c := chains{treat(r, stack), stack, r.serial, t.onlyPods}
			c.hold = t.hold
			t.stacks = append(t.stacks, c)
		}
		if r.Traffic().From == "" && (l.far.isPods() || l.far.sidecar() != "") {
			t.asked = in.audienceOf()
		}
		e := t.pursue(&effect{
			machine:  l.nodes()[0],
			overlap:  overlap{volatile: true},
			apply:    t.apply,
			undo:     t.undo,
			witness:  t.look,
			realTime: "works on TCP, whose timers cannot jump",
		}, t.adjust)
		if t.hold != nil {
			if e.mark, err = in.freeMark(); err != nil {
				return nil, err
			}
			t.hold.Mark, t.hold.EachPod = e.mark, l.near.isPods()
		}
		if !l.near.isPods() && !l.far.isPods() {
			e.follow = nil // neither end can change
		}
		e.down, e.doubts = in.cutOffBy(l)
		if in.isRegistry(l.far.sidecar()) && !l.near.isPods() {
			return in.aimedAtPulls(l.far.sidecar(), e), nil
		}
		return e, nil
	}
}

// cutOffBy says what a fault between two nodes takes out of service, and what it may.
func (in *Injector) cutOffBy(l link) (down, doubts Outages) {
	notReady := func(node backend.Machine) Outages {
		return Outages{{Node: node.Info().Name, Component: backend.ComponentReady}}
	}
	near, far := l.near.node, l.far.node
	nearControls, farControls := slices.Contains(in.controlPlanes, near), slices.Contains(in.controlPlanes, far)
	switch {
	case near == nil || far == nil:
	case nearControls && farControls: // either member of etcd may lose its leader
		for _, node := range []backend.Machine{near, far} {
			doubts = slices.Concat(doubts, notReady(node), in.component(node, "etcd").outage())
		}
	case in.balancer != nil && l.far.port == 0: // a worker's way to the API is through the load balancer
	case farControls:
		down = notReady(near)
	case nearControls:
		down = notReady(far)
	}
	return down, doubts
}

// nodeIsAClient says whether something of the scenario's own may talk to a pod from a node's address.
func (in *Injector) nodeIsAClient(r request) bool {
	s, to := in.scenario, scenario.ParseRef(r.Traffic().To)
	asksPods := slices.ContainsFunc(s.Observations(), func(o scenario.Observation) bool {
		return o.Need().Source == scenario.Probes && o.Need().Probe.Component == "" && !o.Need().Ref.IsKind("Service")
	})
	return asksPods || slices.ContainsFunc(s.AllSteps(), func(step scenario.Step) bool {
		if step.Traffic != nil { // to a headless Service, it goes to the pods' own addresses
			return to.IsKind("Service") && scenario.MatchName(step.Traffic.Subject().Ref.Name, to.Name) &&
				r.node == backend.TrafficSender(in.cluster)
		}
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
		for _, c := range t.stacks {
			if err := t.knock(ctx, node, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// knock fails unless the chains are in the way of a packet from each end that is on the node.
func (t *traffic) knock(ctx context.Context, node backend.Machine, c chains) error {
	knocks := t.link.ofStack(c.stack).knocks(node)
	if len(knocks) == 0 {
		return nil
	}
	seen, err := c.count(ctx, node, strings.Join(knocks, " 2>/dev/null &\n")+" 2>/dev/null &\nwait\n")
	if err == nil && seen.knocks < len(knocks) {
		return fmt.Errorf("an %s packet from %s to %s went past the fault", c.stack.Name, t.near.target, t.far.target)
	}
	return err
}

func (t *traffic) arm(ctx context.Context, node backend.Machine) error {
	if slices.Contains(t.armed, node) {
		return nil
	}
	t.armed = append(t.armed, node) // even if it fails: a part may be in effect
	if t.hold != nil {
		holder := keeper{node, fmt.Sprint(t.r.serial), protocol.Chaos{Hold: t.hold}}
		t.holders = append(t.holders, holder)
		if err := holder.start(ctx); err != nil {
			return err
		}
	}
	for _, c := range t.stacks {
		script, _ := c.install()
		if len(t.asked.subjects) > 0 && t.far.sidecar() != "" {
			script += "\n" + c.counters(node.Info().AllAddresses())
		}
		if err := shell(node, script)(ctx); err != nil {
			return err
		}
	}
	return nil
}

// countAudience gives each new pod of the audience its counters. A fault that has an audience is on one node.
func (t *traffic) countAudience(ctx context.Context) error {
	if !t.in.isUp(t.armed[0]) {
		return nil
	}
	added, err := t.asked.find(ctx, t.far.pods)
	for _, c := range t.stacks {
		if script := c.counters(added); script != "" {
			err = errors.Join(err, shell(t.armed[0], script)(ctx))
		}
	}
	return err
}

// aimAt brings a node's rules up to date. If that changes them, it returns the node's connections.
func (t *traffic) aimAt(ctx context.Context, node backend.Machine) (flows []flow, err error) {
	for _, c := range t.stacks {
		rules, at := c.aim(t.link.ofStack(c.stack).matches(node)), nodeStack{node, c.stack}
		if t.aimed[at] == rules {
			continue
		}
		text, err := runScript(ctx, node, aimScript, c.stack.Name, c.stack.Iptables, rules)
		if err != nil {
			return nil, err
		}
		t.aimed[at], flows = rules, append(flows, parseFlows(text)...)
	}
	return flows, nil
}

func (c chains) count(ctx context.Context, node backend.Machine, first string) (tally, error) {
	table, _ := c.place()
	saved, err := machines.Output(ctx, node, "sh", "-c", first+countScript, "sh", table, c.stack.Iptables)
	return c.read(saved), err
}

func (t *traffic) look(ctx context.Context) (sighting, error) {
	held, err := t.holders.report(ctx, t.in)
	if err != nil {
		return sighting{}, err
	}
	var packets int
	var clients []netip.Addr
	for _, node := range t.armed {
		if !t.in.isUp(node) {
			continue
		}
		for _, c := range t.stacks {
			counters, err := c.count(ctx, node, "")
			if err != nil {
				return sighting{}, err
			}
			clients = append(clients, counters.clients...)
			if packets += counters.packets; !counters.whole {
				held.Lapsed = fmt.Sprintf("its %s rules on %s are gone", c.stack.Iptables, node.Info().Name)
			}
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
	return t.asked.qualifyClients(seen, clients), nil
}

func (t *traffic) undo(ctx context.Context) (problems error) {
	for _, c := range t.stacks {
		_, script := c.install()
		for _, node := range t.armed {
			problems = errors.Join(problems, shell(node, script)(ctx))
		}
	}
	return errors.Join(problems, t.holders.stop(ctx))
}
