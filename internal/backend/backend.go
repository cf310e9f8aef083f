// Package backend is all that a trial knows about where its cluster comes from.
// A Backend makes a Cluster, and a Cluster has API access and Machines.
package backend

import (
	"context"
	"encoding/json"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Backend makes clusters.
type Backend interface {
	// Prepare builds or finds all that a cluster is made of, and starts nothing.
	// It returns a *failure.Unsupported for a cluster that it cannot make.
	Prepare(ctx context.Context, spec Spec) (Plan, error)
	// LocalRelease reads the release in a folder of binaries or in a node image.
	LocalRelease(ctx context.Context, name string) (release.Release, error)
	// Abilities says what can be done with its clusters.
	Abilities() Abilities
	// Capacity is how many clusters the host has room for.
	Capacity() int
	// TrimParked deletes the oldest parked clusters until at most keep are left.
	TrimParked(ctx context.Context, keep int) error
}

// Abilities is what a backend lets a run do. The zero value keeps it a guest in one namespace.
type Abilities struct {
	// GoClusterWide lets a trial read and write outside its own namespace.
	GoClusterWide bool
	// LoadImages says that the nodes get their images from the backend, and not from a registry.
	LoadImages bool
	// ChooseServices says that Spec.Services decides whether kube-proxy and CoreDNS run.
	ChooseServices bool
	// Reuse lets a cluster serve several runs, side by side or in turn.
	Reuse bool
	// StartAnother says that clusters start on this host, so that a person can have one like it and look inside.
	StartAnother bool
}

// AllAbilities are those of a backend that makes its own clusters.
var AllAbilities = Abilities{
	GoClusterWide: true, LoadImages: true, ChooseServices: true, Reuse: true, StartAnother: true,
}

// Fetcher is a Backend that downloads releases.
type Fetcher interface {
	// CheckRoom says what the releases will download and store, and returns a *failure.Input if that will not fit.
	CheckRoom(ctx context.Context, releases []release.Release) error
}

// Spec describes a cluster.
type Spec struct {
	Release release.Release
	// Upgrades are the releases that Upgrade can install, the oldest first.
	Upgrades []release.Release
	// Nodes starts with the control plane.
	Nodes []NodeSpec
	// ControlPlanes is how many of them run it, if more than one.
	ControlPlanes int
	IPFamily      protocol.IPFamily
	// Kubelet holds fields of KubeletConfiguration, as a JSON object.
	Kubelet      json.RawMessage
	FeatureGates map[string]bool
	// Flags are added to command lines, by component.
	Flags map[string][]string
	// Services asks for kube-proxy and CoreDNS.
	Services bool
	// Storage asks for a default StorageClass.
	Storage bool
	// Addons are further parts to run, each once and in the order of their names.
	Addons []string
	// NetworkPolicies asks for them to be enforced.
	NetworkPolicies bool
	// OwnClock asks for a clock that can be set, and that all of the cluster's containers share.
	OwnClock bool
	// Busybox has the names under which the scenario asks for that image.
	Busybox []string
	// RecentRuntime is set if a pod has a field that an old runtime ignores, and ReadsEtcd if etcd itself is observed.
	RecentRuntime, ReadsEtcd bool
	// Images are the user's images that pods may pull, and Found those that manifests name.
	Images []string
	Found  []scenario.FoundImage
	// Scenario is for a backend that cannot run every scenario.
	Scenario *scenario.Scenario
	// Sidecars are the side containers that StartSidecar may be asked for.
	Sidecars []scenario.Sidecar
}

// UpgradeVersions are those of Upgrades.
func (s Spec) UpgradeVersions() (versions []release.Version) {
	for _, upgrade := range s.Upgrades {
		versions = append(versions, upgrade.Version)
	}
	return versions
}

// NodeSpec describes one node.
type NodeSpec struct {
	Runtime string
	Labels  map[string]string
	// Kubelet, if set, replaces the release's own.
	Kubelet *release.Release
}

// Plan is a Spec with all of its images at hand. They stay so until Close.
type Plan interface {
	// Key is the same for two plans only if one's cluster can stand in for the other's.
	// It covers the content of every image, so it changes when one is rebuilt under its old name.
	Key() string
	// Notes names the stand-ins and the tuning.
	Notes() []string
	// Create starts a clean cluster. If it fails, the nodes' logs are in logDir.
	Create(ctx context.Context, logDir string) (Cluster, error)
	// Unpark takes a healthy cluster that was parked with the same Key: a spare or, with used, any.
	Unpark(ctx context.Context, used bool) (cluster Cluster, found bool)
	Close()
}

// Cluster is a running cluster. Its life ends with one of Keep, Park and Delete.
type Cluster interface {
	Info() ClusterInfo
	API() *kube.Client
	// Nodes starts with the control plane. A cluster that relapse did not start has none.
	Nodes() []Machine
	// CreateNamespace returns once pods can be made in the namespace, which may be there already.
	CreateNamespace(ctx context.Context, name string) error
	// NewNamespace returns a namespace for one trial, and the time by the cluster's clock.
	NewNamespace(ctx context.Context) (name string, now time.Time, err error)
	// StartSidecar starts one of the plan's side containers for the trial in namespace, and waits until it serves.
	StartSidecar(ctx context.Context, spec scenario.Sidecar, namespace string) (Sidecar, error)
	// Upgrade replaces one component of a node with that of one of Spec.Upgrades, and starts it.
	Upgrade(ctx context.Context, node Machine, component string, to release.Version) error
	// Health returns a check that began after since. The trials on a shared cluster may get the same one.
	Health(ctx context.Context, since time.Time) Health
	// ExportLogs writes the logs of kubelets, runtimes and kube-proxy under dir, and with all, every other log too.
	ExportLogs(ctx context.Context, dir string, since time.Time, all bool)

	// Keep leaves the cluster up for a person.
	Keep() error
	// Park leaves the cluster up for a later Unpark. One that has never given out a namespace is a spare.
	Park() error
	// Delete removes the cluster and its side containers, even if ctx has ended.
	Delete(ctx context.Context) error
}

// Abandoner is a Cluster that can end as that of a killed command does: the next command removes it.
type Abandoner interface {
	Abandon() error
}

// ImageLoader is a Cluster whose nodes have only the images that they are given.
type ImageLoader interface {
	// LoadImage gives them one that the plan lacks, and adds it to Info.
	LoadImage(ctx context.Context, name string) error
}

// Importer is a Cluster whose nodes' runtimes can be given images, as with `kind load`.
type Importer interface {
	// ImportImage gives them the present build of one that the host's engine has.
	ImportImage(ctx context.Context, name string) error
	// ImportArchive gives them those in a file that `docker save` has written.
	ImportArchive(ctx context.Context, path string) error
}

// Workbench is a Cluster that a command of this host can work with.
type Workbench interface {
	// Equip makes the tools for one command in dir. They last until the plan is closed.
	Equip(ctx context.Context, dir string) (Tools, error)
}

// Tools is what a command of this host needs for a cluster.
type Tools struct {
	// Bin goes first on its PATH, and Env joins its environment.
	Bin string
	Env []string
	// Kubectl is the release's own, for this host.
	Kubectl string
	// Admin is the cluster's kubeconfig. The caller writes the command's at Kubeconfig, with the name Context.
	Admin, Kubeconfig, Context string
	// Refused says what the command has asked of a tool that it could not do, or is empty.
	Refused func() string
}

// ClusterInfo is what does not change about a cluster.
type ClusterInfo struct {
	// Name is empty for a cluster that relapse did not start.
	Name string
	// Can is the backend's Abilities.
	Can        Abilities
	Origin     Origin
	Kubeconfig string
	// DockerHost is the engine that has the machines, for a person who wants to enter one.
	DockerHost string
	IPFamily   protocol.IPFamily
	// Balancer is nil unless there are several API servers.
	Balancer Balancer
	// EtcdVersion is empty if relapse did not choose it.
	EtcdVersion string
	// Images are those of the user's that the nodes have.
	Images []string
	// BusyboxStandIn describes what the nodes have for any other tag of busybox.
	BusyboxStandIn string
	// NetworkPolicies is set if they are enforced.
	NetworkPolicies bool
	// Clock is nil if the cluster has the host's. If Spec.OwnClock has asked for another, NoClock may say why.
	Clock   *clock.Clock
	NoClock string
	// Upgrades are the versions of Spec.Upgrades.
	Upgrades []release.Version
}

// Balancer stands before the API servers of a cluster.
type Balancer interface {
	Addresses() protocol.Addresses
	// Serving names the nodes that get new connections.
	Serving(ctx context.Context) ([]string, error)
}

// Origin says how a cluster came to be.
type Origin string

// The origins.
const (
	Cold     Origin = "cold"
	Snapshot Origin = "snapshot"
	Reused   Origin = "reused"
	// Spare was started ahead, and has never been used.
	Spare Origin = "spare"
	// Existing is somebody's own.
	Existing Origin = "existing"
)
