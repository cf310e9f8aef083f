package step

import (
	"context"
	"fmt"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

// repeat looks at its time limit between rounds, so that no step is cut off half way.
func repeat(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	spec, limit := step.Repeat, env.Scenario.Limit(step)
	clock := env.Cluster.Info().Clock
	deadline := clock.Now().Add(limit)
	for round := 1; ; round++ {
		if err := env.TakeRound(ctx, round); err != nil {
			return Result{}, fmt.Errorf("round %d: %w", round, err)
		}
		rounds := fmt.Sprintf("%d rounds", round)
		var unmet *judge.Unmet
		if spec.Until != nil {
			var err error
			if unmet, err = env.Holds(ctx, *spec.Until); err != nil || unmet == nil {
				return printed(rounds), err
			}
		}
		switch over := round == spec.Times || clock.Now().After(deadline); {
		case !over:
		case unmet != nil:
			return unmetResult(step, unmet, fmt.Sprint("`until` on line ", spec.Until.Line), rounds)
		case round == spec.Times:
			return printed(rounds), nil
		default:
			return Result{}, fmt.Errorf("only %d of %d rounds were done within %s; raise its timeout",
				round, spec.Times, limit)
		}
	}
}
