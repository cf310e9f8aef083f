package hunt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// operatorHunt is the example as a hunt has it after its clean runs. The recording is from a real hunt.
func operatorHunt(t *testing.T) (*scenario.Scenario, Activity) {
	t.Helper()
	const folder = "../../../examples/operator/"
	source := app.Source{Paths: []string{folder + "operator.yaml", folder + "ticket.yaml"}}
	source.Images = map[string]string{"ticket-operator": "ticket-operator:v1"}
	s, err := Application(t.Context(), source, nil, nil)
	assert.NilError(t, err)
	clean, err := Observe(s, judge.File("testdata/operator-clean.jsonl.gz"))
	assert.NilError(t, err)
	s, err = Watched(s, clean)
	assert.NilError(t, err)
	return s, clean
}

func TestAPlanFollowsWhatTheControllerDid(t *testing.T) {
	s, clean := operatorHunt(t)
	assert.DeepEqual(t, s.Cluster.Record, []string{"ticket.example.com", "configmaps"})
	targets, err := clean.Controllers([]string{"deploy/operator"})
	assert.NilError(t, err)
	plan := Causes(s, []Activity{clean}, targets, nil)
	var attempts []Attempt
	for _, candidate := range plan {
		_, err := variant{faults: candidate}.of(s)
		assert.Check(t, err, candidate)
		assert.Check(t, candidate.Check(s))
		attempts = append(attempts, Attempt{Candidate: candidate, Fate: Survived})
	}
	tried, _ := Coverage(plan, attempts[1:])
	assert.DeepEqual(t, tried, []string{
		"crashed after 2 of 3 writes", // those of the second creation are the same again
		"crashed before it saw 2 of 2 changes", "gave it 3 of 3 old views", "hid 2 of 2 brief states",
		"lost the reply to 3 of 3 writes", "refused 3 of 3 writes",
	})
	_, err = clean.Controllers([]string{"deployment/operater"})
	assert.ErrorContains(t, err, "those that did: deployment/operator")
}

// fakeRun has an extra ConfigMap at each settle step of which leaves says so.
func fakeRun(s *scenario.Scenario, met bool, leaves func(step string) bool) judge.Recording {
	return func(visit func(*timeline.Entry), _ ...string) error {
		visit(&timeline.Entry{Start: &timeline.Start{Namespace: "run-a"}})
		for i, step := range s.Steps {
			visit(&timeline.Entry{Step: &timeline.Step{Index: i, Name: step.Name}})
			if step.Fault != nil {
				visit(&timeline.Entry{Fault: &timeline.Fault{ID: i}})
				visit(&timeline.Entry{Effect: &timeline.Effect{ID: i, Met: map[bool]int{true: 1}[met]}})
			}
			extra := &timeline.Object{APIVersion: "v1", Kind: "ConfigMap", Namespace: "run-a", Name: "extra", UID: "1"}
			if step.Settle > 0 && leaves(step.Name) {
				extra.State = []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}`)
			}
			visit(&timeline.Entry{Object: extra})
			visit(&timeline.Entry{Step: &timeline.Step{Index: i, Name: step.Name, Ended: true}})
		}
		return nil
	}
}

func TestADeviationIsAFindingOnlyIfItLastsAndNeedsItsFault(t *testing.T) {
	s, clean := operatorHunt(t)
	targets, _ := clean.Controllers(nil)
	crash := Causes(s, []Activity{clean}, targets, nil)[:1]
	reference, err := behaviour.ReadConduct(s, fakeRun(s, false, func(string) bool { return false }))
	assert.NilError(t, err)
	const both = "created created-later"
	for name, c := range map[string]struct {
		// These name the steps that have the extra object: in the first run, on a fresh cluster, and without the fault.
		first, fresh, control string
		idle, secret          bool
		want                  Fate
	}{
		"nothing differs":         {want: Survived},
		"it lasts":                {first: both, fresh: both, want: Found},
		"it is put right":         {first: both, fresh: "created", want: Dismissed},
		"it was the used cluster": {first: both, want: Unconfirmed},
		"it comes with time":      {first: both, fresh: both, control: "created-later", want: Unconfirmed},
		"it was there before":     {first: "installed", want: Untested},
		"it then came earlier":    {first: both, fresh: "installed " + both, want: Unconfirmed},
		"nothing met the fault":   {first: both, fresh: both, idle: true, want: Unconfirmed},
		"its name is a secret":    {first: both, fresh: both, secret: true, want: Unconfirmed},
	} {
		var screened, confirming *scenario.Scenario
		var got Attempt
		var found *Finding
		oracles := &Oracles{
			Baseline: behaviour.Baseline{Clean: []behaviour.Conduct{reference}, Since: "install"},
			Discard:  func(result.Result) {}, IsSecret: func(string) bool { return c.secret },
			Screen: func(_ context.Context, built *scenario.Scenario) result.Result {
				screened = built
				return result.Result{Verdict: judge.Fixed, Recording: "first"}
			},
			Recording: func(made result.Result) judge.Recording {
				built, steps := confirming, c.fresh
				if made.Recording == "first" {
					built, steps = screened, c.first
				}
				return fakeRun(built, !c.idle, func(step string) bool {
					return slices.Contains(strings.Fields(steps), step)
				})
			},
		}
		Run(t.Context(), Config{
			Scenario: s, Plan: crash, Oracles: oracles, Tried: func(a Attempt) {
				got = a
			}, Found: func(f *Finding) {
				found = f
			},
			Test: func(_ context.Context, built *scenario.Scenario, _ int) result.Result {
				steps := c.control
				if len(built.APIFaults()) > 0 {
					steps, confirming = c.fresh, built
				}
				return result.Result{Verdict: map[bool]judge.Verdict{true: judge.Bug,
					false: judge.Fixed}[strings.Contains(steps, "later")]}
			},
		})
		assert.Check(t, cmp.Equal(got.Fate, c.want), "%s: %s", name, got.Why)
		if found != nil {
			assert.Check(t, cmp.Equal(found.Oracle, behaviour.EndState))
			assert.Check(t, cmp.DeepEqual(found.Diff[2:],
				[]string{"- configmap/extra does not exist", "+ configmap/extra exists"}))
			assert.Check(t, cmp.Equal(fmt.Sprint(found.Scenario.Bug),
				"[step: {name: created-later} object: {ref: configmap/extra}, for: 2s]"))
		}
	}
}

func TestAPlanFromBeforeCausesGoesOnWithThoseAhead(t *testing.T) {
	s, clean := operatorHunt(t)
	targets, _ := clean.Controllers(nil)
	causes, general := Causes(s, []Activity{clean}, targets, nil), Plan(s, clean, 1, nil)
	h := &hunting{Options: Options{Shard: 1, Shards: 1}, state: state{Plan: slices.Clone(general)}}
	assert.NilError(t, h.takePlan(causes, general))
	assert.DeepEqual(t, h.Plan, slices.Concat(causes, general))

	h.Plan = Plan(s, clean, 2, nil)
	assert.ErrorContains(t, h.takePlan(causes, general), "name another folder with --out")
}

func TestAControllerMayExitIfARequestFailsWhileItStarts(t *testing.T) {
	const api = "api: {client: deployment/operator}"
	for fault, want := range map[Injection]bool{
		{Fault: api, Cause: RefusedWrite}: false, {Fault: api, Cause: LostReply}: false,
		{Fault: api, Cause: CrashAfterWrite}: true, {Fault: api, Cause: RefusedWrite, After: 3}: true,
	} {
		v := variant{faults: Candidate{fault}}
		assert.Check(t, cmp.Equal(v.counts(behaviour.Deviation{Oracle: behaviour.Crash}), want), fault)
		assert.Check(t, v.counts(behaviour.Deviation{Oracle: behaviour.NeverSettles}), fault)
	}
}

func TestTheQuietAfterARebootIsNotSettling(t *testing.T) {
	s, _ := operatorHunt(t)
	settle := slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.Name == "created" })
	built, err := variant{faults: Candidate{{After: settle, Fault: "reboot: node/control-plane"}}}.of(s)
	assert.NilError(t, err)
	assert.Equal(t, built.Steps[settle+1].Sleep, scenario.Duration(rebootRecovery))
}

func TestAControllerThatRBACRefusesIsToldFromNone(t *testing.T) {
	for line, want := range map[string]string{
		"starting":                      "check the sample, and the logs in results/a",
		"vaults is forbidden: User ...": "check its roles, since pod/operator logs: vaults is forbidden",
	} {
		recording := func(visit func(*timeline.Entry), _ ...string) error {
			visit(&timeline.Entry{Log: &timeline.Line{Pod: "operator", Message: line}})
			return nil
		}
		assert.Check(t, cmp.ErrorContains(noController(recording, "results/a"), want))
	}
}
