package protocol

import (
	"regexp"
	"time"
)

// ClockDir has the files of a container's clock.
const ClockDir = "/relapse/clock"

// ClockFile is in ClockDir. A container that starts with it is on the cluster's clock.
const ClockFile = "offsets.json"

// OrdinaryPod matches the cgroup of a pod that is not static, by the dashes in its UID.
var OrdinaryPod = regexp.MustCompile(`pod[0-9a-f]{8}[-_]`)

// ClockOffsets says how a container's clocks differ from the host's.
type ClockOffsets struct {
	// Skipped is added to all of its clocks. It only grows.
	Skipped time.Duration `json:"skipped"`
	// Skew is added to its wall clock too.
	Skew time.Duration `json:"skew"`
}

// ClockRequest is answered with a ClockState.
type ClockRequest struct {
	// AwaitIdle is how long to wait for a moment in which no process has work to do.
	AwaitIdle time.Duration `json:"awaitIdle,omitempty"`
	// Set changes the offsets. With IfActivity, it does so only if the container is idle and has that Activity still.
	Set        *ClockOffsets `json:"set,omitempty"`
	IfActivity *uint64       `json:"ifActivity,omitempty"`
	// Join is a thread that asks to be put on the clock.
	Join int `json:"join,omitempty"`
}

// ClockState is a container at one moment.
type ClockState struct {
	ClockOffsets
	// Busy says why the clock must not jump now, such as "sh had work to do". It is empty if the clock may.
	Busy string `json:"busy,omitempty"`
	// Activity grows whenever a process is seen to have run.
	Activity uint64 `json:"activity"`
	// Room is the time until a timer is due that must not be late.
	Room time.Duration `json:"room"`
	// Processes counts those that are on the clock.
	Processes int `json:"processes"`
	// Lost is set once a process could not be put on the clock.
	Lost string `json:"lost,omitempty"`
}
