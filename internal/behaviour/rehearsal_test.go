package behaviour_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/timeline"
)

func step(name string, answers ...timeline.Answer) entries {
	return entries{{Step: &timeline.Step{Name: name}}, {Step: &timeline.Step{Name: name, Ended: true, Answers: answers}}}
}

// timed records each entry of traffic a second after the last, and gives each request and failure the time of its
// entry.
func timed(t *testing.T, all entries) string {
	t.Helper()
	var text []byte
	start := timeline.Entry{Start: &timeline.Start{Version: timeline.Version, Namespace: "run-1"}}
	var now time.Duration
	for _, e := range slices.Concat(entries{start}, step("install"), all) {
		now += time.Millisecond
		if e.At = now; e.Traffic != nil {
			now += time.Second
			e.At, e.Traffic = now, new(*e.Traffic)
			e.Traffic.Until, e.Traffic.Failures = e.At, slices.Clone(e.Traffic.Failures)
			for i := range e.Traffic.Failures {
				e.Traffic.Failures[i].At = e.At
			}
		}
		line, err := json.Marshal(e)
		assert.NilError(t, err)
		text = append(append(text, line...), '\n')
	}
	path := filepath.Join(t.TempDir(), "timeline.jsonl")
	assert.NilError(t, os.WriteFile(path, text, 0o600))
	return path
}

// requests takes a letter for each second: . is answered, x fails, and m has never answered.
func requests(pods int, seconds string) (all entries) {
	for _, letter := range seconds {
		sent := &timeline.Traffic{Step: "traffic", Name: "web", Namespace: "run-1", Port: 80, Pods: pods}
		sent.Requests, sent.Interval, sent.Mute = 13, time.Second/13, letter == 'm'
		if letter != '.' {
			sent.Failures = []timeline.Failure{{}}
		}
		all = append(all, timeline.Entry{Traffic: sent})
	}
	return all
}

func rehearsed(t *testing.T, allowed time.Duration, parts ...entries) behaviour.Findings {
	t.Helper()
	_, s := probeOf(t, "1.33.4")
	moments, err := behaviour.Read(timed(t, slices.Concat(parts...)), s)
	assert.NilError(t, err)
	found, _ := behaviour.Compare(moments, allowed).WithoutNormal()
	return found
}

func drain(uids ...string) entries {
	return entries{
		{Step: &timeline.Step{Name: "upgrade"}},
		{Upgrade: &timeline.Upgrade{Stage: "drain of worker", To: "1.34.3"}}, {Upgrade: &timeline.Upgrade{Evicts: uids}},
	}
}

func TestWhatARehearsalFinds(t *testing.T) {
	old, replaced := entries{pod("a", "True", 0)}, entries{gone(pod("a", "", 0)), pod("b", "True", 0)}
	calm, upgrade, again := requests(2, "..."), drain(), step("deploy-2")
	backup := func(name, rejected string, unfinished bool) entries {
		return step(name, timeline.Answer{Object: "cronjob/backup", Rejected: rejected, Unfinished: unfinished})
	}
	blocked := entries{{Step: &timeline.Step{Name: "upgrade", Ended: true, ExitCode: 1, Answers: []timeline.Answer{
		{Object: "poddisruptionbudget/web", Rejected: "the drain cannot finish"},
	}}}}
	for name, c := range map[string]struct {
		parts   []entries
		allowed time.Duration
		want    string
	}{
		"a drain moves a pod": {[]entries{old, drain("a"), replaced, again}, 0, ""},
		"something else does": {[]entries{old, drain("other"), replaced, again}, 0, "deployment/web: pod replaced"},
		"a pod restarts before that": {[]entries{old, drain("a"), {pod("a", "True", 1)}, replaced, again}, 0,
			"deployment/web: container restarted"},
		"each pod crashes as it starts": {
			[]entries{{pod("a", "False", 1), pod("a", "True", 1)}, drain("a"), {pod("b", "False", 2), gone(old[0]),
				pod("b", "True", 2)}, again}, 0, "",
		},
		"a deployment repairs it": {
			[]entries{old, drain("a"), {gone(old[0]), pod("b", "False", 0)}, again, {pod("b", "True", 0)}}, 0,
			"deployment/web: not ready",
		},
		"a budget": {
			[]entries{old, upgrade, blocked, again}, 0, "poddisruptionbudget/web: blocks a drain",
		},
		"a CronJob": {
			[]entries{backup("cronjobs", "", false), upgrade, again, backup("cronjobs-2", "its Job has failed", false)}, 0,
			"cronjob/backup: not completed",
		},
		"one that never ran": {
			[]entries{backup("cronjobs", "failed", false), upgrade, again, backup("cronjobs-2", "failed", false)}, 0, "broken",
		},
		"a slow one": {
			[]entries{backup("cronjobs", "late", true), upgrade, again, backup("cronjobs-2", "late", true)}, 0, "",
		},
		"no request fails": {[]entries{calm, upgrade, calm, again, calm}, 0, ""},
		"one does": {[]entries{calm, upgrade, requests(2, "x..."), again}, 0,
			"service/web: requests fail"},
		"within an allowance": {[]entries{calm, upgrade, requests(2, "xx..."), again}, 2 * time.Second, ""},
		"beyond it": {[]entries{calm, upgrade, requests(2, "xxxx..."), again}, 2 * time.Second,
			"service/web: requests fail"},
		"before the upgrade": {[]entries{requests(2, ".x..."), upgrade, calm, again}, 0, ""},
		"of one replica":     {[]entries{requests(1, "..."), upgrade, requests(1, "xxxxxxxx..."), again}, 0, ""},
		"that a deployment brings back": {
			[]entries{requests(1, "..."), upgrade, requests(1, "xxxxx"), again, requests(1, "x...")}, time.Hour,
			"service/web: stops answering",
		},
		"in a restart": {[]entries{calm, step("next"), step("restart"), requests(2, "xx...")}, 0, ""},
		"a running Job fails": {[]entries{job("Running"), upgrade, again, job("Failed", "Failed")}, 0,
			"job/load: not completed"},
		"a new budget lets none go": {
			[]entries{
				step("next")[:1],
				applied(
					`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, status: {expectedPods: 2, desiredHealthy: 2}}`),
			},
			0, "poddisruptionbudget/web: blocks a drain",
		},
		"which stays away": {[]entries{requests(1, "..."), upgrade, again, requests(1, "xxxxxx")}, time.Hour,
			"service/web: stops answering"},
		"a port that is dead": {[]entries{requests(2, "mmm"), upgrade, again, requests(2, "mmm")}, 0, ""},
	} {
		found := rehearsed(t, c.allowed, c.parts...)
		assert.Check(t, cmp.Equal(strings.Join(describe(found), " "), c.want), name)
	}
}

func TestAHookIsJudgedByItsLatestRun(t *testing.T) {
	failed := job("Failed", "Failed")
	failed[2] = barePod(`name: load-y, generateName: load-, ownerReferences: [{kind: Job, name: load, controller: true}]`,
		"Failed")
	found := rehearsed(t, 0, step("deploy")[:1], job("Succeeded", "Complete"), drain(), step("deploy-2")[:1], failed)
	assert.DeepEqual(t, describe(found), []string{"job/load: not completed"})
}

func TestAGapIsLaidAtItsStage(t *testing.T) {
	found := rehearsed(t, 0, requests(1, "..."), drain(), requests(1, "xxx."), step("deploy-2"), requests(1, "..."))
	assert.Assert(t, cmp.Len(found.Traffic, 1))
	figures := found.Traffic[0]
	assert.Check(t, figures.Requests == 130 && figures.Failed == 3 && figures.OneReplica, "%+v", figures)
	assert.Assert(t, cmp.Len(figures.Gaps, 1))
	assert.Check(t, cmp.Equal(figures.Gaps[0].During, "drain of worker"))
}

func TestOneReplicaThatOnlyTheRollbackBringsBackHasFailed(t *testing.T) {
	moved := func(onNext, onRollback string) []string {
		return describe(rehearsed(t, 0,
			requests(1, "..."), step("next"), requests(1, onNext), step("rollback"), requests(1, onRollback)))
	}
	assert.Check(t, cmp.Len(moved("xxxx...", "xxxx..."), 0))
	assert.DeepEqual(t, moved(".xxxxx", "xx..."), []string{"service/web: stops answering"})
}

func TestTimeoutsOnASlowHostAreNoDifferenceAndNoPass(t *testing.T) {
	late := requests(2, "x")
	late[0].Traffic.Failures[0].Error = "timeout"
	found := rehearsed(t, 0, requests(2, "..."), drain(), late, entries{{Slow: &timeline.Slow{Factor: 5}}},
		step("deploy-2"), requests(2, "..."))
	assert.Check(t, cmp.Len(found.Differences, 0))
	assert.Check(t, cmp.Contains(found.Doubt, "too slow"))
}

func TestAPortThatHasNeverAnsweredIsNotTried(t *testing.T) {
	found := rehearsed(t, 0, requests(2, "mmm"), drain(), step("deploy-2"), requests(2, "mmm"))
	assert.Check(t, len(found.Tried) == 0 && len(found.Traffic) == 0)
	assert.Check(t, cmp.Contains(strings.Join(found.Untried, "\n"), "service/web: it has never answered"))
}
