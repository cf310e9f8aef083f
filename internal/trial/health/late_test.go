package health

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
)

func TestAnUpgradeExcusesOneLateRestart(t *testing.T) {
	for name, c := range map[string]struct {
		// pids has the process at each check, ten seconds apart. 0 is none.
		pids  []int
		fatal bool
	}{
		"between two checks": {[]int{7, 8, 8, 8}, false},
		"seen while down":    {[]int{7, 0, 0, 8, 8}, false},
		"twice":              {[]int{7, 8, 8, 9}, true},
		"too late":           {[]int{7, 7, 7, 7, 7, 8}, true},
		"never back":         {[]int{7, 0, 0, 0, 0, 0, 0, 0}, true},
	} {
		m := &Monitor{history: history{limits: limits{recovery: 45 * time.Second, stable: 5 * time.Second}}}
		m.ExpectRestart("n", []string{"etcd"})
		var passing, fatal error
		for i := 0; i < len(c.pids) && fatal == nil; i++ {
			etcd := backend.ComponentStatus{Node: "n", Component: protocol.Component{Name: "etcd", PID: c.pids[i]}}
			if etcd.PID == 0 {
				etcd.Problem = protocol.NotRunning
			}
			passing, fatal = m.assess([]backend.ComponentStatus{etcd}, 0, time.Now().Add(time.Duration(i)*10*time.Second))
		}
		assert.Check(t, cmp.Equal(fatal != nil, c.fatal), name)
		if notes, _ := m.Notes(); !c.fatal {
			assert.Check(t, passing == nil && len(notes) == 1, name)
		}
	}
}
