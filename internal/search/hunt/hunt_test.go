package hunt

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func mustLoad(t *testing.T) *scenario.Scenario {
	t.Helper()
	s, err := load.File(fstest.MapFS{
		"pod.yaml": {Data: []byte("{apiVersion: v1, kind: Pod, metadata: {name: operator}}")},
		"scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: sound, isolation: namespace,
steps: [{apply: pod.yaml}, {wait: {pod: {name: operator, ready: true}}}, {sleep: 1s}],
bug: [{pod: {name: operator, phase: Failed}}], fixed: [{pod: {name: operator, phase: Running}}]}`)},
	}, "", "scenario.yaml")
	assert.NilError(t, err)
	return s
}

func activity() Activity {
	operator := Target{Name: "pod/operator"}
	running := Boundary{Restartable: []Target{operator}}
	return Activity{Boundaries: []Boundary{{}, running, running}, Nodes: []string{"control-plane"}, Writes: map[Write]int{
		{operator, "create", "configmaps"}: 2, {Target{Name: "scheduler"}, "create", "pods/binding"}: 1,
		{Target{Name: "kubelet"}, "patch", "pods/status"}: 5,
	}}
}

func TestAPlanDependsOnItsSeedAlone(t *testing.T) {
	s := mustLoad(t)
	plan := Plan(s, activity(), 7, nil)
	assert.DeepEqual(t, plan, Plan(s, activity(), 7, nil))
	assert.Check(t, !slices.EqualFunc(plan, Plan(s, activity(), 8, nil), slices.Equal))
	phase := func(c Candidate) int { return 2*len(c) + map[bool]int{true: 1}[len(c) == 1 && c[0].kind() == "api"] }
	assert.Check(t, slices.IsSortedFunc(plan, func(a, b Candidate) int { return phase(a) - phase(b) }),
		"plain faults, API faults, pairs")
	for _, candidate := range plan {
		_, err := variant{faults: candidate, confirming: true}.of(s)
		assert.NilError(t, err, candidate)
	}
	assert.Equal(t, len(Shard(plan, 1, 2))+len(Shard(plan, 2, 2)), len(plan))
	assert.Check(t,
		!slices.ContainsFunc(Shard(plan, 1, 2), func(c Candidate) bool { return len(Shard([]Candidate{c}, 2, 2)) > 0 }))
}

func TestAPlanLeavesOutWhatDidNotAct(t *testing.T) {
	for _, candidate := range Plan(mustLoad(t), activity(), 1, nil) {
		assert.Check(t, !strings.Contains(candidate.String(), "controller-manager"))
	}
}

// seen is what a fake cluster may make its verdict depend on.
type seen struct {
	faults     string
	confirming bool
	try        int
	*scenario.Scenario
}

func TestFindings(t *testing.T) {
	has := strings.Contains
	bugIf := func(condition bool) result.Result {
		return result.Result{Verdict: map[bool]judge.Verdict{true: judge.Bug, false: judge.Fixed}[condition]}
	}
	for name, c := range map[string]struct {
		test func(seen) result.Result
		want []string
	}{
		"nothing breaks it": {func(seen) result.Result { return bugIf(false) }, nil},
		"equal findings are one": {
			func(s seen) result.Result { return bugIf(has(s.faults, "restart kubelet")) },
			[]string{"{restart: kubelet} after step 3"},
		},
		"it recovers in time":   {func(s seen) result.Result { return bugIf(s.faults != "" && !s.confirming) }, nil},
		"it is flaky by itself": {func(s seen) result.Result { return bugIf(s.faults != "" || s.try == 1) }, nil},
		"a race is missed twice": {
			func(s seen) result.Result { return bugIf(has(s.faults, "kill etcd") && (!s.confirming || s.try == 2)) },
			[]string{"{kill: etcd} after step 3"},
		},
		"a fault meets no request": {
			func(seen) result.Result { return result.Result{Verdict: judge.Inconclusive, IdleFault: true} }, nil,
		},
		"a gap hides whether fixed held": {func(s seen) result.Result {
			if s.confirming {
				return bugIf(s.faults != "")
			}
			return result.Result{Verdict: judge.Inconclusive, InDoubt: true}
		}, nil},
		"neither signature holds": {func(s seen) result.Result {
			if has(s.faults, "kill etcd") && len(s.Bug) > 0 {
				return result.Result{Verdict: judge.Inconclusive}
			}
			return bugIf(has(s.faults, "kill etcd"))
		}, []string{"{kill: etcd} after step 3"}},
		"a wait never holds": {func(s seen) result.Result {
			wait := slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.Wait != nil })
			broken := has(s.faults, "crash after create pods/binding")
			if broken && wait >= 0 {
				return result.Result{Verdict: judge.Inconclusive, UnmetStep: wait + 1}
			}
			return bugIf(broken && s.Fixed[0].Pod.Ready != nil)
		}, []string{"{api: {client: scheduler, verb: create, resource: pods/binding, times: 1, crash: true}} before step 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustLoad(t)
			singles := slices.DeleteFunc(Plan(s, activity(), 1, nil), func(c Candidate) bool { return len(c) > 1 })
			assert.Check(t, cmp.DeepEqual(hunt(t, s, singles, c.test), c.want))
		})
	}
}

func TestAFindingHasOnlyTheFaultsThatItNeeds(t *testing.T) {
	plan := []Candidate{{
		{After: 1, Fault: "kill: etcd"}, {After: 2, Fault: "restart: kubelet"}, {After: 3, Fault: "restart: runtime"},
	}}
	got := hunt(t, mustLoad(t), plan, func(s seen) result.Result {
		both := strings.Contains(s.faults, "etcd") && strings.Contains(s.faults, "runtime")
		return result.Result{Verdict: map[bool]judge.Verdict{true: judge.Bug, false: judge.Fixed}[both]}
	})
	assert.DeepEqual(t, got, []string{"{kill: etcd} after step 1 and {restart: runtime} after step 3"})
}

func hunt(t *testing.T, s *scenario.Scenario, plan []Candidate, test func(seen) result.Result) (found []string) {
	t.Helper()
	Run(t.Context(), Config{
		Scenario: s, Plan: plan, Found: func(f *Finding) { found = append(found, f.Faults.String()) },
		Test: func(_ context.Context, built *scenario.Scenario, try int) result.Result {
			now := seen{try: try, Scenario: built, confirming: confirms(built)}
			for _, step := range built.Steps {
				if step.Fault != nil {
					now.faults += step.Fault.String() + "\n"
				}
			}
			return test(now)
		},
	})
	return found
}

func confirms(built *scenario.Scenario) bool {
	return time.Duration(built.Steps[len(built.Steps)-1].Sleep) >= fullRecovery
}

func TestARunThatGaveBugIsNeverForgotten(t *testing.T) {
	bug, fixed := result.Result{Verdict: judge.Bug}, result.Result{Verdict: judge.Fixed}
	unmet, broken := result.Result{Verdict: judge.Inconclusive, UnmetStep: 3}, result.Result{Verdict: judge.Error}
	for name, c := range map[string]struct {
		// The hunt's time is up once the runs are used up.
		runs     []result.Result
		want     Fate
		cutShort bool
	}{
		"it does not show again":       {[]result.Result{bug, fixed, fixed, fixed, fixed}, Unconfirmed, false},
		"the next runs give no answer": {[]result.Result{bug, broken, broken, broken, fixed}, Unconfirmed, false},
		"it shows without the fault":   {[]result.Result{unmet, bug, bug, fixed}, Unconfirmed, false},
		"the budget ends":              {[]result.Result{bug}, Unconfirmed, true},
		"it ends during the controls":  {[]result.Result{bug, bug, fixed}, Unconfirmed, true},
		"a wait was only late":         {[]result.Result{unmet, fixed, fixed, fixed, fixed}, Dismissed, false},
		"nothing is known of the wait": {[]result.Result{unmet, broken, broken, broken, fixed}, Untested, false},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var got Attempt
		Run(ctx, Config{
			Scenario: mustLoad(t), Plan: []Candidate{{{After: 1, Fault: "kill: etcd"}}}, Tried: func(a Attempt) { got = a },
			Test: func(context.Context, *scenario.Scenario, int) (next result.Result) {
				if next, c.runs = c.runs[0], c.runs[1:]; len(c.runs) == 0 {
					cancel()
				}
				return next
			},
		})
		cancel()
		assert.Check(t, got.Fate == c.want && got.CutShort == c.cutShort, "%s: %+v", name, got)
	}
}

func TestAFaultThatCannotBeBuiltGivesOnlyItsError(t *testing.T) {
	unfit := Candidate{{After: 1, Fault: "kill: nothing"}}
	s := mustLoad(t)
	_, err := variant{faults: unfit}.of(s)
	var got Attempt
	Run(t.Context(), Config{Scenario: s, Plan: []Candidate{unfit}, Tried: func(a Attempt) { got = a }})
	assert.Equal(t, got.Fate, Untested)
	assert.Error(t, err, got.Why)
}

func TestAResumedHuntConfirmsFirstWhatWasCutShort(t *testing.T) {
	plan := []Candidate{
		{{After: 1, Fault: "kill: etcd"}}, {{After: 2, Fault: "kill: etcd"}}, {{After: 3, Fault: "kill: etcd"}},
	}
	attempts := []Attempt{{Candidate: plan[0], Fate: Survived}, {Candidate: plan[2], Fate: Unconfirmed, CutShort: true}}
	assert.DeepEqual(t, Remaining(plan, attempts), []Candidate{plan[2], plan[1]})
	attempts = Enter(attempts, Attempt{Candidate: plan[2], Fate: Survived})
	assert.Check(t, len(attempts) == 2 && attempts[1].Fate == Unconfirmed)
	assert.DeepEqual(t, Remaining(plan, attempts), plan[1:2])
	tried, untried := Coverage(plan, attempts)
	assert.DeepEqual(t, [][]string{tried, untried}, [][]string{{"kill: 1 of 3"}, {"kill: 1 of 3"}})
}

func TestAFaultThatIsNoYAMLGetsNoAnswer(t *testing.T) {
	candidate := Candidate{{After: 1, Fault: "kill: [redacted]/web"}}
	assert.Check(t, candidate.Check(mustLoad(t)) != nil)
	assert.Check(t, cmp.Len(hunt(t, mustLoad(t), []Candidate{candidate}, nil), 0))
}
