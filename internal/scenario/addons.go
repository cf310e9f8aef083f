package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// The add-ons.
const (
	CSI           = "csi"
	MetricsServer = "metrics-server"
	DevicePlugin  = "device-plugin"
	DRA           = "dra"
)

const (
	// CSIClass is the StorageClass of the add-on csi.
	CSIClass = "csi"
	// CSIDriver is the name of its driver.
	CSIDriver = protocol.CSIDriver
	// CSIUnit is that driver's unit in a node's journal.
	CSIUnit = protocol.CSIUnit
	// DeviceClass is that of the add-on dra, and its driver's name. Most reports use it, after Kubernetes' example.
	DeviceClass = "gpu.example.com"
)

// SortedAddons has each once.
func (c Cluster) SortedAddons() []string {
	return slices.Compact(slices.Sorted(slices.Values(c.Addons)))
}

// Has says whether the cluster has an add-on.
func (c Cluster) Has(addon string) bool { return slices.Contains(c.Addons, addon) }

// CSIFault disturbs calls to the CSI driver.
type CSIFault struct {
	Call  string `yaml:"call" required:"true" enum:"CreateVolume,DeleteVolume,ControllerPublishVolume,ControllerUnpublishVolume,ControllerExpandVolume,NodeStageVolume,NodeUnstageVolume,NodePublishVolume,NodeUnpublishVolume,NodeExpandVolume,NodeGetVolumeStats" doc:"The call to hit, as the CSI specification names it."`
	Times int    `yaml:"times" doc:"At most so many are hit on each node. Default: all."`
	After int    `yaml:"after" doc:"So many calls are let through first."`

	Error     string   `yaml:"error" action:"true" enum:"Canceled,Unknown,InvalidArgument,DeadlineExceeded,NotFound,AlreadyExists,PermissionDenied,ResourceExhausted,FailedPrecondition,Aborted,OutOfRange,Unimplemented,Internal,Unavailable,DataLoss,Unauthenticated" doc:"The gRPC code that the caller gets. The call does nothing."`
	Latency   Duration `yaml:"latency" action:"true" doc:"The call waits so long, or until the fault is undone."`
	LoseReply bool     `yaml:"loseReply" action:"true" doc:"The call does its work, and the caller gets DeadlineExceeded."`
}

// OnNodes says whether its call goes to the driver on each node, and not to the controller.
func (c CSIFault) OnNodes() bool { return strings.HasPrefix(c.Call, "Node") }

func describeCSI(f Fault) string {
	c := f.CSI
	text := "lose the reply to " + c.Call
	switch {
	case c.Error != "":
		text = fmt.Sprintf("answer %s with %s", c.Call, c.Error)
	case c.Latency > 0:
		text = fmt.Sprintf("delay %s by %s", c.Call, c.Latency)
	}
	return text + describeShare(c.After, c.Times)
}
