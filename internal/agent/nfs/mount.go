//go:build linux

// Package nfs is a mount.nfs for kernels that have no NFS client.
//
// It asks the real server over NFSv3 (RFC 1813), words the answer as nfs-utils does, and serves
// what it mounted read-only through FUSE. Where the kernel has NFS it hands over to nfs-utils.
package nfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The programs of an NFSv3 server, and the procedures that find and open an export.
const (
	portmapProgram, mountProgram, nfsProgram = 100000, 100005, 100003
	procGetPort, procMount                   = 3, 1
)

// request is a parsed mount.nfs command line.
type request struct {
	host, export, target string
	portmapPort          int
	// retry is how long a server that does not answer is tried.
	retry time.Duration
}

func parseRequest(args []string) (request, error) {
	r := request{portmapPort: 111, retry: 2 * time.Minute}
	var operands []string
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "-o" && i+1 < len(args):
			i++
			for option := range strings.SplitSeq(args[i], ",") {
				if value, ok := strings.CutPrefix(option, "retry="); ok {
					minutes, err := strconv.Atoi(value)
					if err != nil {
						return r, errors.New("an incorrect mount option was specified")
					}
					r.retry = time.Duration(minutes) * time.Minute
				}
			}
		case !strings.HasPrefix(args[i], "-"):
			operands = append(operands, args[i])
		}
	}
	if len(operands) != 2 || !share.MatchString(operands[0]) {
		return r, errors.New("remote share not in 'host:dir' format")
	}
	parts := share.FindStringSubmatch(operands[0])
	r.host, r.export, r.target = strings.Trim(parts[1], "[]"), parts[2], operands[1]
	return r, nil
}

// share is HOST:DIR, where an IPv6 address stands in brackets.
var share = regexp.MustCompile(`^(\[[^]]*]|[^:]*):(.*)$`)

func (r request) source() string { return net.JoinHostPort(r.host, r.export) }

// refusal is the server's final answer, as a MOUNT status.
type refusal uint32

func (r refusal) Error() string { return fmt.Sprintf("mount status %d", uint32(r)) }

// open returns the export's root, trying again while the server is silent or refuses connections.
func (r request) open(ctx context.Context) (file, error) {
	deadline := time.Now().Add(r.retry)
	for pause := time.Second; ; pause = min(2*pause, 10*time.Second) {
		root, err := r.openOnce(ctx)
		final := errors.As(err, new(refusal)) || errors.Is(err, errAuth) || errors.As(err, new(*net.DNSError))
		if err == nil || final || !time.Now().Before(deadline) {
			return root, err
		}
		select {
		case <-ctx.Done():
			return file{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (r request) openOnce(ctx context.Context) (file, error) {
	mountd, err := r.locate(ctx, mountProgram)
	if err != nil {
		return file{}, err
	}
	reply, err := mountd.call(ctx, procMount, new(xdr).putBytes([]byte(r.export)))
	if err != nil {
		return file{}, err
	}
	if status := reply.get32(); status != 0 {
		return file{}, refusal(status)
	}
	server, err := r.locate(ctx, nfsProgram)
	return file{server: server, handle: reply.getBytes()}, err
}

func (r request) locate(ctx context.Context, number uint32) (program, error) {
	portmap := program{host: r.host, port: r.portmapPort, number: portmapProgram, version: 2}
	reply, err := portmap.call(ctx, procGetPort, new(xdr).put32(number, 3, syscall.IPPROTO_TCP, 0))
	if err != nil {
		return program{}, err
	}
	port := int(reply.get32())
	if port == 0 {
		return program{}, errors.New("requested NFS version or transport protocol is not supported")
	}
	return program{host: r.host, port: port, number: number, version: 3}, nil
}

// word puts a failure in the words that nfs-utils has for it.
func (r request) word(err error) string {
	var status refusal
	var errno syscall.Errno
	switch {
	case errors.Is(err, errAuth), errors.Is(err, refusal(syscall.EACCES)):
		return "access denied by server while mounting " + r.source()
	case errors.As(err, &status):
		return fmt.Sprintf("mounting %s failed, reason given by server: %s", r.source(),
			strerror(toErrno(uint32(status))))
	case errors.As(err, new(*net.DNSError)):
		return fmt.Sprintf("Failed to resolve server %s: Name or service not known", r.host)
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return strerror(syscall.ETIMEDOUT)
	case errors.As(err, &errno):
		return strerror(errno)
	}
	return err.Error()
}

// strerror is the C library's text, which Go has in lower case.
func strerror(errno syscall.Errno) string {
	text := errno.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}

// toErrno maps an NFS status. The low ones are the errno values that every Unix shares.
func toErrno(status uint32) syscall.Errno {
	const nfsStale = 70
	switch {
	case status <= uint32(syscall.EMLINK):
		return syscall.Errno(status)
	case status == nfsStale:
		return syscall.ESTALE
	}
	return syscall.EIO
}
