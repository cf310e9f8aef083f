package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/scenario"
)

// changeKubelet has the kubelet down only while it restarts: one that its new settings kill must be declared in `breaks`.
//
//nolint:unparam // it is a row of planners
func changeKubelet(_ context.Context, in *Injector, r request) (*effect, error) {
	kubelet := in.component(r.node, "kubelet")
	config, flags := r.file("/var/lib/kubelet/config.yaml"), r.file("/etc/default/kubelet")
	reload := func(ctx context.Context) error {
		stopped := func(e *effect) bool { return e.machine == r.node && e.holds == kubelet.name }
		if slices.ContainsFunc(in.activeNow(), stopped) {
			return nil // it reads the files when that fault ends
		}
		return kubelet.restart(ctx)
	}
	return &effect{
		machine: r.node, reload: reload, settle: in.waitHealthy(kubelet), restarts: kubelet.outage(),
		apply: inOrder(
			config.edit(func(text string) (string, error) { return mergeConfig(text, r.Kubelet.Config) }),
			flags.edit(func(text string) (string, error) { return addFlags(text, r.Kubelet.Flags), nil }),
		),
		undo:    inOrder(config.run(restoreScript), flags.run(restoreScript)),
		overlap: overlap{paths: []string{config.path, flags.path}},
	}, nil
}

func mergeConfig(text string, change scenario.Document) (string, error) {
	patch, err := change.JSON()
	if err != nil || patch == nil {
		return text, err
	}
	config, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return "", fmt.Errorf("reading the kubelet's configuration: %w", err)
	}
	if config, err = jsonpatch.MergePatch(config, patch); err != nil {
		return "", fmt.Errorf("changing the kubelet's configuration: %w", err)
	}
	config, err = yaml.JSONToYAML(config)
	return string(config), err
}

func addFlags(text string, flags []string) string {
	const variable = "KUBELET_EXTRA_ARGS="
	var earlier string
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), variable); ok {
			earlier = strings.Trim(value, `"`)
		}
	}
	return fmt.Sprintf("%s\n%s%s %s\n", text, variable, earlier, strings.Join(flags, " "))
}
