package step

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// kubectlScript unpacks its input into the folder $1, and runs kubectl in $2 of that with the other arguments.
const kubectlScript = `mkdir -p "$1/files/$2"; tar -xmC "$1"; cd "$1/files/$2"
export KUBECONFIG="$1/context:` + protocol.AdminKubeconfig + `"; shift 2; exec kubectl "$@"`

// The run's namespace comes from a context, so that a command can still name another.
const kubectlContext = `{apiVersion: v1, kind: Config, current-context: run,
  contexts: [{name: run, context: {cluster: relapse, user: kubernetes-admin, namespace: %q}}]}`

func kubectl(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	files, err := step.Files()
	if err != nil {
		return Result{}, err
	}
	output := newCapture(env, step)
	streams := output.streams()
	if streams.Stdin, err = archive(env.Namespace, files); err != nil {
		return Result{}, fmt.Errorf("packing the files: %w", err)
	}
	env.Unlisted.Store(true)
	command := append([]string{"sh", "-ec", kubectlScript, "sh", "/var/tmp/" + env.Namespace, step.WorkDir},
		step.Kubectl...)
	code, err := env.Faults.LiveControlPlane().Exec(ctx, streams, command...)
	if err != nil {
		return Result{}, err
	}
	result, err := output.result(code)
	if err != nil {
		return result, err
	}
	if deletedNothing(step, result) {
		return Result{}, errors.New("its selector picks nothing; correct it, or add --ignore-not-found")
	}
	for line := range strings.Lines(output.stderr.kept.String()) {
		if warning, found := strings.CutPrefix(line, "Warning: "); found {
			kube.Warn(ctx, strings.TrimSpace(warning))
		}
	}
	if code == 0 && slices.Contains([]string{"apply", "create"}, step.Kubectl.Verb()) &&
		!step.Kubectl.Has("--dry-run") {
		err = waitForDefinitions(ctx, env, step.Manifests)
	}
	return result, err
}

// deletedNothing is for a selector that has missed, for which kubectl exits with 0.
func deletedNothing(step scenario.Step, result Result) bool {
	k := step.Kubectl
	return k.Verb() == "delete" && result.ExitCode == 0 && strings.HasPrefix(result.Output, "No resources found") &&
		!step.AllowFailure && !k.Has("--ignore-not-found", "--all")
}

func archive(namespace string, files map[string][]byte) (*bytes.Buffer, error) {
	all := map[string][]byte{"context": fmt.Appendf(nil, kubectlContext, namespace)}
	for name, content := range files {
		all["files/"+name] = content
	}
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(all[name]))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(all[name]); err != nil {
			return nil, err
		}
	}
	return &packed, writer.Close()
}

// waitForDefinitions is waitForDefinition for those among manifests that another program has applied.
func waitForDefinitions(ctx context.Context, env *Env, manifests []scenario.Manifest) error {
	late := slices.ContainsFunc(manifests, func(m scenario.Manifest) bool { return !m.Ref().BuiltIn() })
	for _, m := range manifests {
		if m.Kind != "CustomResourceDefinition" {
			continue
		}
		definition, err := objectOf(m)
		if err != nil {
			return err
		}
		if err := waitForDefinition(ctx, env, definition, late); err != nil {
			return err
		}
	}
	return nil
}
