package fake

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/backend"
)

// Nothing can listen on port 0, so a connection ends as soon as it has been counted.
const admin = `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
clusters: [{name: a, cluster: {server: "https://127.0.0.1:0"}}], users: [{name: a, user: {}}]}`

// kubectl connects to the server of its kubeconfig, unless its first argument is `version`.
const kubectl = `#!/usr/bin/env bash
[ "$1" = version ] || cat </dev/tcp/127.0.0.1/"$(sed -n 's/.*server: .*://p' "$KUBECONFIG")"
`

// Equip implements backend.Workbench. A test that runs a command cannot be inside testing/synctest.
func (c *Cluster) Equip(ctx context.Context, dir string) (backend.Tools, error) {
	tools := backend.Tools{
		Bin: filepath.Join(dir, "bin"), Kubectl: filepath.Join(dir, "kubectl"), Admin: filepath.Join(dir, "admin"),
		Kubeconfig: filepath.Join(dir, "kubeconfig"), Context: c.name, Refused: func() string { return "" },
	}
	return tools, errors.Join(c.call(ctx, "Equip"), os.Mkdir(tools.Bin, 0o700),
		os.WriteFile(tools.Admin, []byte(admin), 0o600), os.WriteFile(tools.Kubectl, []byte(kubectl), 0o700))
}
