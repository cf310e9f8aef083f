//go:build linux

package chaos

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/florianl/go-nfqueue/v2"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const (
	// maxHeld is how many packets may wait. The kernel drops more, as a full link would.
	maxHeld = 16384
	// A limited link sends burstBytes at once after a pause, and drops what would have to wait past maxBacklog.
	burstBytes = 16 << 10
	maxBacklog = 500 * time.Millisecond
	// Below wholeRate, the kernel must cut packets down to the link's size: one of 64 kB would fill the backlog.
	wholeRate = 100e6
	// ipHeader is that of IPv6, which is the longer one.
	ipHeader = 40
)

// holdPackets does what netem would, which many kernels lack. It works for every protocol and for
// connections that are open, and it keeps the packets in their order.
func holdPackets(ctx context.Context, spec protocol.Hold) (fault, error) {
	h := &holder{spec: spec, ending: make(chan struct{}), lanes: map[laneKey]*lane{}}
	for _, number := range spec.Queues {
		config := nfqueue.Config{
			NfQueue: number, MaxQueueLen: maxHeld, Copymode: nfqueue.NfQnlCopyPacket, MaxPacketLen: ipHeader,
		}
		if spec.BitsPerSecond == 0 || spec.BitsPerSecond >= wholeRate {
			config.Flags = nfqueue.NfQaCfgFlagGSO
		}
		queue, err := nfqueue.Open(&config)
		if err != nil {
			return fault{}, fmt.Errorf("opening a packet queue: %w", err)
		}
		_ = queue.Con.SetReadBuffer(4 << 20) // with less, more of a burst is lost
		take := func(a nfqueue.Attribute) int {
			h.take(queue, number == spec.Queues[0], a)
			return 0
		}
		if err := queue.RegisterWithErrorFunc(ctx, take, func(error) int { return 0 }); err != nil {
			return fault{}, fmt.Errorf("the kernel has no packet queue (nfnetlink_queue): %w", err)
		}
	}
	return fault{undo: h.end}, nil
}

type holder struct {
	spec   protocol.Hold
	ending chan struct{}

	mu      sync.Mutex
	lanes   map[laneKey]*lane
	waiting sync.WaitGroup
}

// laneKey is a direction and, where each pod has a rate of its own, the pod's address.
type laneKey struct {
	leaving bool
	pod     netip.Addr
}

type lane struct {
	bucket
	held chan packet
}

type packet struct {
	due     time.Time
	release func()
}

func (h *holder) take(queue *nfqueue.Nfqueue, leaving bool, a nfqueue.Attribute) {
	var start [ipHeader]byte
	if a.Payload != nil {
		copy(start[:], *a.Payload)
	}
	header := readHeader(start)
	mark := h.spec.Mark
	if a.Mark != nil {
		mark |= *a.Mark
	}
	// The packet goes through the rules again, so that it meets the other faults too. The mark keeps it from this one.
	release := func() { _ = queue.SetVerdictWithOption(*a.PacketID, nfqueue.NfRepeat, nfqueue.WithMark(mark)) }

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lanes == nil {
		release()
		return
	}
	l := h.laneOf(leaving, header)
	jitter := time.Duration(rand.Int64N(2*int64(h.spec.Jitter)+1)) - h.spec.Jitter
	due, fits := l.admit(time.Now(), header.size)
	if !fits {
		_ = queue.SetVerdict(*a.PacketID, nfqueue.NfDrop) // its interface may be gone
		return
	}
	l.held <- packet{due.Add(h.spec.Latency + jitter), release}
}

// packetHeader is what matters of a packet's header. size is that of the whole packet.
type packetHeader struct {
	from, to netip.Addr
	size     int
}

func readHeader(start [ipHeader]byte) packetHeader {
	if version := start[0] >> 4; version == 6 {
		return packetHeader{
			from: netip.AddrFrom16([16]byte(start[8:24])), to: netip.AddrFrom16([16]byte(start[24:40])),
			size: ipHeader + int(binary.BigEndian.Uint16(start[4:])),
		}
	}
	return packetHeader{
		from: netip.AddrFrom4([4]byte(start[12:16])), to: netip.AddrFrom4([4]byte(start[16:20])),
		size: int(binary.BigEndian.Uint16(start[2:])),
	}
}

func (h *holder) laneOf(leaving bool, header packetHeader) *lane {
	key := laneKey{leaving: leaving}
	if h.spec.EachPod && leaving {
		key.pod = header.from
	} else if h.spec.EachPod {
		key.pod = header.to
	}
	if h.lanes[key] == nil {
		l := &lane{bucket{bitsPerSecond: h.spec.BitsPerSecond}, make(chan packet, maxHeld)}
		h.lanes[key] = l
		h.waiting.Go(func() {
			for p := range l.held {
				select {
				case <-time.After(time.Until(p.due)):
				case <-h.ending:
				}
				p.release()
			}
		})
	}
	return h.lanes[key]
}

// end lets all that is held go on at once.
func (h *holder) end() error {
	close(h.ending)
	h.mu.Lock()
	for _, l := range h.lanes {
		close(l.held)
	}
	h.lanes = nil
	h.mu.Unlock()
	h.waiting.Wait()
	return nil
}

// bucket is a token bucket. With no rate, it holds nothing back.
type bucket struct {
	bitsPerSecond int64
	// free is when the link will have sent all that it has admitted.
	free time.Time
}

// admit says when a packet may go on, or that it is to be dropped.
func (b *bucket) admit(now time.Time, size int) (due time.Time, fits bool) {
	if b.bitsPerSecond == 0 {
		return now, true
	}
	takes := func(bytes int) time.Duration { return time.Duration(int64(bytes) * 8e9 / b.bitsPerSecond) }
	if rested := now.Add(-takes(burstBytes)); b.free.Before(rested) {
		b.free = rested
	}
	if b.free.Sub(now) > maxBacklog {
		return now, false
	}
	b.free = b.free.Add(takes(size))
	return b.free, true
}
