package shrink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"pgregory.net/rapid"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

func TestMinimizeLeavesJustWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		needed := rapid.SliceOf(rapid.Bool()).Draw(t, "needed")
		var items, want, got []int
		for i, isNeeded := range needed {
			if items = append(items, i); !isNeeded {
				want = append(want, i)
			}
		}
		minimize(context.Background(), items, rapid.IntRange(2, 8).Draw(t, "width"), func(sets [][]int) (kept []bool) {
			for _, set := range sets {
				kept = append(kept, !slices.ContainsFunc(set, func(i int) bool { return needed[i] }))
			}
			return kept
		}, func(removed []int) { got = slices.Sorted(slices.Values(removed)) })
		if !slices.Equal(got, want) {
			t.Fatalf("removed %v, not %v", got, want)
		}
	})
}

// buried has a bug that takes the pod's env value and the ConfigMap c7, among thirty objects.
func buried(t *testing.T) *scenario.Scenario {
	t.Helper()
	objects := `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {a: b}}, spec: {hostname: x, containers: [
  {name: helper, image: busybox}, {name: web, image: busybox, env: [{name: A, value: fine}, {name: B, value: poison}]}]}}`
	for i := range 29 {
		objects += fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {k: v}}", i)
	}
	s, err := load.File(fstest.MapFS{"app/all.yaml": {Data: []byte(objects)}, "app/kustomization.yaml": {
		Data: []byte("resources: [all.yaml]"),
	},
		"scenario.yaml": {Data: []byte(`{apiVersion: relapse/v1, kind: Scenario, name: buried,
cluster: {nodes: [{role: control-plane}, {role: worker}]}, sidecars: [{name: db, image: busybox}],
steps: [{sleep: 1s}, {kustomize: app}, {fault: {restart: kubelet}}],
bug: [{pod: {name: web, phase: Failed}}], fixed: [{pod: {name: web, phase: Running}}]}`)}}, "", "scenario.yaml")
	assert.NilError(t, err)
	return s
}

func manifestsOf(s *scenario.Scenario) (text string) {
	for _, m := range s.Manifests() {
		body, _ := m.Body.JSON()
		text += string(body)
	}
	return text
}

func verdicts(of func(manifests string) judge.Verdict) Test {
	return func(_ context.Context, scenarios []*scenario.Scenario) (results []result.Result) {
		for _, s := range scenarios {
			results = append(results, result.Result{Verdict: of(manifestsOf(s))})
		}
		return results
	}
}

func hasBug(manifests string) bool {
	return strings.Contains(manifests, "poison") && strings.Contains(manifests, `"c7"`)
}

const smallest = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c7"}}{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},` +
	`"spec":{"containers":[{"env":[{"name":"B","value":"poison"}],"image":"busybox","name":"web"}]}}`

func TestABuriedBugShrinksToItsOwnObjects(t *testing.T) {
	for _, rate := range []float64{1, 0.4} {
		original, random := buried(t), rand.New(rand.NewPCG(1, 2))
		before := manifestsOf(original)
		found, err := Run(t.Context(),
			Config{Original: original, Width: 4, Bad: verdicts(func(manifests string) judge.Verdict {
				if hasBug(manifests) && random.Float64() < rate {
					return judge.Bug
				}
				return judge.Fixed
			})})
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(manifestsOf(found.Scenario), smallest), rate)
		assert.Check(t,
			len(found.Scenario.Steps) == 1 && len(found.Scenario.Sidecars) == 0 && len(found.Scenario.Cluster.Nodes) <= 1)
		assert.Check(t, cmp.Equal(found.Tries > 1, rate < 1))
		assert.Check(t, cmp.Equal(manifestsOf(original), before))
	}
}

func TestWhatTheGoodReleaseNeedsStays(t *testing.T) {
	found, err := Run(t.Context(), Config{
		Original: buried(t), Width: 4, Bad: verdicts(func(string) judge.Verdict { return judge.Bug }),
		Good: verdicts(func(manifests string) judge.Verdict {
			return map[bool]judge.Verdict{true: judge.Fixed, false: judge.Bug}[hasBug(manifests)]
		}),
	})
	assert.NilError(t, err)
	assert.Equal(t, manifestsOf(found.Scenario), smallest)
}

func TestAnInterruptedShrinkHasTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := Config{Original: buried(t), Width: 4, Bad: verdicts(func(manifests string) judge.Verdict {
		return map[bool]judge.Verdict{true: judge.Bug, false: judge.Inconclusive}[hasBug(manifests)]
	})}
	config.Improved = func(best *scenario.Scenario) {
		if len(best.Manifests()) < 30 {
			cancel()
		}
	}
	found, err := Run(ctx, config)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Check(t, len(found.Scenario.Manifests()) < 30 && hasBug(manifestsOf(found.Scenario)))
}

func TestAShrinkStartsFromABug(t *testing.T) {
	_, err := Run(t.Context(),
		Config{Original: buried(t), Bad: verdicts(func(string) judge.Verdict { return judge.Fixed })})
	assert.ErrorContains(t, err, "gives fixed, and a shrink starts from bug")
}
