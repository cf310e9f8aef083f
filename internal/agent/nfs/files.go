//go:build linux

package nfs

import (
	"context"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// NFSv3 procedures.
const procGetattr, procLookup, procReadlink, procRead, procReaddir = 1, 3, 5, 6, 16

// file is a file or folder on the server.
type file struct {
	server program
	handle []byte
}

func (f file) args() *xdr { return new(xdr).putBytes(f.handle) }

func (f file) call(ctx context.Context, procedure uint32, args *xdr) (*xdr, syscall.Errno) {
	// A signal to the reading process must not fail its read.
	reply, err := f.server.call(context.WithoutCancel(ctx), procedure, args)
	if err != nil {
		return nil, syscall.EIO
	}
	return reply, toErrno(reply.get32())
}

func (f file) stat(ctx context.Context, out *fuse.Attr) syscall.Errno {
	reply, errno := f.call(ctx, procGetattr, f.args())
	if errno == 0 {
		*out = readAttributes(reply)
	}
	return errno
}

var fileTypes = map[uint32]uint32{
	1: syscall.S_IFREG, 2: syscall.S_IFDIR, 3: syscall.S_IFBLK, 4: syscall.S_IFCHR,
	5: syscall.S_IFLNK, 6: syscall.S_IFSOCK, 7: syscall.S_IFIFO,
}

func readAttributes(x *xdr) (a fuse.Attr) {
	a.Mode = fileTypes[x.get32()]
	a.Mode |= x.get32()
	a.Nlink, a.Uid, a.Gid, a.Size = x.get32(), x.get32(), x.get32(), x.get64()
	x.take(24) // space used, device, filesystem
	a.Ino = x.get64()
	a.Atime, a.Atimensec = uint64(x.get32()), x.get32()
	a.Mtime, a.Mtimensec = uint64(x.get32()), x.get32()
	a.Ctime, a.Ctimensec = uint64(x.get32()), x.get32()
	return a
}

func skipAttributes(x *xdr) {
	if x.get32() != 0 {
		readAttributes(x)
	}
}

// inode presents a file through FUSE.
type inode struct {
	fs.Inode
	file file
}

func (n *inode) Getattr(ctx context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return n.file.stat(ctx, &out.Attr)
}

func (n *inode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	reply, errno := n.file.call(ctx, procLookup, n.file.args().putBytes([]byte(name)))
	if errno != 0 {
		return nil, errno
	}
	child := file{server: n.file.server, handle: reply.getBytes()}
	if errno := child.stat(ctx, &out.Attr); errno != 0 {
		return nil, errno
	}
	return n.NewInode(ctx, &inode{file: child}, fs.StableAttr{Mode: out.Mode, Ino: out.Ino}), 0
}

func (n *inode) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_DIRECT_IO, 0
}

func (n *inode) Read(ctx context.Context, _ fs.FileHandle, dest []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	reply, errno := n.file.call(ctx, procRead, n.file.args().put64(uint64(offset)).put32(uint32(len(dest))))
	if errno != 0 {
		return nil, errno
	}
	skipAttributes(reply)
	reply.take(8) // count and end-of-file
	return fuse.ReadResultData(reply.getBytes()), 0
}

func (n *inode) Readlink(ctx context.Context) ([]byte, syscall.Errno) {
	reply, errno := n.file.call(ctx, procReadlink, n.file.args())
	if errno != 0 {
		return nil, errno
	}
	skipAttributes(reply)
	return reply.getBytes(), 0
}

func (n *inode) Readdir(ctx context.Context) (fs.DirStream, syscall.Errno) {
	var entries []fuse.DirEntry
	var cookie, verifier uint64
	for {
		reply, errno := n.file.call(ctx, procReaddir, n.file.args().put64(cookie).put64(verifier).put32(32<<10))
		if errno != 0 {
			return nil, errno
		}
		skipAttributes(reply)
		verifier = reply.get64()
		for reply.get32() != 0 {
			entries = append(entries, fuse.DirEntry{Ino: reply.get64(), Name: string(reply.getBytes())})
			cookie = reply.get64()
		}
		if end := reply.get32(); end != 0 || reply.short {
			return fs.NewListDirStream(entries), 0
		}
	}
}
