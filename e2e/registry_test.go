//go:build e2e

package e2e_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/debian"
	"github.com/relapse-project/relapse/internal/kube"
)

// The registry's one account, and the same as htpasswd writes it.
const (
	registryLogin    = "tester:secret"
	registryHtpasswd = "tester:$2y$05$M/Dqsjozfe7ku8/32wm3DeGgGIj.shaihMVEklEcRTl2ZiYvZVNnq"
)

// registry is Debian's docker-registry on loopback, behind a proxy that can break downloads off.
type registry struct {
	host    string
	builder image.Builder
	// breaks is how many more downloads of a layer are cut short, and layers how many have begun.
	breaks, layers atomic.Int64
}

func startRegistry(t *testing.T) *registry {
	t.Helper()
	c, err := cache.Open(t.Context())
	assert.NilError(t, err)
	e, err := engine.Open(t.Context(), c)
	assert.NilError(t, err)
	if !e.OnThisKernel() || e.Podman || e.Rootless() {
		t.Skip("only a Docker on this host pulls from its loopback without TLS")
	}
	r := &registry{builder: image.Builder{Engine: e, Lease: c.NewLease()}}
	t.Cleanup(r.builder.Lease.Close)

	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "registry"})
	proxy.Transport, proxy.ModifyResponse = serveRegistry(t, c), r.breakOff
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r
}

func registryProgram(t *testing.T, c *cache.Cache) string {
	t.Helper()
	if path, err := exec.LookPath("docker-registry"); err == nil {
		return path
	}
	if debian.Codename() == "" {
		t.Skip("docker-registry is not on PATH")
	}
	root, err := debian.Unpack(t.Context(), c, "registry", debian.Packages{Host: []string{"docker-registry"}})
	assert.NilError(t, err)
	return filepath.Join(root, "usr/bin/docker-registry")
}

// serveRegistry returns the way to a new registry, which listens on a socket of its own.
func serveRegistry(t *testing.T, c *cache.Cache) http.RoundTripper {
	t.Helper()
	dir := t.TempDir()
	config := fmt.Sprintf(`{version: 0.1, storage: {filesystem: {rootdirectory: %[1]s/data}},
  http: {net: unix, addr: %[1]s/sock}, auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}}`, dir)
	assert.NilError(t, os.WriteFile(dir+"/config.yml", []byte(config), 0o600))
	assert.NilError(t, os.WriteFile(dir+"/htpasswd", []byte(registryHtpasswd), 0o600))
	server := command.New(t.Context(), nil, registryProgram(t, c), "serve", dir+"/config.yml")
	assert.NilError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	assert.NilError(t, kube.Poll(ctx, 20*time.Millisecond, func() error {
		_, err := os.Stat(dir + "/sock")
		return err
	}))
	return &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", dir+"/sock")
	}}
}

func (r *registry) breakOff(response *http.Response) error {
	const smallestLayer = 100_000
	request := response.Request
	if request.Method != http.MethodGet || response.ContentLength < smallestLayer {
		return nil
	}
	r.layers.Add(1)
	if r.breaks.Add(-1) >= 0 {
		start := io.MultiReader(io.LimitReader(response.Body, smallestLayer/2), iotest.ErrReader(io.ErrUnexpectedEOF))
		response.Body = struct {
			io.Reader
			io.Closer
		}{start, response.Body}
	}
	return nil
}

// logIn gives the docker command a configuration of the test's own, with this login or with none.
func (r *registry) logIn(t *testing.T, login string) {
	t.Helper()
	dir, config := t.TempDir(), "{}"
	if login != "" {
		config = fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.host, base64.StdEncoding.EncodeToString([]byte(login)))
	}
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
	t.Setenv("DOCKER_CONFIG", dir)
}

// publish leaves an image in the registry and not in the engine. It has busybox, and its own name in /name.
func (r *registry) publish(t *testing.T, repository string) (name string) {
	t.Helper()
	name, e, dir := r.host+"/"+repository, r.builder.Engine, t.TempDir()
	base, err := r.builder.Base(t.Context())
	assert.NilError(t, err)
	dockerfile := strings.Join([]string{
		"FROM " + base.Reference + " AS base",
		"RUN mkdir /image && cp /relapse/busybox /image/ && echo " + name + " >/image/name",
		"FROM scratch", "COPY --from=base /image /",
	}, "\n")
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o600))
	assert.NilError(t, e.Build(t.Context(), dir, name, nil))
	t.Cleanup(func() { assert.Check(t, e.RemoveImage(context.WithoutCancel(t.Context()), name)) })

	r.logIn(t, registryLogin)
	env, err := e.ClientEnv()
	assert.NilError(t, err)
	_, err = command.Output(command.New(t.Context(), env, "sh", "-c", `docker push "$0"`, name))
	assert.NilError(t, err)
	assert.NilError(t, e.RemoveImage(t.Context(), name))
	return name
}
