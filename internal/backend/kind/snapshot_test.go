package kind

import (
	"os"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/release"
)

func TestOnlyASoundSnapshotLoads(t *testing.T) {
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	store, now := snapshotStore{cache: c, entry: "snapshots/x"}, time.Now()
	problem := func(at time.Time) error {
		_, err := store.load(1, at)
		return err
	}
	assert.ErrorIs(t, problem(now), errNoSnapshot)
	assert.NilError(t,
		store.write(t.Context(), &snapshot{Taken: now, Admin: []byte("key"), states: [][]byte{[]byte("state")}}))
	assert.Check(t, problem(now.AddDate(0, 5, 0)))
	assert.Check(t, cmp.ErrorContains(problem(now.AddDate(0, 7, 0)), "certificates are near their end"))
	assert.Check(t, cmp.ErrorContains(problem(now.Add(-time.Hour)), "from the future"))
	path := stateFile(c.Path(store.entry), 0)
	info, err := os.Stat(path)
	assert.NilError(t, err)
	assert.Equal(t, info.Mode().Perm(), os.FileMode(0o600))
	assert.NilError(t, os.Truncate(path, 2))
	assert.Check(t, cmp.ErrorContains(problem(now), "damaged"))
}

func TestEveryPartOfAShapeIsInItsKey(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*Shape){
		"nothing": func(*Shape) {},
		"image":   func(s *Shape) { s.Nodes[0].Image = image.Image{ID: "other"} },
		"runtime": func(s *Shape) { s.Nodes[0].Runtime = "cri-o" },
		"labels":  func(s *Shape) { s.Nodes[0].Labels = map[string]string{"a": "b"} },
		"worker":  func(s *Shape) { s.Nodes = append(s.Nodes, NodeShape{}) },
		"kubelet": func(s *Shape) { s.Kubelet = []byte(`{"maxPods":1}`) },
		"gates":   func(s *Shape) { s.FeatureGates = map[string]bool{"X": false} },
		"cgroups": func(s *Shape) { s.CgroupV2 = true },
	} {
		shape := Shape{Version: release.Version{Minor: 30}, Nodes: []NodeShape{{}}}
		change(&shape)
		assert.Check(t, cmp.Equal(seen[shape.Key()], ""), name)
		assert.Check(t, cmp.Equal(shape.kindConfig(true).Networking.APIServerAddress, "127.0.0.1"))
		seen[shape.Key()] = name
	}
}
