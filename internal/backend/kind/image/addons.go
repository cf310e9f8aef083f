package image

import (
	"context"

	"github.com/relapse-project/relapse/internal/agent/store"
)

// addonPackages has the programs of images/addons/module. They are one module, so that they share what is compiled.
var addonPackages = map[string]string{
	"csi-provisioner": "github.com/kubernetes-csi/external-provisioner/v6/cmd/csi-provisioner",
	"csi-attacher":    "github.com/kubernetes-csi/external-attacher/v4/cmd/csi-attacher",
	"csi-resizer":     "github.com/kubernetes-csi/external-resizer/v2/cmd/csi-resizer",
	"csi-registrar":   "github.com/kubernetes-csi/node-driver-registrar/cmd/csi-node-driver-registrar",
	"metrics-server":  "sigs.k8s.io/metrics-server/cmd/metrics-server",
	"dra-driver":      ".",
}

// Addon is Workload for the image relapse/NAME of an add-on.
func (b Builder) Addon(ctx context.Context, name string) (string, error) {
	if pkg, compiled := addonPackages[name]; compiled {
		p := thirdParty("addons", pkg)
		p.name = name
		return b.programImage(ctx, p)
	}
	r := b.onDebian(name, "building the image of "+name)
	r.inputs, r.stage = []string{agentKey()}, b.stageAgent
	built, err := b.ensure(ctx, r)
	if err != nil {
		return "", err
	}
	return b.storeAs(ctx, built.Reference, ownRepositories+name, store.AnyTag)
}
