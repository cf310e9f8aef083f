// Package fake is a backend for unit tests of relapse's own control flow. It has no kubelet and no
// controller, so nothing that runs on it says anything about Kubernetes. No command may import it.
//
// Use it inside testing/synctest: each call takes a millisecond of the bubble's time, and the bubble
// fails a test that leaves a goroutine behind.
package fake

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/release"
)

// Backend makes clusters in memory. Set its fields while no call is under way.
type Backend struct {
	// Exec, if set, gets each command that is not the agent's. It can hand one on to Machine.Builtin.
	Exec func(ctx context.Context, m *Machine, streams machines.Streams, command []string) (int, error)
	// Intercept, if set, comes before each call, and fails it by returning an error.
	// An apierrors.APIStatus becomes the API server's answer.
	Intercept func(ctx context.Context, call Call) error
	// Seed, if set, fills each trial's new namespace, and so lets a verdict depend on the cluster.
	Seed func(c *Cluster, namespace string)
	// RuntimeOf, if set, gives the version that a cluster's nodes report in place of RuntimeVersion.
	RuntimeOf func(backend.Spec) string
	// Slowdown is what each health check says of the host.
	Slowdown float64
	// ForbidsClocks leaves each cluster on the host's clock. LoseClockAfter, if set, is how much can be skipped.
	ForbidsClocks  bool
	LoseClockAfter time.Duration

	t testing.TB

	mu       sync.Mutex
	calls    []Call
	counts   map[string]int
	builds   map[string]int
	clusters []*Cluster
	ledger   Ledger
}

// New returns a backend that fails t if something of it is misused, or is still in use when t ends.
func New(t testing.TB) *Backend {
	b := &Backend{t: t, counts: map[string]int{}, builds: map[string]int{}}
	t.Cleanup(b.checkLedger)
	return b
}

// Rebuild gives an image new content under its old name.
func (b *Backend) Rebuild(image string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.builds[image]++
}

// Clusters lists every cluster that has been created, oldest first.
func (b *Backend) Clusters() []*Cluster {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.clusters)
}

// Start returns a cluster of so many nodes, which is deleted when the test ends.
func (b *Backend) Start(nodes int) *Cluster {
	return b.StartWith(backend.Spec{Nodes: make([]backend.NodeSpec, nodes)})
}

// StartWith is Start for a cluster of any shape.
func (b *Backend) StartWith(spec backend.Spec) *Cluster {
	p := &plan{backend: b, spec: spec}
	b.count(&b.ledger.Up, +1)
	c := p.newCluster()
	b.t.Cleanup(func() { c.end(deleted) })
	return c
}

// Abilities implements backend.Backend.
func (b *Backend) Abilities() backend.Abilities { return backend.AllAbilities }

// Capacity is that of a small host.
func (b *Backend) Capacity() int { return 2 }

// LocalRelease takes every folder and image for a build of the newest release.
func (b *Backend) LocalRelease(ctx context.Context, name string) (release.Release, error) {
	return release.Release{Version: release.Version{Minor: newestMinor}, Origin: name}, b.call(ctx, "LocalRelease")
}

// Prepare notes the builds of the images as they are now.
func (b *Backend) Prepare(ctx context.Context, spec backend.Spec) (backend.Plan, error) {
	if err := b.call(ctx, "Prepare"); err != nil {
		return nil, err
	}
	b.count(&b.ledger.Plans, +1)
	p := &plan{backend: b, spec: spec, builds: map[string]int{}}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, image := range spec.Images {
		p.builds[image] = b.builds[image]
	}
	return p, nil
}

// TrimParked deletes the oldest first.
func (b *Backend) TrimParked(ctx context.Context, keep int) error {
	if err := b.call(ctx, "TrimParked"); err != nil {
		return err
	}
	for _, c := range b.Clusters() {
		if b.Ledger().Parked > keep {
			c.move(parked, deleted)
		}
	}
	return nil
}

type plan struct {
	backend *Backend
	spec    backend.Spec
	builds  map[string]int
}

func (p *plan) Key() string {
	spec := p.spec
	spec.Scenario, spec.Found = nil, nil
	key, _ := json.Marshal([]any{spec, p.builds}) // plain data
	return string(key)
}

func (p *plan) Notes() []string { return []string{"the cluster is a fake"} }

func (p *plan) Close() { p.backend.count(&p.backend.ledger.Plans, -1) }

// startTime is long enough for starts to overlap.
const startTime = 50 * time.Millisecond

func (p *plan) Create(ctx context.Context, _ string) (backend.Cluster, error) {
	b := p.backend
	b.count(&b.ledger.Up, +1)
	sleep(ctx, startTime)
	if err := b.call(ctx, "Create"); err != nil {
		b.count(&b.ledger.Up, -1)
		return nil, err
	}
	return p.newCluster(), nil
}

func (p *plan) newCluster() *Cluster {
	b := p.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &Cluster{
		Spec: p.spec, Builds: maps.Clone(p.builds),
		backend: b, key: p.Key(), name: fmt.Sprint("fake-", len(b.clusters)),
	}
	c.boot()
	b.clusters = append(b.clusters, c)
	return c
}

func (p *plan) Unpark(ctx context.Context, used bool) (backend.Cluster, bool) {
	if used && p.backend.call(ctx, "Unpark") != nil {
		return nil, false
	}
	for _, c := range p.backend.Clusters() {
		if c.key == p.Key() && (used || c.namespaces.Load() == 0) && c.move(parked, up) {
			return c, true
		}
	}
	return nil, false
}
