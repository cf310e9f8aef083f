//go:build linux

package node

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// What kubeadm wrote, and etcd's data. Containers and their images are made anew.
var statePaths = []string{
	"/etc/kubernetes", "/var/lib/etcd", "/kind/kubeadm.conf", "/var/lib/kubelet/pki", "/var/lib/kubelet/config.yaml",
	"/var/lib/kubelet/instance-config.yaml", "/var/lib/kubelet/kubeadm-flags.env", protocol.SpecPath,
}

// restoredPath marks a node that started from a snapshot.
const restoredPath = "/run/relapse/restored"

// sizeRecord keeps the length of a file whose trailing zeros were left out: etcd preallocates 64 MB.
const sizeRecord = "RELAPSE.size"

// Save writes the node's initialised state. etcd is suspended meanwhile, so that its files agree.
func Save(out io.Writer) (err error) {
	if pid := findProcess("etcd"); pid != 0 {
		if err := suspend(pid); err != nil {
			return fmt.Errorf("suspending etcd: %w", err)
		}
		defer func() { err = errors.Join(err, unix.Kill(pid, unix.SIGCONT)) }()
	}
	archive := tar.NewWriter(out)
	for _, root := range statePaths {
		if !exists(root) {
			continue
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == etcdInPod || strings.HasSuffix(path, ".tmp") {
				return err
			}
			return saveFile(archive, path, entry)
		})
		if err != nil {
			return fmt.Errorf("saving %s: %w", root, err)
		}
	}
	return archive.Close()
}

// SuspendEtcd stops this node's member until Save is done. Members that were saved while others ran would disagree.
func SuspendEtcd() error {
	pid := findProcess("etcd")
	if pid == 0 {
		return errors.New("etcd is not running")
	}
	return suspend(pid)
}

// suspend returns once every thread has stopped, and so finished the write that it was in.
func suspend(pid int) error {
	if err := unix.Kill(pid, unix.SIGSTOP); err != nil {
		return err
	}
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		tid, _ := strconv.Atoi(filepath.Base(thread)) // the kernel names them by number
		for exists(thread) && !isSuspended(tid) {
			time.Sleep(time.Millisecond)
		}
	}
	return err
}

func saveFile(archive *tar.Writer, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	link, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(info, link)
	if err != nil {
		return err
	}
	header.Name = path
	var content []byte
	if info.Mode().IsRegular() {
		if content, err = os.ReadFile(path); err != nil {
			return err
		}
		header.PAXRecords = map[string]string{sizeRecord: fmt.Sprint(len(content))}
		content = bytes.TrimRight(content, "\x00")
		header.Size = int64(len(content))
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}

// restore unpacks a delivered state, and moves it to this node's address.
func restore(spec protocol.NodeSpec) error {
	state, err := os.Open(protocol.StatePath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer state.Close()
	var saved protocol.NodeSpec
	for archive := tar.NewReader(state); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return errors.Join(readdress(saved, spec), os.Remove(protocol.StatePath), writeFile(restoredPath, ""))
		case err != nil:
		case header.Name == protocol.SpecPath:
			err = json.NewDecoder(archive).Decode(&saved)
		default:
			err = restoreFile(header, archive)
		}
		if err != nil {
			return fmt.Errorf("restoring the snapshot: %w", err)
		}
	}
}

func restoreFile(header *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(header.Name), 0o755); err != nil {
		return err
	}
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(header.Name, mode)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, header.Name)
	}
	var size int64
	if _, err := fmt.Sscan(header.PAXRecords[sizeRecord], &size); err != nil {
		return err
	}
	file, err := os.OpenFile(header.Name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Truncate(size), file.Close())
}

// readdress rewrites the saved address. Clients are pointed at the node's name, which
// its certificate carries, so no certificate has to be issued again.
func readdress(saved, now protocol.NodeSpec) (err error) {
	i := slices.IndexFunc(saved.Nodes, func(peer protocol.Peer) bool { return peer.Name == saved.Name })
	if i < 0 {
		return errors.New("the snapshot does not say which node it is of")
	}
	for _, address := range saved.Nodes[i].AllAddresses() {
		old := regexp.MustCompile(`\b` + regexp.QuoteMeta(address.String()) + `\b`)
		inURL := regexp.MustCompile(`\[` + old.String() + `\]|` + old.String())
		current := now.Nodes[i].AddressIn(protocol.StackOf(address)).String()
		err = errors.Join(err,
			replaceIn("/etc/kubernetes/*.conf", inURL, saved.Name),
			replaceIn("/etc/kubernetes/manifests/*", old, current),
			replaceIn("/var/lib/kubelet/kubeadm-flags.env", old, current),
			replaceIn("/kind/kubeadm.conf", old, current),
		)
	}
	return err
}

func replaceIn(pattern string, old *regexp.Regexp, replacement string) error {
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		err = errors.Join(err,
			os.WriteFile(path, []byte(old.ReplaceAllString(readText(path), replacement)+"\n"), 0o600))
	}
	return err
}
