package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// electionLimit is how long a component may be without a leader. A Lease lasts 15 seconds.
const electionLimit = time.Minute

// nodeOf is where a fault acts.
func (in *Injector) nodeOf(ctx context.Context, f scenario.Fault) (backend.Machine, error) {
	name := f.Node
	if name == scenario.Leader {
		var err error
		if name, err = in.awaitLeader(ctx, f.Ends()); err != nil {
			return nil, err
		}
	}
	node, err := backend.FindNode(in.cluster, name)
	if err == nil && in.balancer != nil && slices.Contains(scenario.ControlPlaneComponents, f.Ends()) &&
		!slices.Contains(in.controlPlanes, node) {
		return nil, fmt.Errorf("node %s has no %s", node.Info().Name, f.Ends()) // a variable has named it
	}
	return node, err
}

// awaitLeader names the node on which a component leads. One that a fault has stopped may hold its Lease for a while.
func (in *Injector) awaitLeader(ctx context.Context, component string) (node string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, in.scenario.Stretch(electionLimit))
	defer cancel()
	err := kube.Poll(ctx, 2*pollPause, func() (err error) {
		if component == "etcd" {
			node, err = in.etcdLeader(ctx)
			return err
		}
		_, node, err = backend.Lease(ctx, in.cluster.API(), component)
		if err == nil && in.keptDown(node, component) {
			err = fmt.Errorf("its Lease is still with %s", node)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("finding the leader of the %s: %w", component, err)
	}
	return node, nil
}

const etcdMetricsScript = getOnLoopback + ":2381/metrics"

func (in *Injector) etcdLeader(ctx context.Context) (string, error) {
	var leaders []string
	for _, node := range in.controlPlanes {
		if name := node.Info().Name; !in.keptDown(name, "etcd") {
			metrics, _ := machines.Output(ctx, node, "sh", "-c", etcdMetricsScript) // one that is silent does not lead
			if strings.Contains(metrics, "\netcd_server_is_leader 1\n") {
				leaders = append(leaders, name)
			}
		}
	}
	if len(leaders) != 1 {
		return "", fmt.Errorf("%d members say that they lead", len(leaders))
	}
	return leaders[0], nil
}

// aimedAtLeader adds to the witness of a fault on one of several instances. A standby does no work, so a fault on it
// is met only once it might have come to lead.
func (in *Injector) aimedAtLeader(r request, c component, e *effect) *effect {
	if in.balancer == nil || !slices.Contains(scenario.ControlPlaneComponents, c.name) {
		return e
	}
	name, leased := c.node.Info().Name, slices.Contains(backend.LeasedComponents, c.name)
	// leader is the other node that has led ever since the fault began, if there is one.
	var leader string
	apply, look := e.apply, e.witness
	e.apply = func(ctx context.Context) error {
		if leased && !in.keptDown(name, "apiserver") && in.hasAPI() {
			_, holder, err := backend.Lease(ctx, in.cluster.API(), c.name)
			if err != nil {
				return err
			}
			if holder != name && !in.keptDown(holder, c.name) {
				leader = holder
			}
		}
		return apply(ctx)
	}
	e.witness = func(ctx context.Context) (sighting, error) {
		if leader != "" && e.undo != nil && in.hasAPI() {
			_, holder, err := backend.Lease(ctx, in.cluster.API(), c.name)
			if err != nil {
				return sighting{}, err
			}
			if holder != leader || in.keptDown(leader, c.name) {
				leader = ""
			}
		}
		seen, err := look(ctx)
		if r.Node == scenario.Leader {
			seen.text += " on " + name
		}
		if leader != "" {
			seen.met, seen.text = 0, "met only a standby on "+name
			seen.advice = fmt.Sprintf("the leader was on %s; write `node: leader`", leader)
		}
		return seen, err
	}
	return e
}

// awaitRenewals waits until each component that can have a leader has one that is alive.
func (in *Injector) awaitRenewals(ctx context.Context) error {
	first := map[string]string{}
	return kube.Poll(ctx, 2*pollPause, func() (problems error) {
		held := in.held()
		for _, component := range backend.LeasedComponents {
			mayLead := func(node backend.Machine) bool { return !held.Cover(node.Info().Name, component) }
			if !slices.ContainsFunc(in.controlPlanes, mayLead) {
				continue
			}
			lease, holder, err := backend.Lease(ctx, in.cluster.API(), component)
			if err == nil && first[component] == "" {
				first[component] = lease.ResourceVersion
			}
			if err == nil && (first[component] == lease.ResourceVersion || in.keptDown(holder, component)) {
				err = fmt.Errorf("no %s has renewed the Lease", component)
			}
			problems = errors.Join(problems, err)
		}
		return problems
	})
}
