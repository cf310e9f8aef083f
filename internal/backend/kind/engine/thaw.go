package engine

import (
	"io/fs"
	"os"
	"path/filepath"
)

// thaw lets the frozen processes of one of our containers die. On cgroup v1, a node that is killed just while runc
// has a pod's cgroup frozen can otherwise never be removed. It does nothing where the host's cgroups are out of reach.
func thaw(id string) {
	for _, parent := range []string{
		"docker/" + id, "system.slice/docker-" + id + ".scope", "machine.slice/libpod-" + id + ".scope",
	} {
		_ = filepath.WalkDir("/sys/fs/cgroup/freezer/"+parent, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "freezer.state" {
				_ = os.WriteFile(path, []byte("THAWED"), 0)
			}
			return nil
		})
	}
}
