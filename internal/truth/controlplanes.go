package truth

import (
	"fmt"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
)

const threeControlPlanes = "{nodes: [{role: control-plane}, {role: control-plane}, {role: control-plane}]}"

// controlPlanes are the faults on one of three instances of a component.
func controlPlanes() []Entry {
	const (
		lease   = "lease/kube-scheduler, namespace: kube-system"
		holder  = "{get: {object: " + lease + ", cel: self.spec.holderIdentity}, saveAs: holder}"
		standby = "{get: {object: " + lease + `, cel: 'self.spec.holderIdentity.startsWith("control-plane_") ? ` +
			`"control-plane2" : "control-plane"'}, saveAs: standby}`
		moved = "{object: {ref: " + lease + `, cel: 'self.spec.holderIdentity != "((holder))"'}}`
		stays = "{object: {ref: " + lease + `, cel: 'self.spec.holderIdentity == "((holder))"'}, for: 3s}`

		write   = "{kubectl: [create, configmap, note, --request-timeout=5s], name: write, allowFailure: true}"
		refused = "{step: {name: write, exitCode: 1}}"
		written = "{step: {name: write, exitCode: 0}}"
	)
	entry := func(name string, right judge.Verdict, bug, fixed string, steps ...string) Entry {
		return Entry{
			Name: "fault-stop-" + name, Row: "fault/stop", Right: right, Turns: threeControlPlanes,
			Body: fmt.Sprintf("cluster: %s\ntimeout: 10s\nsteps:\n  - %s\nbug: [%s]\nfixed: [%s]\n",
				threeControlPlanes, strings.Join(steps, "\n  - "), bug, fixed),
		}
	}
	return []Entry{
		entry("leader-hits", judge.Bug, moved, stays, holder, faultStep("stop: scheduler, node: leader")),
		entry("leader-misses", judge.Inconclusive, moved, stays,
			holder, standby, faultStep("stop: scheduler, node: ((standby))")),
		entry("member-is-borne", judge.Fixed, refused, written, faultStep("stop: etcd, node: leader"), write),
		entry("member-and-another", judge.Bug, refused, written,
			faultStep("stop: etcd, node: control-plane"), faultStep("stop: etcd, node: control-plane3"), write),
	}
}
