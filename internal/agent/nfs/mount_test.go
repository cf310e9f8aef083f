//go:build linux

package nfs

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// serve is a portmapper and mount daemon on one loopback port, which gives every mount that status.
func serve(t *testing.T, status uint32) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			var call struct{ Length, ID, Type, Version, Program uint32 }
			_ = binary.Read(conn, binary.BigEndian, &call)
			_, _ = io.CopyN(io.Discard, conn, int64(call.Length&^(1<<31))-16)
			result := status
			if call.Program == portmapProgram {
				result = uint32(listener.Addr().(*net.TCPAddr).Port)
			}
			_ = binary.Write(conn, binary.BigEndian, []uint32{1<<31 | 32, call.ID, 1, 0, 0, 0, 0, result, 0})
			_ = conn.Close()
		}
	}()
	return listener
}

func TestTheWordsFollowTheServersAnswer(t *testing.T) {
	const mounts, closed = 0, 999
	for status, want := range map[uint32]string{
		mounts: "", closed: "Connection refused",
		13: "access denied by server while mounting 127.0.0.1:/data",
		2:  "mounting 127.0.0.1:/data failed, reason given by server: No such file or directory",
	} {
		listener := serve(t, status)
		r, err := parseRequest([]string{"127.0.0.1:/data", "/mnt", "-o", "rw,retry=0"})
		assert.NilError(t, err)
		if r.portmapPort = listener.Addr().(*net.TCPAddr).Port; status == closed {
			assert.NilError(t, listener.Close())
		}
		got := ""
		if _, err := r.open(t.Context()); err != nil {
			got = r.word(err)
		}
		assert.Check(t, cmp.Equal(got, want))
	}
}

func TestAShareHasANameOrAnAddressOfEitherFamily(t *testing.T) {
	for source, host := range map[string]string{"nfs:/a:b": "nfs", "127.0.0.1:/a:b": "127.0.0.1", "[::1]:/a:b": "::1"} {
		r, err := parseRequest([]string{source, "/mnt"})
		assert.NilError(t, err)
		assert.DeepEqual(t, []string{r.host, r.export, r.source()}, []string{host, "/a:b", source})
	}
}
