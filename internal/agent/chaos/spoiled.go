//go:build linux

package chaos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// access is what an operation does to a filesystem. Each is hit by the errors of those before it too.
type access int

const (
	reading access = iota
	// changing needs no room, and writing does.
	changing
	writing
)

// failures has each error, with the least access that it hits.
var failures = map[string]struct {
	errno syscall.Errno
	from  access
}{
	"EIO": {syscall.EIO, reading}, "EACCES": {syscall.EACCES, reading}, "EROFS": {syscall.EROFS, changing},
	"ENOSPC": {syscall.ENOSPC, writing}, "EDQUOT": {syscall.EDQUOT, writing},
}

// spoiledFiles spoils what reads or changes a filesystem. Names can still be looked up, so that a pod can start.
type spoiledFiles struct {
	fuse.RawFileSystem
	spec   protocol.IO
	active atomic.Bool
	met    meetings
}

func (s *spoiledFiles) hits(a access) bool {
	return s.spec.Latency > 0 || a >= failures[s.spec.Error].from
}

func (s *spoiledFiles) spoil(a access, pid uint32) fuse.Status {
	if !s.active.Load() || !s.hits(a) {
		return fuse.OK
	}
	s.met.add(podOf(int(pid)))
	time.Sleep(s.spec.Latency)
	if failure := failures[s.spec.Error]; a >= failure.from {
		return fuse.Status(failure.errno)
	}
	return fuse.OK
}

// volumeMakers are the programs that prepare and measure a pod's volumes.
var volumeMakers = []string{"kubelet", "containerd", "crio", "runc"}

// spoilName is for an operation on names or attributes. It lets the node itself through, so that a pod can start.
func (s *spoiledFiles) spoilName(a access, pid uint32) fuse.Status {
	program, _, _ := strings.Cut(readText("/proc/%d/comm", pid), ":") // as in runc:[2:INIT]
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))          // the agent is the provisioner
	if slices.Contains(volumeMakers, program) || path == protocol.AgentPath {
		return fuse.OK
	}
	return s.spoil(a, pid)
}

// inheritGroup gives what is made in a setgid folder that folder's group, as a pod's fsGroup needs. The library would
// give it the caller's.
func (s *spoiledFiles) inheritGroup(cancel <-chan struct{}, in *fuse.InHeader) {
	var folder fuse.AttrOut
	if s.GetAttr(cancel, &fuse.GetAttrIn{InHeader: *in}, &folder).Ok() && folder.Mode&syscall.S_ISGID != 0 {
		in.Gid = folder.Gid
	}
}

// Open keeps the kernel's cache from answering in the filesystem's place.
func (s *spoiledFiles) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if in.Flags&syscall.O_TRUNC != 0 {
		if status := s.spoil(changing, in.Pid); !status.Ok() {
			return status
		}
	}
	status := s.RawFileSystem.Open(cancel, in, out)
	if s.active.Load() {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	return status
}

// SetLkw waits for a lock in a way that a signal to the caller can end.
func (s *spoiledFiles) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	for {
		if status := s.SetLk(cancel, in); status != fuse.EAGAIN {
			return status
		}
		select {
		case <-cancel:
			return fuse.EINTR
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *spoiledFiles) Read(cancel <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	if status := s.spoil(reading, in.Pid); !status.Ok() {
		return nil, status
	}
	return s.RawFileSystem.Read(cancel, in, buffer)
}

func (s *spoiledFiles) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return 0, status
	}
	return s.RawFileSystem.Write(cancel, in, data)
}

func (s *spoiledFiles) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return 0, status
	}
	return s.RawFileSystem.Writev(cancel, in, data)
}

func (s *spoiledFiles) CopyFileRange(cancel <-chan struct{}, in *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return 0, status
	}
	return s.RawFileSystem.CopyFileRange(cancel, in)
}

func (s *spoiledFiles) Fallocate(cancel <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Fallocate(cancel, in)
}

func (s *spoiledFiles) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Fsync(cancel, in)
}

func (s *spoiledFiles) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.FsyncDir(cancel, in)
}

func (s *spoiledFiles) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return status
	}
	s.inheritGroup(cancel, &in.InHeader)
	return s.RawFileSystem.Create(cancel, in, name, out)
}

func (s *spoiledFiles) Tmpfile(cancel <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	if status := s.spoil(writing, in.Pid); !status.Ok() {
		return status
	}
	s.inheritGroup(cancel, &in.InHeader)
	return s.RawFileSystem.Tmpfile(cancel, in, out)
}

func (s *spoiledFiles) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if status := s.spoilName(reading, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.ReadDir(cancel, in, out)
}

func (s *spoiledFiles) ReadDirPlus(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if status := s.spoilName(reading, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.ReadDirPlus(cancel, in, out)
}

func (s *spoiledFiles) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if status := s.spoilName(writing, in.Pid); !status.Ok() {
		return status
	}
	s.inheritGroup(cancel, &in.InHeader)
	return s.RawFileSystem.Mkdir(cancel, in, name, out)
}

func (s *spoiledFiles) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if status := s.spoilName(writing, in.Pid); !status.Ok() {
		return status
	}
	s.inheritGroup(cancel, &in.InHeader)
	return s.RawFileSystem.Mknod(cancel, in, name, out)
}

func (s *spoiledFiles) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	if status := s.spoilName(writing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Link(cancel, in, name, out)
}

func (s *spoiledFiles) Symlink(
	cancel <-chan struct{}, in *fuse.InHeader, to, name string, out *fuse.EntryOut,
) fuse.Status {
	if status := s.spoilName(writing, in.Pid); !status.Ok() {
		return status
	}
	s.inheritGroup(cancel, in)
	return s.RawFileSystem.Symlink(cancel, in, to, name, out)
}

func (s *spoiledFiles) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, name string, data []byte) fuse.Status {
	if status := s.spoilName(writing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.SetXAttr(cancel, in, name, data)
}

func (s *spoiledFiles) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if status := s.spoilName(changing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.RemoveXAttr(cancel, in, name)
}

func (s *spoiledFiles) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if status := s.spoilName(changing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.SetAttr(cancel, in, out)
}

func (s *spoiledFiles) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	if status := s.spoilName(changing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Rename(cancel, in, from, to)
}

func (s *spoiledFiles) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if status := s.spoilName(changing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Unlink(cancel, in, name)
}

func (s *spoiledFiles) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if status := s.spoilName(changing, in.Pid); !status.Ok() {
		return status
	}
	return s.RawFileSystem.Rmdir(cancel, in, name)
}
