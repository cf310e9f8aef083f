//go:build linux

package chaos

import (
	"net/netip"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

func TestABucketKeepsItsRate(t *testing.T) {
	start, b := time.Unix(1000, 0), bucket{bitsPerSecond: 800_000}
	sent := 0
	// Ten times the rate is offered, for ten seconds.
	for now := start; now.Sub(start) < 10*time.Second; now = now.Add(time.Millisecond) {
		if due, fits := b.admit(now, 1000); fits && due.Sub(start) <= 10*time.Second {
			assert.Assert(t, due.Sub(now) <= maxBacklog+10*time.Millisecond)
			sent += 1000
		}
	}
	assert.Equal(t, sent, 1_000_000+16_000)
}

func TestAPacketOfEitherFamilyHasItsSizeAndItsEnds(t *testing.T) {
	v4 := [ipHeader]byte{0x45, 0, 0x05, 0xdc, 12: 10, 244, 1, 2, 10, 244, 1, 3}
	assert.Equal(t, readHeader(v4),
		packetHeader{netip.MustParseAddr("10.244.1.2"), netip.MustParseAddr("10.244.1.3"), 1500})
	v6 := [ipHeader]byte{0x60, 4: 0x05, 0xb4, 8: 0xfd, 23: 2, 24: 0xfd, 39: 3}
	assert.Equal(t, readHeader(v6), packetHeader{netip.MustParseAddr("fd00::2"), netip.MustParseAddr("fd00::3"), 1500})
}
