package engine

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
)

func TestClustersFitTheScarcestResource(t *testing.T) {
	const gib = 1 << 30
	for want, room := range map[string]Room{
		"6 cores":   {Cores: 2, Memory: 24 * gib, Disk: 70 * gib, InotifyInstances: 8192},
		"2 inotify": {Cores: 16, Memory: 64 * gib, Disk: 500 * gib, InotifyInstances: 128},
		"1 inotify": {Cores: 16, Memory: 64 * gib, Disk: 500 * gib, InotifyInstances: 16},
		"3 memory":  {Cores: 8, Memory: 7 * gib},
		"1 memory":  {Cores: 8, Memory: gib},
		"4 disk":    {Cores: 8, Memory: 32 * gib, Disk: 4 * gib, InotifyInstances: 1024},
	} {
		count, limit := room.Clusters()
		assert.Check(t, fmt.Sprint(count, " ", limit) == want, "%+v gives %d by %s, want %s", room, count, limit, want)
	}
}

func TestWhichRegistriesMayBePulledFrom(t *testing.T) {
	users, private := &Engine{}, &Engine{Private: true}
	t.Setenv("RELAPSE_NO_PULL", "")
	for registry, want := range map[string]bool{
		"127.0.0.1:5000": true, "localhost:5000": true, "[::1]:5000": true,
		"localhost": false, "registry.test": false, "127.0.0.1.test:5000": false,
	} {
		assert.Check(t, private.mayPull(registry) == want, registry)
		assert.Check(t, users.mayPull(registry), registry)
	}
	t.Setenv("RELAPSE_NO_PULL", "1")
	assert.Check(t, !users.mayPull("127.0.0.1:5000"))
}
