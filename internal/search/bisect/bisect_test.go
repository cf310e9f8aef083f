package bisect

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"pgregory.net/rapid"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
)

// history reads releases as letters, with a space between minors: Bug, Fixed, Skipped, Inconclusive,
// Error, and b or f for one that answers after an error.
func history(text string) (config Config, runs *int) {
	for minor, patches := range strings.Fields(text) {
		config.Minors = append(config.Minors, slices.Repeat([]int{minor}, len(patches))...)
	}
	letters, failed := strings.ReplaceAll(text, " ", ""), map[int]bool{}
	config.FindFix, runs = strings.ToUpper(text)[0] == 'B', new(int)
	config.Test = func(_ context.Context, release, _ int) judge.Verdict {
		letter := letters[release : release+1]
		if *runs++; letter != strings.ToUpper(letter) && !failed[release] {
			failed[release] = true
			return judge.Error
		}
		return map[string]judge.Verdict{"B": judge.Bug, "F": judge.Fixed, "S": judge.Skipped, "I": judge.Inconclusive,
			"E": judge.Error}[strings.ToUpper(letter)]
	}
	return config, runs
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		history             string
		before, after, runs int
		contrary            []int
	}{
		{"F F F FF F BB", 5, 6, 5, nil},
		{"B B F F FF F FF", 1, 2, 5, nil},
		{"FB", 0, 1, 2, nil},
		{"F FFFFFFFF FFFFFFFF FFFBBBBB BBBBBBBB B", 19, 20, 8, nil},
		{"F S I B B", 0, 3, 5, nil},
		{"F f b B", 1, 2, 6, nil},
		{"F E B", 0, 2, 5, nil},
		{"BBF BF F", 3, 4, 5, []int{2}},
	} {
		config, runs := history(c.history)
		got, err := Run(t.Context(), config)
		assert.NilError(t, err)
		assert.Check(t, cmp.DeepEqual([]int{got.Before, got.After, *runs}, []int{c.before, c.after, c.runs}), c.history)
		assert.Check(t, cmp.DeepEqual(got.Contrary, c.contrary), c.history)
	}
}

func TestEndsAreConfirmedFirst(t *testing.T) {
	for text, want := range map[string]EndError{
		"F B F": {2, judge.Bug, judge.Fixed}, "B F B": {2, judge.Fixed, judge.Bug}, "S F B": {0, judge.Fixed, judge.Skipped},
		"F B E": {2, judge.Bug, judge.Error},
	} {
		config, _ := history(text)
		_, err := Run(t.Context(), config)
		var got *EndError
		assert.Assert(t, errors.As(err, &got), text)
		assert.Check(t, cmp.Equal(*got, want), text)
	}
}

func TestSteadyVerdictsAlwaysGiveARealBoundary(t *testing.T) {
	assert.NilError(t, flag.Set("rapid.seed", "1"))
	assert.NilError(t, flag.Set("rapid.checks", "3000"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[Bb][BFSIEbf ]{0,40}[Ff]|[Ff][BFSIEbf ]{0,40}[Bb]`).Draw(t, "history")
		config, _ := history(text)
		announced, test := map[int]bool{}, config.Test
		var tested, unannounced []int
		config.Ahead = func(next []int) {
			assert.Assert(t, len(next) <= 2, "it prepares %v", next)
			for _, release := range next {
				assert.Assert(t, !slices.Contains(tested, release), "%d is announced after its test", release)
				announced[release] = true
			}
		}
		config.Test = func(ctx context.Context, release, run int) judge.Verdict {
			if len(tested) > 0 && !slices.Contains(tested, release) && !announced[release] {
				unannounced = append(unannounced, release)
			}
			tested = append(tested, release)
			return test(ctx, release, run)
		}
		got, err := Run(context.Background(), config)
		assert.NilError(t, err)
		letters := strings.ToUpper(strings.ReplaceAll(text, " ", ""))
		assert.Equal(t, letters[got.Before], letters[0])
		assert.Equal(t, letters[got.After], letters[len(letters)-1])
		assert.Assert(t, !strings.ContainsAny(letters[got.Before+1:got.After], "BF"))
		assert.Equal(t, len(got.Untried), got.After-got.Before-1)
		// Nothing can foresee the look for a backport, or the release that follows one with no answer.
		backport := slices.Index(config.Minors, config.Minors[got.Before]) - 1
		for _, release := range unannounced {
			previous := tested[slices.Index(tested, release)-1]
			assert.Assert(t, release == backport || !got.Verdicts[previous].Decided(), "%d was not announced: %v",
				release, tested)
		}
	})
}

func TestFlakyBugsMissNoMoreOftenThanStated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.1, 0.3, 0.6, 0.9} {
		misses, allowed := 0, 0.0
		for trial := range 500 {
			boundary := 1 + random.IntN(15)
			config := Config{
				Minors: []int{0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 9}, FindFix: trial%2 == 0, Repeat: 5, Confidence: 0.8,
			}
			buggy := func(release int) bool { return (release < boundary) == config.FindFix }
			config.Test = func(_ context.Context, release, _ int) judge.Verdict {
				switch {
				case release == 7:
					return judge.Skipped
				case random.Float64() < 0.03:
					return judge.Error
				case buggy(release) && random.Float64() < rate:
					return judge.Bug
				}
				return judge.Fixed
			}
			if got, err := Run(t.Context(), config); err == nil {
				if allowed += 1 - got.Rate.Confidence; buggy(got.Before) == buggy(got.After) {
					misses++
				}
			}
		}
		// The second bound keeps a bisect that promises nothing from passing.
		assert.Check(t, float64(misses) <= allowed && allowed > 0 && allowed < 150, "rate %g: %d misses, %.0f allowed",
			rate, misses, allowed)
	}
}

func TestBuildsTakeTheirPlaceAmongReleases(t *testing.T) {
	at := func(minor int, origin string) release.Release {
		return release.Release{Version: release.Version{Minor: minor}, Origin: origin}
	}
	got := between(at(30, ""), at(32, "./c"),
		[]release.Release{at(33, ""), at(32, "./b"), at(32, "./a"), at(31, ""), at(30, ""), at(29, "")})
	assert.Equal(t, fmt.Sprint(got), "[1.30.0 1.31.0 1.32.0 (./b) 1.32.0 (./a) 1.32.0 (./c)]")
}
