package bisect

import (
	"context"
	"math"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
)

const (
	// tries is how often a run is made before an error, or a flaky bug's inconclusive, is let stand.
	tries = 3
	// A rate is measured in Repeat runs, and then on until enoughHits. patience times Repeat runs with none refute the
	// bad end.
	enoughHits, patience = 5, 3
	// maxRuns limits the runs on one release, and so the confidence for a very rare bug.
	maxRuns = 100
)

// answer makes one run, and again after a failure that says nothing of the release.
func (s *search) answer(ctx context.Context, release, run int) (verdict judge.Verdict) {
	for range tries {
		verdict = s.Test(ctx, release, run)
		again := verdict == judge.Error || verdict == judge.Inconclusive && s.Repeat > 1
		if !again || ctx.Err() != nil {
			break
		}
	}
	return verdict
}

// classify calls a release fixed only after as many clean runs as the rate asks for.
func (s *search) classify(ctx context.Context, release int) judge.Verdict {
	verdict := s.answer(ctx, release, 0)
	for run := 1; s.Rate != nil && run < s.Rate.CleanRuns && verdict == judge.Fixed; run++ {
		verdict = s.answer(ctx, release, run)
	}
	s.Verdicts[release] = verdict
	return verdict
}

// measure confirms the bad end and, for a flaky bug, takes its rate.
func (s *search) measure(ctx context.Context, release int) judge.Verdict {
	if s.Repeat <= 1 {
		return s.classify(ctx, release)
	}
	var rate result.Rate
	verdict := judge.Fixed
	for ; verdict.Decided() && !measured(rate, s.Repeat); rate.Runs++ {
		if verdict = s.answer(ctx, release, rate.Runs); verdict == judge.Bug {
			rate.Hits++
		}
	}
	if rate.Hits > 0 {
		verdict, s.Rate = judge.Bug, planned(rate, s.Confidence, len(s.Minors)-1)
	}
	s.Verdicts[release] = verdict
	return verdict
}

func measured(r result.Rate, repeat int) bool {
	if r.Hits == 0 {
		return r.Runs >= patience*repeat
	}
	return r.Runs >= repeat && (r.Hits >= enoughHits || r.Runs >= maxRuns)
}

// planned spends half of the allowed doubt on the rate having been overestimated, and half on any
// of the releases having the bug and running clean all the same.
func planned(r result.Rate, confidence float64, releases int) *result.Rate {
	doubt := (1 - confidence) / 2
	miss := 1 - lowestRate(r.Hits, r.Runs, doubt)
	r.CleanRuns = int(min(maxRuns, math.Ceil(math.Log(doubt/float64(releases))/math.Log(miss))))
	r.Confidence = max(0, 1-doubt-float64(releases)*math.Pow(miss, float64(r.CleanRuns)))
	return &r
}

// lowestRate is the one-sided Clopper-Pearson bound: the rate at which so many hits have a chance of only doubt.
func lowestRate(hits, runs int, doubt float64) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	low, high := 0.0, 1.0
	for range 50 {
		rate, chance := (low+high)/2, 0.0
		for k := hits; k <= runs; k++ {
			chance += math.Exp(logFactorial(runs) - logFactorial(k) - logFactorial(runs-k) + float64(k)*math.Log(rate) +
				float64(runs-k)*math.Log1p(-rate))
		}
		if chance < doubt {
			low = rate
		} else {
			high = rate
		}
	}
	return low
}
