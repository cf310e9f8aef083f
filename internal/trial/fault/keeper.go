package fault

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
)

func askAgent(ctx context.Context, node backend.Machine, args ...string) (string, error) {
	return machines.Output(ctx, node, append([]string{protocol.AgentPath, "chaos"}, args...)...)
}

// keeper is a process on a node that keeps a fault up.
type keeper struct {
	node backend.Machine
	id   string
	spec protocol.Chaos
}

func (k keeper) start(ctx context.Context) error {
	text, _ := json.Marshal(k.spec) // plain data
	_, err := askAgent(ctx, k.node, "start", k.id, string(text))
	return err
}

// keepers are those of one fault.
type keepers []keeper

func (all keepers) start(ctx context.Context) error {
	for _, k := range all {
		if err := k.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (all keepers) stop(ctx context.Context) (problems error) {
	for _, k := range all {
		_, err := askAgent(ctx, k.node, "stop", k.id)
		problems = errors.Join(problems, err)
	}
	return problems
}

// report adds up what they have seen, on the nodes that are up.
func (all keepers) report(ctx context.Context, in *Injector) (sum protocol.Report, err error) {
	sum.By = map[string]int{}
	for _, k := range all {
		if !in.isUp(k.node) {
			continue
		}
		var report protocol.Report
		text, err := askAgent(ctx, k.node, "look", k.id)
		if err == nil {
			err = json.Unmarshal([]byte(text), &report)
		}
		if err != nil {
			return sum, fmt.Errorf("asking node %s: %w", k.node.Info().Name, err)
		}
		if report.Lapsed != "" && sum.Lapsed == "" {
			sum.Lapsed = fmt.Sprintf("on %s, %s", k.node.Info().Name, report.Lapsed)
		}
		sum.Met, sum.Spared = sum.Met+report.Met, cmp.Or(sum.Spared, report.Spared)
		for client, met := range report.By {
			sum.By[client] += met
		}
	}
	return sum, nil
}

//nolint:unparam // it is a row of planners
func spoilDNS(_ context.Context, in *Injector, r request) (*effect, error) {
	var relays keepers
	for _, node := range in.cluster.Nodes() {
		if r.Node == "" || node == r.node {
			spec := protocol.DNS{Name: r.DNS.Name, Answer: r.DNS.Answer, Address: node.Info().Address}
			relays = append(relays, keeper{node, fmt.Sprint(r.serial), protocol.Chaos{DNS: &spec}})
		}
	}
	asked := in.audienceOf()
	look := func(ctx context.Context) (sighting, error) {
		if _, err := asked.find(ctx, nil); err != nil {
			return sighting{}, err
		}
		report, err := relays.report(ctx, in)
		seen := counted("met", report.Met, "query", "queries")
		seen.advice, seen.lapsed = "check that a pod looks up that name while the fault lasts", report.Lapsed
		var met []types.UID
		for address, pod := range asked.at {
			if report.By[address.String()] > 0 {
				met = append(met, pod)
			}
		}
		return asked.qualify(seen, met), err
	}
	return &effect{
		machine: r.node, apply: relays.start, undo: relays.stop, witness: look, overlap: overlap{volatile: true},
	}, nil
}
