package kind

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
)

const policiesNote = "NetworkPolicies were enforced by kube-network-policies, " +
	"which lets through a pod's traffic with its own node, and the requests of http and metric lines"

const (
	// policyQueue is above those that faults count up to, and below the one in which they lose packets.
	policyQueue      = 64000
	policyKubeconfig = "/etc/kubernetes/network-policies.conf"
)

// policyRules send the first packets of each connection to the controller. A pod's are judged once, on its own node,
// which is the first to know its address. The security table comes after those of the seal, kube-proxy and the
// faults, and a verdict there skips none of their rules.
func policyRules(stack protocol.Stack) string {
	return fmt.Sprintf(`*security
-A FORWARD -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
-A FORWARD -i eth0 -s %s -j ACCEPT
-A FORWARD -i eth0 -m dscp --dscp %d -j ACCEPT
-A FORWARD -j NFQUEUE --queue-num %d
COMMIT
`, stack.Pods, protocol.ProbeDSCP, policyQueue)
}

func policyRulesPath(stack protocol.Stack) string {
	return "/etc/kubernetes/network-policies." + stack.Name
}

// policyUnit turns streamed lists off, which an old API server would leave unfinished.
func policyUnit(family protocol.IPFamily) string {
	var restoring strings.Builder
	for _, stack := range family.Stacks() {
		fmt.Fprintf(&restoring, "ExecStartPre=/bin/sh -c '%s-restore --wait <%s'\n",
			stack.Iptables, policyRulesPath(stack))
	}
	return fmt.Sprintf(`[Unit]
Description=kube-network-policies, started for scenarios that have a NetworkPolicy
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
Environment=KUBE_FEATURE_WatchListClient=false
%sExecStart=/%s --kubeconfig=%s --listen=%s --queue=%d
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
`, &restoring, protocol.PolicyProgram, policyKubeconfig, protocol.PolicyAddress, policyQueue)
}

// startPolicies runs the controller on every node, and waits until it is in force. folder has its binary.
// It returns a *failure.Unsupported if the kernel cannot hand packets to it.
func (c *Cluster) startPolicies(ctx context.Context, folder string) error {
	defer progress.Busyf(ctx, "starting kube-network-policies")()
	admin, err := c.nodes[0].Run(ctx, "cat", protocol.AdminKubeconfig)
	if err != nil {
		return err
	}
	return c.whileProgressing(ctx, func(ctx context.Context) error {
		return c.eachNode(func(_ int, node *Node) error {
			return node.startPolicies(ctx, c.shape.IPFamily, folder, admin)
		})
	})
}

func (n *Node) startPolicies(ctx context.Context, family protocol.IPFamily, folder, kubeconfig string) error {
	files := map[string]string{policyKubeconfig: kubeconfig, protocol.PolicyUnit: policyUnit(family)}
	for _, stack := range family.Stacks() {
		files[policyRulesPath(stack)] = policyRules(stack)
	}
	for name, content := range files {
		if err := n.WriteFile(ctx, name, content); err != nil {
			return err
		}
	}
	for _, stack := range family.Stacks() {
		_, err := n.Run(ctx, stack.Iptables+"-restore", "--wait", policyRulesPath(stack))
		if failure.Is[*machines.ExitError](err) {
			return failure.Unsupportedf("the kernel cannot enforce a NetworkPolicy; "+
				"load its modules nfnetlink_queue, xt_NFQUEUE and xt_dscp: %v", err)
		} else if err != nil {
			return err
		}
	}
	if err := n.unpackFolder(ctx, folder); err != nil {
		return err
	}
	if _, err := n.Run(ctx, "systemctl", "enable", "--now", "--no-reload", path.Base(protocol.PolicyUnit)); err != nil {
		return err
	}
	return backend.AwaitPolicies(ctx, n)
}
