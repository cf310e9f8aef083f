package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	cluster "github.com/relapse-project/relapse/internal/backend/kind"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/scenario"
)

// keptFile is a path on a node that can be put back as it was, or removed if it was not there.
type keptFile struct {
	node       *cluster.Node
	path, copy string
}

func (in *Injector) keep(node *cluster.Node, path string) keptFile {
	return keptFile{node: node, path: path, copy: fmt.Sprint("/relapse/undo-", in.serial, "-", cache.Key(path))}
}

// shell runs a script with the path as $1 and its copy as $2.
func (f keptFile) shell(ctx context.Context, script string) (string, error) {
	return f.node.Run(ctx, "sh", "-ec", script, "sh", f.path, f.copy)
}

func (f keptFile) read(ctx context.Context) (string, error) {
	return f.shell(ctx, `if [ -e "$1" ]; then cat "$1"; fi`)
}

func (f keptFile) write(ctx context.Context, content string) error {
	if _, err := f.shell(ctx, `if [ -e "$1" ]; then cp -pL "$1" "$2"; fi`); err != nil {
		return err
	}
	if err := f.node.WriteFile(ctx, f.path, content); err != nil {
		return err
	}
	written, err := f.read(ctx)
	if err == nil && written != content {
		err = fmt.Errorf("%s does not hold what was written", f.path)
	}
	return err
}

// unwrite writes in place, as write did, since the file may be a mount point.
func (f keptFile) unwrite(ctx context.Context) error {
	_, err := f.shell(ctx, `if [ -e "$2" ]; then cat "$2" >"$1"; rm "$2"; else rm -f "$1"; fi`)
	return err
}

func writeEffect(f keptFile, content string) *effect {
	return &effect{apply: func(ctx context.Context) error { return f.write(ctx, content) }, undo: f.unwrite}
}

func removeEffect(f keptFile) *effect {
	run := func(script string) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := f.shell(ctx, script)
			return err
		}
	}
	return &effect{apply: run(`mv -T "$1" "$2"`), undo: run(`if [ -d "$(dirname "$1")" ] && [ ! -e "$1" ]; then mv -T "$2" "$1"; fi`)}
}

func (in *Injector) kubeletEffect(node *cluster.Node, change scenario.KubeletChange) *effect {
	kubelet := in.component(node, "kubelet")
	config, flags := in.keep(node, "/var/lib/kubelet/config.yaml"), in.keep(node, "/etc/default/kubelet")
	e := &effect{settle: in.awaitWell(kubelet)}
	// The kubelet is down only while it restarts: one that its new settings kill must be declared in `breaks`.
	restart := func(ctx context.Context) error {
		in.update(func() { e.down = []Outage{{Node: node.NodeName, Part: "kubelet"}} })
		return kubelet.restart(ctx)
	}
	e.apply = func(ctx context.Context) error {
		defer in.update(func() { e.down = nil })
		if err := errors.Join(mergeConfig(ctx, config, change.Config), addFlags(ctx, flags, change.Flags)); err != nil {
			return err
		}
		if err := restart(ctx); err != nil {
			return err
		}
		return e.settle(ctx)
	}
	e.undo = func(ctx context.Context) error {
		if err := errors.Join(config.unwrite(ctx), flags.unwrite(ctx)); err != nil {
			return err
		}
		return restart(ctx)
	}
	return e
}

func mergeConfig(ctx context.Context, file keptFile, change scenario.Document) error {
	text, err := file.read(ctx)
	if err != nil {
		return err
	}
	config, err := yaml.YAMLToJSON([]byte(text))
	patch, patchErr := change.JSON()
	if err = errors.Join(err, patchErr); err == nil && patch != nil {
		config, err = jsonpatch.MergePatch(config, patch)
	}
	if err == nil {
		config, err = yaml.JSONToYAML(config)
	}
	if err != nil {
		return fmt.Errorf("changing the kubelet's configuration: %w", err)
	}
	return file.write(ctx, string(config))
}

func addFlags(ctx context.Context, file keptFile, flags []string) error {
	const variable = "KUBELET_EXTRA_ARGS="
	text, err := file.read(ctx)
	if err != nil {
		return err
	}
	var earlier string
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), variable); ok {
			earlier = strings.Trim(value, `"`)
		}
	}
	return file.write(ctx, fmt.Sprintf("%s\n%s%s %s\n", text, variable, earlier, strings.Join(flags, " ")))
}

// fillScript moves what the folder $1 holds onto a tmpfs of $2 bytes, and fills the rest.
const fillScript = `mkdir -p "$1"; stage=$(mktemp -d /run/relapse-fill.XXXXXX)
mount -t tmpfs -o "size=$2" relapse-fill "$stage"; cp -a "$1/." "$stage"
mount --bind "$stage" "$1"; umount "$stage"; rmdir "$stage"
[ "$(stat -f -c %T "$1")" = tmpfs ]; head -c "$2" /dev/zero >"$1/.relapse-fill" 2>/dev/null || true
stat -f -c %a "$1"`

func fillEffect(node *cluster.Node, fill scenario.Fill) *effect {
	return &effect{
		apply: func(ctx context.Context) error {
			free, err := node.Run(ctx, "sh", "-ec", fillScript, "sh", fill.Path, fmt.Sprint(fill.Bytes()))
			if free = strings.TrimSpace(free); err == nil && free != "0" {
				err = fmt.Errorf("%s still has %s free blocks", fill.Path, free)
			}
			return err
		},
		undo: func(ctx context.Context) error {
			// A pod that has the folder mounted keeps the tmpfs, so that gets its room back too.
			_, err := node.Run(ctx, "sh", "-ec", `rm -f "$1/.relapse-fill"; umount --lazy "$1"`, "sh", fill.Path)
			return err
		},
	}
}
