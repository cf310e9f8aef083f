//go:build linux

package node

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// A client that starts before the API server backs off for seconds, and kubelets round 1.21 stall
// on their Node before they start the very pod that serves it. So the kubelet first runs
// standalone, the scheduler and controller manager wait at holdPath, and all three meet the API
// server only when it is ready.
const (
	holdPath      = protocol.ControlPlaneBin + "/hold"
	standaloneEnv = "/run/relapse/standalone.env"
	awaitAPIPath  = "/run/relapse/await-api"

	standaloneArgs = "KUBELET_KUBECONFIG_ARGS=--authorization-mode=AlwaysAllow --authentication-token-webhook=false --rotate-certificates=false\n"
	// bootedPath outlives a reboot, which a scenario must see as it is.
	bootedPath = "/relapse/booted"
)

func prepareWake(spec protocol.NodeSpec, managed bool) error {
	if !managed || exists(bootedPath) {
		return os.RemoveAll(holdPath)
	}
	if spec.Name != protocol.ControlPlane {
		return errors.Join(writeFile(bootedPath, ""), writeFile(awaitAPIPath, ""))
	}
	return errors.Join(writeFile(bootedPath, ""), writeFile(holdPath, ""), writeFile(standaloneEnv, standaloneArgs))
}

// Wake ends the control plane's standalone phase once the API server is ready.
func Wake(ctx context.Context) error {
	if err := awaitAPI(ctx); err != nil {
		return err
	}
	return errors.Join(os.Remove(standaloneEnv), os.Remove(holdPath), run(ctx, "", "systemctl", "restart", "kubelet"))
}

// BeforeKubelet runs before each start of the kubelet.
func BeforeKubelet(ctx context.Context) error {
	if exists(awaitAPIPath) {
		if err := errors.Join(awaitAPI(ctx), os.Remove(awaitAPIPath)); err != nil {
			return err
		}
	}
	return ensureCgroups()
}

func awaitAPI(ctx context.Context) error {
	return poll(ctx, 40*time.Millisecond, func() bool {
		return probe(ctx, "https://"+protocol.ControlPlane+":6443/readyz") == nil
	})
}
