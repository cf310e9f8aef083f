package kind

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

// SaveLogs writes each node's kubelet and runtime journals, from since on, under dir. With all
// it adds the rest of the journal and the control plane's logs. A log that cannot be had says why.
func (c *Cluster) SaveLogs(ctx context.Context, dir string, since time.Time, all bool) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	journal := []string{"journalctl", "--no-pager", "--merge", "--all", "--output=short-precise", fmt.Sprint("--since=@", max(0, since.Unix()-1))}
	_ = c.eachNode(func(i int, node *Node) error {
		var saving sync.WaitGroup
		defer saving.Wait()
		save := func(name string, command ...string) {
			saving.Go(func() {
				SaveLog(filepath.Join(dir, node.NodeName, name+".log"), func(out io.Writer) error {
					_, err := node.Exec(ctx, engine.Streams{Stdout: out, Stderr: out}, command...)
					return err
				})
			})
		}
		for _, unit := range []string{"kubelet", node.RuntimeUnit()} {
			save(unit, append(journal[:len(journal):len(journal)], "--unit="+unit)...)
		}
		if !all {
			return nil
		}
		save("journal", journal...)
		SaveLog(filepath.Join(dir, node.NodeName, "console.log"), func(out io.Writer) error { return node.Logs(ctx, out) })
		if i == 0 {
			save("control-plane", "sh", "-c", "tail -n 300 /var/log/pods/kube-system_*/*/*.log")
		}
		return nil
	})
}

func (c *Cluster) saveBootLogs(ctx context.Context, dir string) {
	c.SaveLogs(ctx, dir, time.Time{}, true)
	if output, err := os.ReadFile(filepath.Join(c.Site.Dir(), kindLog)); err == nil {
		SaveLog(filepath.Join(dir, kindLog), func(out io.Writer) error {
			_, err := out.Write(output)
			return err
		})
	}
}

// SaveLog writes one log. Logs are a courtesy, so a failure goes into the file and no further.
func SaveLog(path string, write func(io.Writer) error) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.Create(path)
	if err != nil {
		return
	}
	defer file.Close()
	if err := write(file); err != nil {
		fmt.Fprintf(file, "relapse could not read this log: %v\n", err)
	}
}
