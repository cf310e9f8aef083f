package catalogue_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

type recording struct {
	path     string
	scenario *scenario.Scenario
	verdict  judge.Verdict
}

// recordings returns a scenario's real runs, which `go run ./hack/recordings` keeps as NAME.CASE.VERDICT.jsonl.gz.
func recordings(t *testing.T, s *scenario.Scenario) (all []recording) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/recordings/" + s.Name + ".*")
	for _, path := range paths {
		parts, variant := strings.Split(filepath.Base(path), "."), s
		if parts[1] != "default" {
			var err error
			variant, err = s.Variant(parts[1])
			assert.NilError(t, err)
		}
		all = append(all, recording{path, variant, judge.Verdict(parts[2])})
	}
	return all
}

func eachScenario(t *testing.T, test func(*testing.T, *scenario.Scenario)) {
	t.Helper()
	all, err := catalogue.All()
	assert.NilError(t, err)
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// bugEverHolds looks at each moment: a sound release must not pass through the bug's signature on its way.
func bugEverHolds(t *testing.T, r recording) (held bool) {
	t.Helper()
	var vars scenario.Vars
	assert.NilError(t, timeline.Scan(r.path, func(e *timeline.Entry) {
		if e.Judging != nil {
			vars = e.Judging.Vars
		}
	}))
	j, err := judge.New(r.scenario, vars)
	assert.NilError(t, err)
	assert.NilError(t, timeline.Scan(r.path, func(e *timeline.Entry) {
		j.Observe(e)
		held = held || j.BugHolds()
	}))
	return held
}

func TestReplays(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario.Scenario) {
		var seen []judge.Verdict
		for _, r := range recordings(t, s) {
			outcome, err := judge.Replay(r.scenario, judge.File(r.path))
			assert.NilError(t, err)
			assert.Check(t, cmp.Equal(outcome.Verdict, r.verdict), "%s: %v", r.path, outcome)
			assert.Check(t, cmp.Equal(bugEverHolds(t, r), r.verdict == judge.Bug), r.path)
			seen = append(seen, r.verdict)
		}
		assert.Check(t, slices.Contains(seen, judge.Bug) && slices.Contains(seen, judge.Fixed),
			"it has recordings of %v", seen)
	})
}

// What a user would paste is the events, the journal and log lines, and the objects.
func TestRealOutputIsIdentified(t *testing.T) {
	// Its message is in the scheduler's log, which a run on a shared cluster does not record.
	unrecorded := []string{"scheduling-event-lost"}
	// Their messages are those of the drivers in the reports.
	unrecorded = append(unrecorded, "csi-shared-handle", "dra-admin-same-device")
	// These print no message. Their phrases are a person's words, which identify's own tests have.
	unrecorded = append(unrecorded, "cronjob-every-late", "endpoints-mirror-ready", "job-deadline-lost",
		"log-timestamps", "phase-during-reinit", "pod-ip-vanishes", "ready-before-startup", "sidecar-term-late",
		"startup-probe-restart", "static-pod-overlap")
	all, err := catalogue.All()
	assert.NilError(t, err)
	// A stripped recording has next to no journal, and so could hardly match by mistake.
	isMessage := func(p scenario.Phrase) bool { return !p.IsDescription() }
	ordinaryLines := 0
	eachScenario(t, func(t *testing.T, s *scenario.Scenario) {
		for _, r := range recordings(t, s) {
			var output strings.Builder
			assert.NilError(t, timeline.Scan(r.path, func(e *timeline.Entry) {
				switch {
				case e.Object != nil:
					output.Write(e.Object.State)
				case e.Event != nil || e.Journal != nil || e.Log != nil:
					output.WriteString(judge.Describe(e) + "\n")
				case e.Step != nil:
					output.WriteString(e.Step.Output + "\n" + strings.Join(e.Step.Warnings, "\n"))
				}
			}))
			search, err := identify.NewSearch(all)
			assert.NilError(t, err)
			assert.NilError(t, search.Read(r.path, strings.NewReader(output.String())))
			matches, err := search.Matches()
			assert.NilError(t, err)
			at := slices.IndexFunc(matches, func(m identify.Match) bool { return m.Scenario.Name == s.Name })
			switch {
			case r.verdict == judge.Healthy:
				ordinaryLines += strings.Count(output.String(), "journal of ")
				for _, m := range matches {
					t.Errorf("%s looks like %s: %v", r.path, m.Scenario.Name, m.Evidence)
				}
			case r.verdict == judge.Bug && slices.ContainsFunc(s.Phrases, isMessage) &&
				!slices.Contains(unrecorded, s.Name):
				assert.Check(t, at == 0 || (at > 0 && matches[0].Generic), "%s ranks %d of %d", r.path, at+1, len(matches))
			}
		}
	})
	assert.Check(t, ordinaryLines >= 20, "the healthy recordings have only %d journal lines", ordinaryLines)
}

func TestCasesAgreeWithTheSweep(t *testing.T) {
	eachScenario(t, func(t *testing.T, s *scenario.Scenario) {
		_, err := os.Stat(filepath.Join("../../scenarios", s.Name, "README.md"))
		assert.Check(t, err)
		measured := catalogue.MeasurementOf(s).Verdicts
		for _, c := range s.Cases {
			if s.Fidelity == "exact" && !c.IsControl() {
				assert.Check(t, cmp.Equal(measured[c.Kubernetes], judge.Verdict(c.Expect)), c.Kubernetes)
			}
		}
	})
}

func TestThePageIsCurrent(t *testing.T) {
	all, err := catalogue.All()
	assert.NilError(t, err)
	measured, err := catalogue.Measurements()
	assert.NilError(t, err)
	golden.Assert(t, string(catalogue.Page(all, measured)), "../../../docs/catalogue.md")
}
