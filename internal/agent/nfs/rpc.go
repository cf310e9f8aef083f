//go:build linux

package nfs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"
)

// xdr builds or reads an XDR message (RFC 4506). Reading past the end yields zeros and sets short.
type xdr struct {
	data  []byte
	short bool
}

func (x *xdr) put32(values ...uint32) *xdr {
	for _, value := range values {
		x.data = binary.BigEndian.AppendUint32(x.data, value)
	}
	return x
}

func (x *xdr) put64(value uint64) *xdr { return x.put32(uint32(value>>32), uint32(value)) }

func (x *xdr) putBytes(value []byte) *xdr {
	x.put32(uint32(len(value)))
	x.data = append(append(x.data, value...), make([]byte, -len(value)&3)...)
	return x
}

func (x *xdr) take(n int) []byte {
	if n > len(x.data) {
		x.data, x.short = nil, true
		return make([]byte, 8)
	}
	taken := x.data[:n]
	x.data = x.data[n:]
	return taken
}

func (x *xdr) get32() uint32 { return binary.BigEndian.Uint32(x.take(4)) }
func (x *xdr) get64() uint64 { return binary.BigEndian.Uint64(x.take(8)) }

func (x *xdr) getBytes() []byte {
	n := int(x.get32())
	value := x.take(n)
	x.take(-n & 3)
	return value
}

// program is one ONC RPC program (RFC 5531) on a server.
type program struct {
	host            string
	port            int
	number, version uint32
}

var errAuth = errors.New("the server rejected the credentials")

// call makes one call on a connection of its own, which is slow and has no state to go stale.
func (p program) call(ctx context.Context, procedure uint32, args *xdr) (*xdr, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := dialReserved(ctx, net.JoinHostPort(p.host, strconv.Itoa(p.port)))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	const callMessage, rpcVersion, authNone, authSys, lastFragment = 0, 2, 0, 1, 1 << 31
	root := new(xdr).put32(0).putBytes([]byte("relapse")).put32(0, 0, 0)
	message := new(xdr).put32(1, callMessage, rpcVersion, p.number, p.version, procedure, authSys).
		putBytes(root.data).put32(authNone, 0)
	message.data = append(message.data, args.data...)
	header := new(xdr).put32(lastFragment | uint32(len(message.data)))
	if _, err := conn.Write(append(header.data, message.data...)); err != nil {
		return nil, err
	}
	reply := new(xdr)
	for mark := uint32(0); mark&lastFragment == 0; {
		if err := binary.Read(conn, binary.BigEndian, &mark); err != nil {
			return nil, err
		}
		fragment, err := io.ReadAll(io.LimitReader(conn, int64(mark&^lastFragment)))
		if err != nil {
			return nil, err
		}
		reply.data = append(reply.data, fragment...)
	}
	reply.take(8) // call id and message type
	if denied := reply.get32(); denied != 0 {
		return nil, errAuth
	}
	reply.get32()
	reply.getBytes() // verifier
	if status := reply.get32(); status != 0 || reply.short {
		return nil, fmt.Errorf("RPC program %d answered with status %d", p.number, status)
	}
	return reply, nil
}

// dialReserved connects from a port below 1024 as the kernel does, since servers may insist.
func dialReserved(ctx context.Context, address string) (conn net.Conn, err error) {
	for port := 1023; port >= 665; port-- {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{Port: port}}
		conn, err = dialer.DialContext(ctx, "tcp4", address)
		if errors.Is(err, syscall.EACCES) {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp4", address)
		}
		if !errors.Is(err, syscall.EADDRINUSE) && !errors.Is(err, syscall.EADDRNOTAVAIL) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	// Closing with a reset frees the port at once.
	return conn, conn.(*net.TCPConn).SetLinger(0)
}
