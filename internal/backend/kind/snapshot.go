package kind

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/cache"
)

// snapshotFormat is part of each snapshot's key, so a change here only makes new snapshots.
const snapshotFormat = "1"

// kubeadm's certificates last a year, and a kubelet starts renewing its own after 255 days.
const snapshotLife = 180 * 24 * time.Hour

var errNoSnapshot = errors.New("there is no snapshot")

// snapshot is the initialised state of a cluster. It holds the cluster's keys.
type snapshot struct {
	Taken time.Time `json:"taken"`
	Admin []byte    `json:"admin"`
	// Checksum covers Admin and the states.
	Checksum string `json:"checksum"`

	states [][]byte
}

func (s *snapshot) checksum() string {
	hash := sha256.New()
	for _, content := range append([][]byte{s.Admin}, s.states...) {
		hash.Write(content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type snapshotStore struct {
	cache *cache.Cache
	entry string
}

const snapshotIndex = "snapshot.json"

func stateFile(dir string, node int) string {
	return filepath.Join(dir, fmt.Sprintf("node%d.tar", node))
}

func (s snapshotStore) load(nodes int, now time.Time) (*snapshot, error) {
	dir := s.cache.Path(s.entry)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errNoSnapshot
	}
	var saved snapshot
	index, err := os.ReadFile(filepath.Join(dir, snapshotIndex))
	err = errors.Join(err, json.Unmarshal(index, &saved))
	for i := range nodes {
		state, readErr := os.ReadFile(stateFile(dir, i))
		saved.states, err = append(saved.states, state), errors.Join(err, readErr)
	}
	switch age := now.Sub(saved.Taken); {
	case err != nil || saved.checksum() != saved.Checksum:
		return nil, errors.New("it is damaged")
	case age > snapshotLife:
		return nil, errors.New("its certificates are near their end")
	case age < 0:
		return nil, errors.New("it is from the future, so its certificates are not valid yet")
	}
	return &saved, nil
}

func (s snapshotStore) save(ctx context.Context, c *Cluster) error {
	admin, err := os.ReadFile(c.kubeconfig())
	if err != nil {
		return err
	}
	saved := &snapshot{Taken: time.Now(), Admin: admin, states: make([][]byte, len(c.nodes))}
	var suspended error
	if c.shape.balanced() {
		for _, node := range c.controlPlanes() {
			_, err := node.Run(ctx, protocol.AgentPath, "suspend-etcd")
			suspended = errors.Join(suspended, err) // only saving lets the others go on
		}
	}
	err = c.eachNode(func(i int, node *Node) error {
		state, err := node.Run(ctx, protocol.AgentPath, "save")
		saved.states[i] = []byte(state)
		return err
	})
	if err = errors.Join(suspended, err); err != nil {
		return err
	}
	return s.write(ctx, saved)
}

func (s snapshotStore) write(ctx context.Context, saved *snapshot) error {
	saved.Checksum = saved.checksum()
	if err := os.RemoveAll(s.cache.Path(s.entry)); err != nil {
		return err
	}
	_, err := s.cache.EntryFolder(ctx, s.entry, func(dir string) error {
		index, err := json.Marshal(saved)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, snapshotIndex), index, 0o600))
		for i, state := range saved.states {
			err = errors.Join(err, os.WriteFile(stateFile(dir, i), state, 0o600))
		}
		return err
	})
	return err
}

// restore starts new nodes from their images, and hands each its saved state.
func (c *Cluster) restore(ctx context.Context, saved *snapshot) error {
	if err := c.eachNode(func(i int, _ *Node) error { return c.runNode(ctx, i) }); err != nil {
		return err
	}
	if err := c.findAddresses(ctx); err != nil {
		return err
	}
	if err := c.startBalancer(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.introduce(ctx, saved.states), c.connect(ctx, saved.Admin)); err != nil {
		return err
	}
	return c.awaitReady(ctx)
}
