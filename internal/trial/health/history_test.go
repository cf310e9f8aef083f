package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
)

func TestRule4ABrokenClusterIsAnError(t *testing.T) {
	problems := map[string]string{"well": "", "gone": protocol.NotRunning, "slow": "is not healthy"}
	// Each check is "SECOND EPOCH PID STATE ANSWER".
	for name, checks := range map[string]string{
		"a sound cluster":           "0 0 7 well ok; 3 0 7 well ok",
		"a process that is gone":    "0 0 7 well ok; 3 0 0 gone fatal",
		"one that came back":        "0 0 7 well ok; 3 0 8 well fatal",
		"one that no fault touched": "0 0 7 well ok; 3 2 8 well fatal",
		"a slow answer must pass":   "0 0 7 well ok; 3 0 7 slow wait; 6 0 7 well wait; 12 0 7 well wait; 13 0 7 well ok",
		"and must not last":         "0 0 7 well ok; 3 0 7 slow wait; 30 0 7 slow fatal",
		"recovery from a step":      "0 2 0 gone wait; 60 2 8 slow wait; 65 2 8 well ok; 73 2 0 gone fatal",
		"a step that broke it":      "0 2 0 gone wait; 95 2 0 gone fatal",
		"a first check that is bad": "0 0 0 gone fatal",
	} {
		v := history{limits: limits{
			recovery: 90 * time.Second, slowAnswer: 20 * time.Second, stable: 5 * time.Second, longestFor: 10 * time.Second,
		}}
		for check := range strings.SplitSeq(checks, ";") {
			var second, epoch, pid int
			var state, want string
			_, err := fmt.Sscan(check, &second, &epoch, &pid, &state, &want)
			assert.NilError(t, err)
			part := backend.ComponentStatus{
				Node: "n", Component: protocol.Component{Name: "kubelet", PID: pid, Problem: problems[state]},
			}
			got := "ok"
			if passing, fatal := v.assess([]backend.ComponentStatus{part}, epoch, time.Unix(int64(second), 0)); fatal != nil {
				got = "fatal"
			} else if passing != nil {
				got = "wait"
			}
			assert.Check(t, got == want, "%s: at %q got %s", name, check, got)
		}
	}
}
