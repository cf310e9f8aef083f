//go:build linux

package node

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/store"
)

// A pause container must reap orphans and end on TERM, which a bare sleep does not.
const pauseScript = `trap 'exit 0' TERM INT; while :; do sleep 86400 & wait; done`

// kubeadm gives etcd's pod no extra volumes, so its binary is mounted into a folder that the pod has anyway.
const etcdBinary, etcdInPod = "/usr/local/bin/etcd", "/etc/kubernetes/pki/etcd/etcd"

const etcdLauncher = `#!/bin/sh
while [ -e ` + protocol.EtcdHold + ` ]; do sleep 0.1; done
exec ` + etcdInPod + ` "$@"
`

// layerFile is a file, folder (trailing slash) or link in a layer.
type layerFile struct {
	content []byte
	link    string
}

type layerFiles map[string]layerFile

// BuildImages fills the store, while a node image is built, with what every cluster needs.
// A ready kind image brings its own control plane and takes only the workload images.
func BuildImages(ctx context.Context, withControlPlane bool) error {
	b := imageBuilder{store: protocol.StoreDir}
	shell := b.layer(b.busybox(ctx))
	b.add([]string{"docker.io/library/busybox"}, v1.Config{Cmd: []string{"sh"}}, shell)
	b.add([]string{"registry.k8s.io/pause", "k8s.gcr.io/pause"},
		v1.Config{Entrypoint: []string{"sh", "-c", pauseScript}}, shell)
	b.add([]string{"docker.io/relapse/agent"}, v1.Config{Entrypoint: []string{protocol.AgentPath}},
		shell, b.layer(b.copies(protocol.AgentPath)))
	if withControlPlane {
		libc := b.layer(b.libraries(ctx))
		b.add([]string{
			"registry.k8s.io/etcd", "registry.k8s.io/kube-apiserver",
			"registry.k8s.io/kube-controller-manager", "registry.k8s.io/kube-scheduler",
		}, v1.Config{}, shell, libc, b.layer(launchers()))
	}
	return b.err
}

// launchers start the node's own binaries, so that a release is stored and read once. During a
// managed node's first start, each waits for what it needs.
func launchers() layerFiles {
	// Collecting garbage less often takes a sixth off a start, for some tens of megabytes.
	const script = "#!/bin/sh\nif [ -e %s ]; then %s; export GOGC=400; fi\nexec %s/%s \"$@\"\n"
	client := fmt.Sprintf(`set -- "$@" --tls-cert-file=%[1]s --tls-private-key-file=%[1]s; true <%s`,
		servingCertPath, holdPath)
	files := layerFiles{"usr/local/bin/etcd": {content: []byte(etcdLauncher)}}
	for name, wait := range map[string]string{
		"kube-apiserver":          "until netstat -ltn | grep -q :2379; do usleep 30000; done",
		"kube-controller-manager": client,
		"kube-scheduler":          client,
	} {
		files["usr/local/bin/"+name] = layerFile{
			content: fmt.Appendf(nil, script, holdPath, wait, protocol.ControlPlaneBin, name),
		}
	}
	return files
}

// imageBuilder gathers errors, so that the recipe above reads as a list.
type imageBuilder struct {
	store store.Store
	err   error
}

func (b *imageBuilder) check(err error) { b.err = errors.Join(b.err, err) }

func (b *imageBuilder) add(repositories []string, config v1.Config, layers ...v1.Descriptor) {
	config.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	file := v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config}
	b.check(b.store.AddImage(file, layers, store.AnyTag, repositories...))
}

func (b *imageBuilder) copies(paths ...string) layerFiles {
	files := layerFiles{}
	for _, name := range paths {
		content, err := os.ReadFile(name)
		b.check(err)
		files[name[1:]] = layerFile{content: content}
	}
	return files
}

func (b *imageBuilder) busybox(ctx context.Context) layerFiles {
	const binary = "/relapse/busybox"
	applets, err := exec.CommandContext(ctx, binary, "--list").Output()
	b.check(err)
	files := layerFiles{
		"tmp/": {}, "root/": {}, "home/": {}, "var/www/": {},
		"etc/passwd": {content: []byte("root:x:0:0:root:/root:/bin/sh\n" +
			"nobody:x:65534:65534:nobody:/home:/bin/false\n")},
		"etc/group":         {content: []byte("root:x:0:\nnobody:x:65534:\n")},
		"etc/nsswitch.conf": {content: []byte("hosts: files dns\n")},
		"usr/bin/env":       {link: "/bin/busybox"},
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		files["bin/"+applet] = layerFile{link: "busybox"}
	}
	files["bin/busybox"] = b.copies(binary)[binary[1:]]
	return files
}

// libraries is the C library: etcd and some Kubernetes builds are linked against it.
func (b *imageBuilder) libraries(ctx context.Context) layerFiles {
	listing, err := exec.CommandContext(ctx, "ldd", etcdBinary).Output()
	b.check(err)
	var paths []string
	for word := range strings.FieldsSeq(string(listing)) {
		if path.IsAbs(word) {
			paths = append(paths, word)
		}
		if path.IsAbs(word) && path.Base(word) == "libc.so.6" {
			for _, sibling := range []string{"libpthread.so.0", "libdl.so.2", "libresolv.so.2", "librt.so.1"} {
				paths = append(paths, path.Join(path.Dir(word), sibling))
			}
		}
	}
	return b.copies(paths...)
}

func (b *imageBuilder) layer(files layerFiles) v1.Descriptor {
	for _, name := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(path.Clean(name)); dir != "."; dir = path.Dir(dir) {
			files[dir+"/"] = layerFile{}
		}
	}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		header := tar.Header{Name: name, Mode: 0o755, Size: int64(len(file.content)), Linkname: file.link}
		if file.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if name == "tmp/" {
			header.Mode = 0o1777
		}
		b.check(archive.WriteHeader(&header))
		_, err := archive.Write(file.content)
		b.check(err)
	}
	b.check(archive.Close())
	layer, err := b.store.AddLayer(&buffer)
	b.check(err)
	return layer
}
