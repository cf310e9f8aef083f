package run_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/run/runtest"
	"github.com/relapse-project/relapse/internal/timeline"
)

func TestIdleTimeIsSkippedOnlyWhereThatIsAskedForAndCanBeDone(t *testing.T) {
	const (
		steps = `
steps: [{sleep: 2m}, {name: say, exec: {in: node, command: [echo, WORD]}}]
fixed: [{step: {name: say, exitCode: 0}}]`
		skip = "cluster: {clock: skip}"
	)
	for name, test := range map[string]struct {
		cluster, flag, word string
		byDefault           string
		forbidden           bool
		loseAfter           time.Duration
		// note is empty if nothing is to be said of the clock.
		note string
	}{
		"by default":           {},
		"by the scenario":      {cluster: skip, note: "skipped 2m0s"},
		"by the flag":          {flag: "skip", note: "skipped 2m0s"},
		"against the flag":     {cluster: skip, flag: "real"},
		"as in a hunt":         {byDefault: "skip", note: "skipped 2m0s"},
		"against a hunt":       {cluster: "cluster: {clock: real}", byDefault: "skip"},
		"on another host":      {cluster: skip, forbidden: true, note: "real speed"},
		"with a kernel's time": {cluster: skip, word: "/proc/uptime", note: "real speed: the scenario has"},
		"if a process is lost": {cluster: skip, loseAfter: time.Minute, note: "real speed: on control-plane, a program"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := fake.New(t)
				b.ForbidsClocks, b.LoseClockAfter = test.forbidden, test.loseAfter
				s := fake.Scenario(t, test.cluster+strings.Replace(steps, "WORD", "x"+test.word, 1))
				job := jobOn(s, 34)
				job.DefaultClock = test.byDefault
				got := runtest.NewHost(t, b, runtest.FixedIn32).Command(run.Options{Clock: test.flag}).
					Run(t.Context(), job)
				assert.Equal(t, got.Verdict, judge.Fixed, got.Reason)
				notes := strings.Join(got.Notes, "\n")
				assert.Check(t, cmp.Contains(notes, test.note))
				assert.Check(t, strings.Contains(notes, "clock") == (test.note != ""), notes)
				assert.Check(t, (got.Seconds < 120) == strings.Contains(test.note, "skipped"), got.Seconds)
				assert.Check(t, got.ClusterSeconds >= 120 && got.ClusterSeconds < 180, got.ClusterSeconds)
				var end time.Duration
				assert.NilError(t, timeline.Scan(got.Recording, func(e *timeline.Entry) { end = e.At }))
				assert.Check(t, end >= 2*time.Minute, "the timeline ends at %s", end)
			})
		})
	}
}

func TestAWrongClockIsSkippedWhereItWouldNotBeLikeARealOne(t *testing.T) {
	for want, test := range map[string]struct {
		forbidden bool
		command   string
	}{
		"no node's clock can be set": {true, "[date]"},
		"the time of a file":         {false, "[stat, -c, '%Y', /tmp/heartbeat]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := fake.New(t)
			b.ForbidsClocks = test.forbidden
			s := fake.Scenario(t, "steps: [{fault: {clock: 1h}}, {exec: {in: node, command: "+test.command+"}}]\n"+
				"fixed: [{pod: {name: web, phase: Running}}]")
			got := runtest.NewHost(t, b, runtest.FixedIn32).Command(run.Options{}).Run(t.Context(), jobOn(s, 34))
			assert.Equal(t, got.Verdict, judge.Skipped)
			assert.Check(t, cmp.Contains(got.Reason, want))
		})
	}
}

func TestALaneThatLosesItsClockAnswersOnTheRealOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fake.New(t)
		b.LoseClockAfter = time.Minute
		s := fake.Scenario(t, `cluster: {clock: skip}
steps: [{sleep: 2m}, {name: say, exec: {in: node, command: [echo]}}]
fixed: [{step: {name: say, exitCode: 0}}]`)
		lane := runtest.NewHost(t, b, runtest.FixedIn32).Command(run.Options{}).NewLane(t.Context())
		defer lane.Close(t.Context())
		for range 2 {
			got := lane.Run(t.Context(), jobOn(s, 34), false)
			assert.Equal(t, got.Verdict, judge.Fixed, got.Reason)
			assert.Check(t, cmp.Contains(strings.Join(got.Notes, "\n"), "real speed: on control-plane, a program"))
		}
	})
}
