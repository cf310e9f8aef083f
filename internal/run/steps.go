package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/backend/kind/sidecar"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// answer is how a step ended, if it got as far as an answer.
type answer struct {
	code int
	// output is all that it printed; value is the part that saveAs takes.
	output, value string
}

// steps takes each step in turn. Faults are undone under life, which outlasts ctx.
func (a *attempt) steps(ctx, life context.Context) error {
	defer progress.Phase(ctx, "steps")()
	for i, written := range a.Scenario.Steps {
		progress.Sayf(ctx, "step %d/%d: %s", i+1, len(a.Scenario.Steps), written)
		step := scenario.Filled(written, a.vars)
		if _, err := a.recorder.Discover(ctx); err != nil {
			return err
		}
		// What the earlier steps did must not be taken for this one's doing.
		if i > 0 && (i == a.Scenario.Trigger() || step.Name != "" || step.Wait != nil) {
			if err := a.sync(ctx); err != nil {
				return err
			}
		}
		entry := timeline.Step{Index: i, Name: step.Name, Text: step.String()}
		a.out.Add(timeline.Entry{Step: &entry})
		got, err := a.take(ctx, life, i, step)
		if err == nil {
			entry.Ended, entry.ExitCode, entry.Output = true, got.code, got.output
			a.out.Add(timeline.Entry{Step: &entry})
		}
		if err == nil && got.code != 0 && !step.AllowFailure {
			err = &engine.ExitError{Code: got.code, Output: got.output}
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %s: %w", a.Scenario.Source, step.Line, written, err)
		}
		if step.SaveAs != "" {
			a.vars[step.SaveAs] = strings.TrimSpace(got.value)
		}
	}
	return nil
}

func (a *attempt) take(ctx, life context.Context, index int, step scenario.Step) (got answer, err error) {
	if step.Wait != nil {
		return a.wait(ctx, index, step)
	}
	limited, cancel := context.WithTimeout(ctx, step.Limit())
	defer cancel()
	switch {
	case step.Apply != "":
		got.value, err = a.apply(limited, step.Manifests)
	case step.Patch != nil:
		got.value, err = a.patch(limited, *step.Patch)
	case step.Delete != nil:
		err = a.delete(limited, *step.Delete)
	case step.Exec != nil:
		got, err = a.exec(limited, *step.Exec)
	case step.Fault != nil:
		if err = a.faults.Inject(limited, life, *step.Fault); err == nil {
			a.guard.takeStock(ctx)
		}
	default:
		select {
		case <-limited.Done():
			err = limited.Err()
		case <-time.After(time.Duration(step.Sleep)):
		}
	}
	switch {
	case err != nil && limited.Err() != nil:
		return got, fmt.Errorf("not done within %s: %w", step.Limit(), err)
	case kube.Rejected(err) && step.Exec == nil: // a command that never ran has no exit code
		return answer{code: 1, output: err.Error(), value: err.Error()}, nil
	case step.Exec == nil:
		got.output = got.value
	}
	return got, err
}

func (a *attempt) wait(ctx context.Context, index int, step scenario.Step) (answer, error) {
	waiter, err := judge.NewWaiter(*step.Wait, index)
	if err != nil {
		return answer{}, err
	}
	if held, err := a.await(ctx, waiter, step.Limit(), nil); held || err != nil {
		return answer{}, err
	}
	now, _ := a.out.Now()
	if step.AllowFailure {
		return answer{code: 1, output: strings.Join(waiter.Explain(now), "\n")}, nil
	}
	return answer{}, &unmet{text: fmt.Sprintf("the wait on line %d did not hold within %s", step.Line, step.Limit()), details: waiter.Explain(now)}
}

// maxOutput limits what is kept of a command's output.
const maxOutput = 1 << 20

// capture keeps standard output apart, and both streams together.
type capture struct {
	mu          sync.Mutex
	stdout, all bytes.Buffer
	overflowed  bool
}

type stream struct {
	*capture
	isStdout bool
}

func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overflowed = s.overflowed || s.all.Len()+len(p) > maxOutput; s.overflowed {
		return len(p), nil
	}
	if s.isStdout {
		s.stdout.Write(p)
	}
	return s.all.Write(p)
}

func (a *attempt) exec(ctx context.Context, spec scenario.Exec) (got answer, err error) {
	output := &capture{}
	streams := engine.Streams{Stdout: stream{output, true}, Stderr: stream{output, false}}
	switch kind, name, _ := strings.Cut(spec.In, "/"); kind {
	case "pod":
		got.code, err = a.cluster.API.Exec(ctx, a.vars["namespace"], name, spec.Container, spec.Command, streams.Stdout, streams.Stderr)
	case "sidecar":
		side, findErr := sidecar.Find(a.running, name)
		if err = findErr; err == nil {
			got.code, err = side.Exec(ctx, streams, spec.Command...)
		}
	default:
		node, findErr := a.cluster.Node(name)
		if err = findErr; err == nil {
			defer a.guard.allow(ctx)()
			got.code, err = node.Exec(ctx, streams, spec.Command...)
		}
	}
	output.mu.Lock()
	defer output.mu.Unlock()
	// A signature over part of the output could miss what the rest says.
	if got.output, got.value = output.all.String(), output.stdout.String(); output.overflowed {
		err = errors.New("it printed more than the limit of 1 MiB; filter the output in the command")
	}
	return got, err
}
