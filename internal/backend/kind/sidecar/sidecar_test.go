package sidecar

import (
	"encoding/json"
	"io"
	"net/netip"
	"path"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/scenario"
)

func requestOf(t *testing.T, spec scenario.Sidecar) (testcontainers.ContainerRequest, container.HostConfig) {
	t.Helper()
	site := &engine.Site{Name: "site", Engine: &engine.Engine{}}
	plan := Plan{image: "sha256:build", agent: "agent", entrypoint: []string{"entrypoint", "argument"}}
	cluster := Cluster{Site: site, Token: []byte("token"), CA: []byte("authority")}
	request, err := plan.request(cluster, &Sidecar{Container: site.Container(spec.Name), Spec: spec})
	assert.NilError(t, err)
	var host container.HostConfig
	request.HostConfigModifier(&host)
	return request, host
}

func TestEveryKindIsSealedAndKeepsItsLog(t *testing.T) {
	for _, spec := range []scenario.Sidecar{{Image: "app"}, {Host: "el7"}, {NFS: &scenario.NFS{}}} {
		request, host := requestOf(t, spec)
		assert.Check(t, cmp.DeepEqual(request.Entrypoint, []string{protocol.AgentPath, "seal"}))
		assert.Check(t, cmp.DeepEqual(request.Networks, []string{"site"}))
		assert.Check(t, cmp.Equal(request.Image, "sha256:build"), "a tag may have moved since the plan's key was made")
		assert.Check(t, cmp.Equal(host.LogConfig.Type, "json-file"))
		assert.Check(t, len(host.DNS) == 1 && host.DNS[0].IsLoopback())
		assert.Check(t, cmp.Len(host.PortBindings, len(request.ExposedPorts)))
		for _, bindings := range host.PortBindings {
			assert.Check(t, cmp.Equal(bindings[0].HostIP, netip.MustParseAddr("127.0.0.1")))
		}
	}
}

func TestACommandReplacesTheImagesOwn(t *testing.T) {
	request, _ := requestOf(t, scenario.Sidecar{Image: "app", Env: map[string]string{"MODE": "slow"}})
	assert.Check(t, cmp.DeepEqual(request.Cmd, []string{"entrypoint", "argument"}))
	assert.Check(t, cmp.Equal(request.Env["MODE"], "slow"))
	request, _ = requestOf(t, scenario.Sidecar{Image: "app", Command: []string{"other"}})
	assert.Check(t, cmp.DeepEqual(request.Cmd, []string{"other"}))
}

// An export that lost its clients would let a mount succeed that the scenario means to be refused.
func TestTheNFSServerIsGivenEachExportWhole(t *testing.T) {
	clients, files := []string{"192.0.2.0/24"}, map[string]string{"a": "text"}
	exports := []scenario.Export{{Path: "/exports/closed", Clients: clients, Files: files}, {Path: "/exports/open"}}
	request, _ := requestOf(t, scenario.Sidecar{NFS: &scenario.NFS{Exports: exports}})
	var got []protocol.Export
	assert.NilError(t, json.Unmarshal([]byte(request.Cmd[len(request.Cmd)-1]), &got))
	assert.DeepEqual(t, got, []protocol.Export{
		{Path: "/exports/closed", Clients: clients, Files: files}, {Path: "/exports/open"},
	})
}

func TestCredentialsGoOnlyWithAPIAccess(t *testing.T) {
	for access, want := range map[bool]map[string]string{false: {}, true: {"token": "token", "ca.crt": "authority"}} {
		request, _ := requestOf(t, scenario.Sidecar{Image: "app", APIAccess: access})
		got := map[string]string{}
		for _, file := range request.Files {
			if file.Reader != nil {
				content, err := io.ReadAll(file.Reader)
				assert.NilError(t, err)
				got[path.Base(file.ContainerFilePath)] = string(content)
			}
		}
		assert.Check(t, cmp.DeepEqual(got, want))
	}
}
