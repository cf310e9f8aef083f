//go:build linux

package node

import (
	"encoding/json"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// nominalWork is what timeWork takes on one idle core of a cloud server.
const nominalWork = 10 * time.Millisecond

// slowdown takes the best of a few tries: one burst of other work is not a starved host.
func slowdown(timeWork func() time.Duration) float64 {
	best := timeWork()
	for tries := 1; tries < 3 && best > 2*nominalWork; tries++ {
		best = min(best, timeWork())
	}
	return float64(best) / float64(nominalWork)
}

// timeWork encodes and decodes, as Kubernetes does all day. A plain loop would run almost at full speed in an emulator.
func timeWork() time.Duration {
	began := time.Now()
	status := protocol.Status{Components: make([]protocol.Component, 50)}
	for range 200 {
		encoded, _ := json.Marshal(status) // plain data
		_ = json.Unmarshal(encoded, new(protocol.Status))
	}
	return time.Since(began)
}
