package hunt

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

// commandActivity is that of a command which runs for 20 seconds, and has an operator from the sixth on.
func commandActivity(t *testing.T) (*scenario.Scenario, Activity) {
	t.Helper()
	s, err := load.Options{}.Bare()
	assert.NilError(t, err)
	operator := json.RawMessage(`{"metadata": {"name": "operator-0", "namespace": "its-own"},
		"spec": {"nodeName": "control-plane"}, "status": {"phase": "Running"}}`)
	activity, err := Observe(s, func(visit func(*timeline.Entry), _ ...string) error {
		visit(&timeline.Entry{Start: &timeline.Start{Namespace: "default"}})
		visit(&timeline.Entry{At: 100 * time.Second, Judging: &timeline.Mark{}})
		visit(&timeline.Entry{At: 106 * time.Second,
			Object: &timeline.Object{Kind: "Pod", Namespace: "its-own", Name: "operator-0", State: operator}})
		visit(&timeline.Entry{At: 123 * time.Second, Exit: &timeline.Exit{Ended: 120 * time.Second}})
		return nil
	})
	assert.NilError(t, err)
	return s, activity
}

func TestFaultsStrikeWhileACommandRunsAndLeaveItTheAPIServer(t *testing.T) {
	s, activity := commandActivity(t)
	var kills []string
	for _, candidate := range Plan(s, activity, 1, nil) {
		text := candidate.String()
		assert.Assert(t, !strings.Contains(text, "restart: apiserver") && !strings.Contains(text, "etcd") &&
			!strings.Contains(text, "reboot"), text)
		if candidate.Kind() == "kill" {
			kills = append(kills, text)
		}
	}
	const kill = "{kill: pod/operator-0, namespace: its-own} %s into the command"
	assert.DeepEqual(t, kills, []string{fmt.Sprintf(kill, "8s"), fmt.Sprintf(kill, "12s"), fmt.Sprintf(kill, "16s")})
}

func TestAFindingSaysWhenItsFaultsStrikeTheCommand(t *testing.T) {
	s, _ := commandActivity(t)
	pair := Candidate{
		{After: 1, Into: 12 * time.Second, Fault: "kill: pod/operator-0, namespace: its-own"},
		{After: 1, Into: 4 * time.Second, Fault: "restart: kubelet"},
	}
	var found *Finding
	Run(t.Context(), Config{
		Scenario: s, Plan: []Candidate{pair}, Found: func(f *Finding) { found = f },
		Test: func(_ context.Context, s *scenario.Scenario, _ int) result.Result {
			faults := slices.DeleteFunc(slices.Clone(s.Steps), func(step scenario.Step) bool { return step.Fault == nil })
			if len(faults) < 2 {
				return result.Result{Verdict: judge.Fixed, ExitCode: new(0)}
			}
			return result.Result{Verdict: judge.Bug, ExitCode: new(1)}
		},
	})
	assert.Assert(t, found != nil)
	assert.Check(t, cmp.Equal(found.Symptom, "the command fails"))
	assert.Check(t, cmp.Equal(fmt.Sprint(found.Scenario.Steps),
		"[start the command sleep 4s fault: restart kubelet sleep 8s fault: kill pod/operator-0]"))
}
