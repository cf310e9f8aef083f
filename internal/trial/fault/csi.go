package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
)

// The scripts take the path of a rule without its ending. The driver never sees half a rule.
const (
	addCSIRuleScript    = `mkdir -p "${1%/*}"; printf %s "$2" >"$1.new"; mv "$1.new" "$1.json"`
	removeCSIRuleScript = `rm -f "$1.json" "$1.new"`
	listCSICallsScript  = `test -e "$1.json" && echo held || echo gone; cat "$1.calls" 2>/dev/null || true`
)

func disturbCSI(_ context.Context, in *Injector, r request) (*effect, error) {
	c := r.CSI
	rule := protocol.CSIRule{
		Call: c.Call, After: c.After, Times: c.Times,
		Error: c.Error, Latency: time.Duration(c.Latency), LoseReply: c.LoseReply,
	}
	nodes := in.cluster.Nodes()
	if r.Node != "" {
		nodes = []backend.Machine{r.node}
	} else if !c.OnNodes() {
		nodes = nodes[:1]
	}
	if at := slices.IndexFunc(nodes, func(node backend.Machine) bool { return !in.isUp(node) }); at >= 0 {
		return nil, fmt.Errorf("node %s is down; inject the fault before that, or name another node",
			nodes[at].Info().Name)
	}
	content, _ := json.Marshal(rule) // plain data
	path := fmt.Sprint(protocol.CSIFaults, "/", r.serial)
	onEach := func(script string) operation {
		return func(ctx context.Context) (problems error) {
			for _, node := range nodes {
				problems = errors.Join(problems, shell(node, script, path, string(content))(ctx))
			}
			return problems
		}
	}
	asked := in.askedVolumes()
	calls := make([][]string, len(nodes)) // those of a node that is down stay as they were
	look := func(ctx context.Context) (sighting, error) {
		var hits []string
		var lapsed string
		for i, node := range nodes {
			if in.isUp(node) || node == in.shuttingDown {
				text, err := runScript(ctx, node, listCSICallsScript, path)
				if err != nil {
					return sighting{}, err
				}
				lines := strings.Split(strings.TrimSpace(text), "\n")
				if calls[i] = lines[1:]; lines[0] == "gone" {
					lapsed = "its rule was removed from " + node.Info().Name
				}
			}
			first := min(rule.After, len(calls[i]))
			hits = append(hits, calls[i][first:first+rule.Hits(len(calls[i]))]...)
		}
		asked.find(ctx)
		seen := asked.sightingOf(c.Call, hits)
		seen.lapsed = lapsed
		return seen, nil
	}
	apply := func(ctx context.Context) error {
		asked.find(ctx) // the next step may delete the pod
		return onEach(addCSIRuleScript)(ctx)
	}
	return &effect{
		machine: nodes[0], others: nodes[1:], apply: apply, undo: onEach(removeCSIRuleScript), witness: look,
	}, nil
}
