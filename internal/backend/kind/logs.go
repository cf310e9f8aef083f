package kind

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// ExportLogs writes the journals of each node's kubelet, runtime and kube-proxy, from since on, under dir. With all
// it adds the rest of the journal and the control plane's logs. A log that cannot be read says why.
func (c *Cluster) ExportLogs(ctx context.Context, dir string, since time.Time, all bool) {
	ctx, cancel := context.WithTimeout(ctx, c.site.Engine.Stretch(20*time.Second))
	defer cancel()
	journal := []string{
		"journalctl", "--no-pager", "--merge", "--all", "--output=short-precise",
		fmt.Sprint("--since=@", max(0, since.Unix()-1)),
	}
	if c.balancer != nil {
		backend.SaveLog(filepath.Join(dir, protocol.LoadBalancer+".log"),
			func(out io.Writer) error { return c.balancer.Logs(ctx, out) })
	}
	hasProxy := c.plan != nil && c.plan.spec.Services
	_ = c.eachNode(func(_ int, node *Node) error {
		var saving sync.WaitGroup
		defer saving.Wait()
		save := func(name string, command ...string) {
			saving.Go(func() {
				backend.SaveLog(filepath.Join(dir, node.NodeName, name+".log"), func(out io.Writer) error {
					_, err := node.Exec(ctx, machines.Streams{Stdout: out, Stderr: out}, command...)
					return err
				})
			})
		}
		for _, unit := range []string{"kubelet", node.Info().RuntimeUnit} {
			save(unit, append(slices.Clip(journal), "--unit="+unit)...)
		}
		if hasProxy && c.shape.Foreign { // there it is a pod
			save(scenario.KubeProxy, "sh", "-c", "tail -n 10000 /var/log/pods/kube-system_kube-proxy-*/*/*.log")
		} else if hasProxy {
			save(scenario.KubeProxy, append(slices.Clip(journal), "--unit="+scenario.KubeProxy)...)
		}
		if !all {
			return nil
		}
		save("journal", journal...)
		backend.SaveLog(filepath.Join(dir, node.NodeName, "console.log"),
			func(out io.Writer) error { return node.Logs(ctx, out) })
		if protocol.IsControlPlane(node.NodeName) {
			save("control-plane", "sh", "-c", "tail -n 300 /var/log/pods/kube-system_*/*/*.log")
		}
		return nil
	})
}
