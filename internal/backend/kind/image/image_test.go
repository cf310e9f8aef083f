package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse"
	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/release"
)

// newBuilder has a cache and no engine. Downloads are off.
func newBuilder(t *testing.T) Builder {
	t.Helper()
	t.Setenv("RELAPSE_NO_PULL", "1")
	t.Setenv("RELAPSE_GITHUB_URL", "")
	t.Setenv("RELAPSE_BASE_IMAGE", "")
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	lease := c.NewLease()
	t.Cleanup(lease.Close)
	return Builder{Engine: &engine.Engine{Cache: c}, Lease: lease}
}

// build is a folder of binaries, each of which holds its name and the mark. The kubelet tells its version.
func build(t *testing.T, version, mark string) release.Release {
	t.Helper()
	dir := t.TempDir()
	for _, name := range release.Binaries {
		script := fmt.Sprintf("#!/bin/sh\necho Kubernetes v%s # %s %s\n", version, name, mark)
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	}
	rel, err := release.FromFolder(t.Context(), dir, "amd64")
	assert.NilError(t, err)
	return rel
}

// staged returns what a recipe lays over its parent.
func staged(t *testing.T, r *recipe) map[string]string {
	t.Helper()
	dir := t.TempDir()
	assert.NilError(t, r.stage(t.Context(), dir, t.TempDir()))
	files, root := map[string]string{}, os.DirFS(filepath.Join(dir, "files"))
	assert.NilError(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files["/"+path] = string(content)
		return err
	}))
	return files
}

// A tag that two different nodes shared would give one the verdict of the other.
func TestNodesThatDifferHaveDifferentTags(t *testing.T) {
	b, rel := newBuilder(t), build(t, "1.34.3", "")
	tag := func(node Node) string { return b.fitted(b.node(node.Release), node).reference() }
	assert.Equal(t, tag(Node{Release: rel}), tag(Node{Release: build(t, "1.34.3", "")}))
	seen := map[string]string{}
	add := func(what string, node Node) {
		assert.Check(t, cmp.Equal(seen[tag(node)], ""), what)
		seen[tag(node)] = what
	}
	for what, node := range map[string]Node{
		"plain":                  {Release: rel},
		"another patch":          {Release: build(t, "1.34.2", "")},
		"a rebuild":              {Release: build(t, "1.34.3", "fix")},
		"an older kubelet":       {Release: rel, Kubelet: new(build(t, "1.33.0", ""))},
		"a rebuild of that":      {Release: rel, Kubelet: new(build(t, "1.33.0", "fix"))},
		"cri-o":                  {Release: rel, CRIO: true},
		"cri-o and runc":         {Release: rel, CRIO: true, RecentRunc: true},
		"containerd 2":           {Release: rel, Containerd2: true},
		"runc":                   {Release: rel, RecentRunc: true},
		"etcd 3.6":               {Release: rel, Etcd: "3.6.12"},
		"another patch, on etcd": {Release: build(t, "1.34.2", ""), Etcd: "3.6.12"},
		"etcd 3.7":               {Release: rel, Etcd: "3.7.1"},
	} {
		add(what, node)
	}
	t.Setenv("RELAPSE_GITHUB_URL", "http://127.0.0.1:1")
	add("a download of containerd 2", Node{Release: rel, Containerd2: true})
	add("a download of runc", Node{Release: rel, RecentRunc: true})
	t.Setenv("RELAPSE_BASE_IMAGE", "mirror/debian:12")
	add("another base", Node{Release: rel})
}

func TestEveryRecipeIsGivenTheArgumentsOfItsDockerfile(t *testing.T) {
	b, rel := newBuilder(t), build(t, "1.34.3", "")
	var check func(r *recipe)
	check = func(r *recipe) {
		if r.produce != nil {
			return
		}
		dockerfile, err := relapse.Files.ReadFile("images/" + r.name + "/Dockerfile")
		assert.NilError(t, err)
		for _, arg := range regexp.MustCompile(`(?m)^ARG (\w+)$`).FindAllStringSubmatch(string(dockerfile), -1) {
			assert.Check(t, r.args[arg[1]] != "" || r.parents[arg[1]] != nil, "%s lacks %s", r.name, arg[1])
		}
		for _, parent := range r.parents {
			check(parent)
		}
	}
	check(b.fitted(b.node(rel), Node{CRIO: true, RecentRunc: true, Etcd: "3.6.12", Kubelet: &rel}))
}

func TestAnOlderKubeletReplacesNothingElse(t *testing.T) {
	b, rel, old := newBuilder(t), build(t, "1.34.3", ""), build(t, "1.33.0", "")
	whole := staged(t, b.node(rel).parents["RELEASE"])
	assert.Check(t, cmp.Equal(whole["/kind/version"], "v1.34.3"))
	assert.Check(t, cmp.Contains(whole["/opt/kubernetes/bin/kube-apiserver"], "v1.34.3 # kube-apiserver"))
	assert.Check(t, cmp.Len(whole, len(release.Binaries)+1))

	layer := staged(t, b.fitted(b.node(rel), Node{Kubelet: &old}))
	assert.Check(t, cmp.Contains(layer["/usr/bin/kubelet"], "v1.33.0 # kubelet"))
	assert.Check(t, cmp.Len(layer, 1))
}

func packed(t *testing.T, names ...string) []byte {
	t.Helper()
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	assert.NilError(t, archive.AddFS(files))
	assert.NilError(t, archive.Close())
	assert.NilError(t, compressed.Close())
	return out.Bytes()
}

// publish answers each request for a tool with content, or with its checksum.
func publish(t *testing.T, content []byte) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if regexp.MustCompile(`(?i)sha256sums?$`).MatchString(r.URL.Path) {
			fmt.Fprintf(w, "%x\n", sha256.Sum256(content))
		} else {
			_, _ = w.Write(content)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("RELAPSE_GITHUB_URL", server.URL)
}

func TestADownloadReplacesTheProgramsThatANodeRuns(t *testing.T) {
	b := newBuilder(t)
	layer := func(node Node) *recipe { return b.fitted(b.base(), node) }

	publish(t, packed(t, "bin/containerd", "bin/containerd-shim-runc-v2", "bin/containerd-stress", "bin/ctr"))
	assert.DeepEqual(t, staged(t, layer(Node{Containerd2: true})), map[string]string{
		"/usr/bin/containerd": "bin/containerd", "/usr/bin/ctr": "bin/ctr",
		"/usr/bin/containerd-shim-runc-v2": "bin/containerd-shim-runc-v2",
	})
	publish(t, []byte("runc"))
	assert.DeepEqual(t, staged(t, layer(Node{RecentRunc: true})), map[string]string{"/usr/sbin/runc": "runc"})

	publish(t, packed(t, "v3/Documentation/etcd/README.md", "v3/etcd", "v3/etcdctl"))
	assert.DeepEqual(t, staged(t, layer(Node{Etcd: "3.6.12"})), map[string]string{"/usr/local/bin/etcd": "v3/etcd"})

	publish(t, packed(t, "v3/etcdctl"))
	assert.ErrorContains(t, layer(Node{Etcd: "3.7.1"}).stage(t.Context(), t.TempDir(), ""), "looking for etcd")
}
