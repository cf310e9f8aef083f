//go:build linux

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// knock sends the packet by which a traffic fault is seen to be in the way. Its port tells it from the scenario's.
func knock(ctx context.Context, address string) error {
	reuse := func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		})
	}
	dialer := net.Dialer{
		Timeout: 100 * time.Millisecond, LocalAddr: &net.TCPAddr{Port: protocol.KnockPort}, Control: reuse,
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	_ = conn.(*net.TCPConn).SetLinger(0) // or the next knock could not have the port
	return conn.Close()
}

// printAddress waits for a pod's addresses in what the network plugin has answered. That is there before the
// pod's containers start, whereas its status shows the address only after.
func printAddress(ctx context.Context, uid string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		files, _ := filepath.Glob("/var/lib/cni/results/*-eth0") // the pattern is valid
		for _, file := range files {
			var answer struct {
				Result struct {
					IPs []struct{ Address netip.Prefix }
				}
			}
			text := readText("%s", file)
			if strings.Contains(text, uid) && json.Unmarshal([]byte(text), &answer) == nil &&
				len(answer.Result.IPs) > 0 {
				for _, ip := range answer.Result.IPs {
					fmt.Println(ip.Address.Addr())
				}
				return nil
			}
		}
	}
	return ctx.Err()
}
