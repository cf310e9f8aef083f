package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
)

// sized is a scenario of some size: the keys of its file, and the manifests that it applies.
type sized struct{ name, keys, manifests string }

func withObjects(count int) sized {
	var manifests strings.Builder
	for i := range count {
		fmt.Fprintf(&manifests,
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: item-%d}, data: {key: value}}\n", i)
	}
	return sized{fmt.Sprint(count, " objects"), fmt.Sprintf("fixed: [{object: {ref: configmap/item-*}, count: %d}]",
		count), manifests.String()}
}

func withNodes(count int) sized {
	const keys = "cluster: {nodes: [{role: control-plane}%s]}\n" +
		"fixed: [{pod: {selector: app=each, ready: true}, count: %d}]"
	return sized{fmt.Sprint(count, " nodes"), fmt.Sprintf(keys, strings.Repeat(", {role: worker}", count-1), count), `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: each}
spec:
  selector: {matchLabels: {app: each}}
  template:
    metadata: {labels: {app: each}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: each, image: busybox, command: [sleep, "3600"]}]
`}
}

func withLog(mebibytes int) sized {
	return sized{fmt.Sprint(mebibytes,
		" MiB of log"), "timeout: 10m\nfixed: [{log: {pod: talker, message: the last line}}]", fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: talker}
spec:
  containers:
    - name: talker
      image: busybox
      command: [sh, -c, "yes %s | head -c %d; echo the last line; sleep 3600"]
`, strings.Repeat("x", 127), mebibytes<<20)}
}

// scale times pairs of scenarios that differ only in size.
func (b *bench) scale(ctx context.Context) error {
	var works []*work
	for _, s := range []sized{
		withObjects(100), withObjects(1000), withNodes(3), withNodes(8), withLog(10), withLog(100),
	} {
		dir := b.newFolder()
		file := "apiVersion: relapse/v1\nkind: Scenario\nname: sized\nsteps: [{apply: all.yaml}]\n" + s.keys + "\n"
		err := errors.Join(cache.WriteFile(filepath.Join(dir, "scenario.yaml"), []byte(file)),
			os.WriteFile(filepath.Join(dir, "all.yaml"), []byte(s.manifests), 0o600))
		if err != nil {
			return err
		}
		works = append(works, &work{name: s.name, measure: func() (sample, error) {
			// The first run makes the snapshot, if there is none.
			if took, err := b.timeRun(ctx, backend.Snapshot, dir, "-k", b.releases[0]); !errors.Is(err,
				errOtherOrigin) {
				return took, err
			}
			return b.timeRun(ctx, backend.Snapshot, dir, "-k", b.releases[0])
		}})
	}
	if err := takeTurns(1, works...); err != nil {
		return err
	}
	printTable("size", nil, works...)
	return nil
}
