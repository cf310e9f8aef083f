//go:build linux

// Package follow streams a container's journal and pod logs to relapse.
//
// It reads the node's own files, so it goes on while the kubelet or the API server is down, and
// it can say when it has caught up, which a verdict that rests on silence needs.
package follow

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// Run reads a protocol.Follow from in, and streams to out until in is closed.
func Run(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests := bufio.NewScanner(in)
	requests.Scan()
	var request protocol.Follow
	if err := json.Unmarshal(requests.Bytes(), &request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	if request.Since.IsZero() {
		request.Since = time.Now()
	}
	encoder := json.NewEncoder(out)
	// A failed write means that relapse has gone, and then the input closes too.
	send := func(line protocol.Line) { _ = encoder.Encode(line) }

	entries := &journal{}
	if request.Journal {
		if err := entries.open(ctx, request.Cursor); err != nil {
			return err
		}
	}
	logs := &podLogs{root: "/var/log/pods", namespaces: request.Namespaces, since: request.Since}
	send(protocol.Line{Kind: protocol.Hello, Time: request.Since, Cursor: entries.cursor})
	logs.read(send)
	logs.since = time.Time{} // all that comes later is new, even if the node's clock is set back

	syncs := make(chan struct{})
	go func() {
		defer cancel()
		for requests.Scan() {
			syncs <- struct{}{}
		}
	}()
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, open := <-entries.lines:
			if !open {
				return errJournalEnded
			}
			entries.cursor = line.Cursor
			send(line)
		case <-tick.C:
			logs.read(send)
		case <-syncs:
			if err := entries.catchUp(ctx, send); err != nil {
				return err
			}
			logs.read(send)
			send(protocol.Line{Kind: protocol.Synced})
		}
	}
}
