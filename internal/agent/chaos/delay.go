//go:build linux

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/florianl/go-nfqueue/v2"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// maxHeld is how many packets may wait. The kernel drops more, as a full link would.
const maxHeld = 16384

// delayPackets does what netem would, which many kernels lack. It works for every protocol and for
// connections that are open, and it keeps the packets in their order.
func delayPackets(ctx context.Context, spec protocol.Delay) (fault, error) {
	queue, err := nfqueue.Open(&nfqueue.Config{NfQueue: spec.Queue, MaxQueueLen: maxHeld, Copymode: nfqueue.NfQnlCopyMeta, Flags: nfqueue.NfQaCfgFlagGSO})
	if err != nil {
		return fault{}, fmt.Errorf("opening a packet queue: %w", err)
	}
	type packet struct {
		id  uint32
		due time.Time
	}
	held := make(chan packet, maxHeld)
	hold := func(a nfqueue.Attribute) int {
		jitter := time.Duration(rand.Int64N(2*int64(spec.Jitter)+1)) - spec.Jitter
		held <- packet{*a.PacketID, time.Now().Add(spec.Latency + jitter)}
		return 0
	}
	if err := queue.RegisterWithErrorFunc(ctx, hold, func(error) int { return 0 }); err != nil {
		return fault{}, fmt.Errorf("the kernel has no packet queue (nfnetlink_queue): %w", err)
	}
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case p := <-held:
				select {
				case <-time.After(time.Until(p.due)):
				case <-ending:
				}
				_ = queue.SetVerdict(p.id, nfqueue.NfAccept) // its interface may be gone
			case <-ending:
				if len(held) == 0 {
					return
				}
			}
		}
	}()
	return fault{undo: func() error {
		close(ending)
		<-ended
		return nil
	}}, nil
}
