package backend

import (
	"context"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/kube"
)

// AwaitPolicies waits until a node enforces the NetworkPolicies, and goes by the labels, that the API server has now.
func AwaitPolicies(ctx context.Context, node machines.Execer) error {
	return kube.Poll(ctx, 50*time.Millisecond, func() error {
		url := "http://" + protocol.PolicyAddress + "/caught-up"
		_, err := machines.Output(ctx, node, "/relapse/busybox", "wget", "-qO-", "-Y", "off", url)
		return err
	})
}
