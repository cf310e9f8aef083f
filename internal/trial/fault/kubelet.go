package fault

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
)

// changeKubelet has the kubelet down only while it restarts: one that its new settings kill must be declared in
// `breaks`.
//
//nolint:unparam // it is a row of planners
func changeKubelet(_ context.Context, in *Injector, r request) (*effect, error) {
	kubelet := in.component(r.node, "kubelet")
	config, flags := r.file("/var/lib/kubelet/config.yaml"), r.file("/etc/default/kubelet")
	stops := func(e *effect) bool { return e.machine == r.node && e.holds == kubelet.name }
	stopped := func() bool { return slices.ContainsFunc(in.activeNow(), stops) }
	reload := func(ctx context.Context) error {
		if stopped() {
			return nil // it reads the files when that fault ends
		}
		return kubelet.restart(ctx)
	}
	var seen sighting
	look := func(ctx context.Context) (sighting, error) {
		if seen.met > 0 {
			return seen, nil
		} else if stopped() {
			return sighting{text: "met no kubelet", advice: "another fault keeps it stopped"}, nil
		}
		// A kubelet that answers has read its settings.
		status, err := kubelet.status(ctx)
		if err != nil || status.Problem != "" && !in.held().Cover(r.node.Info().Name, kubelet.name) {
			return sighting{text: "met no kubelet", advice: "it has not come up"}, err
		}
		complaints, err := machines.Output(ctx, r.node, "sh", "-c", unknownFieldsScript)
		if err != nil {
			return seen, err
		}
		seen = sighting{met: 1, text: "restarted the kubelet with its settings"}
		if patch, _ := r.Kubelet.Config.JSON(); patch != nil { // apply has read it
			seen.lapsed = ignoredField(complaints, string(patch))
		}
		return seen, nil
	}
	return in.aimedAtPods(r.node, &effect{
		machine: r.node, witness: look, reload: reload, settle: in.waitHealthy(kubelet), restarts: kubelet.outage(),
		apply: inOrder(
			config.edit(func(text string) (string, error) { return mergeConfig(text, r.Kubelet.Config) }),
			flags.edit(func(text string) (string, error) { return addFlags(text, r.Kubelet.Flags), nil }),
		),
		undo:    inOrder(config.run(restoreScript), flags.run(restoreScript)),
		overlap: overlap{paths: []string{config.path, flags.path}},
	}), nil
}

const unknownFieldsScript = `journalctl -q -o cat -u kubelet | grep 'unknown field' || true`

var unknownField = regexp.MustCompile(`unknown field:? \\*"?(?:[\w\[\]]+\.)*(\w+)`)

// ignoredField names a key of the patch that the kubelet has complained of. It then runs without that setting.
func ignoredField(complaints, patch string) string {
	for _, match := range unknownField.FindAllStringSubmatch(complaints, -1) {
		if strings.Contains(patch, `"`+match[1]+`":`) {
			return fmt.Sprintf("this kubelet has no setting %s, and ignored it", match[1])
		}
	}
	return ""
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
