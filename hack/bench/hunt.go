package main

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/hack/internal/driver"
	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/search/hunt"
)

// hunt counts the candidates that get an answer on the sound build of the example. The time has the clean runs in it.
func (b *bench) hunt(ctx context.Context) error {
	if _, err := driver.UseEngine(ctx, b.releases[0]); err != nil {
		return err
	}
	if _, err := timeCommand(command.New(ctx, nil, "examples/operator/build.sh", "v1=")); err != nil {
		return err
	}
	var answer result.Hunt
	start := time.Now()
	err := driver.JSON(ctx, &answer, "hunt", "examples/operator/operator.yaml", "examples/operator/ticket.yaml",
		"--image", "ticket-operator=ticket-operator:v1", "-k", b.releases[0], "--budget", b.budget.String(),
		"--out", b.newFolder(), "--results", b.newFolder())
	took := time.Since(start)
	if err != nil {
		return err
	}
	answered := 0
	for _, attempt := range answer.Attempts {
		if attempt.Fate != string(hunt.Untested) {
			answered++
		} else {
			fmt.Printf("no answer: %s: %s\n", attempt.Faults, attempt.Why)
		}
	}
	fmt.Printf("\n| a hunt in the sound build | seconds | planned | answered | an hour | findings | not confirmed |\n"+
		"| --- | --- | --- | --- | --- | --- | --- |\n| on %s | %.0f | %d | %d | %.0f | %d | %d |\n", answer.Kubernetes,
		took.Seconds(), answer.Planned, answered, float64(answered)/took.Hours(), len(answer.Findings),
		len(answer.Unconfirmed))
	if answer.Problem != "" || len(answer.Findings) > 0 {
		return fmt.Errorf("the sound build has no clean answer: %s %v %v", answer.Problem, answer.Unconfirmed,
			answer.Findings)
	}
	return nil
}
