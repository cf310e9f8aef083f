package step

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/scenario"
)

func execute(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	output := &capture{}
	streams := backend.Streams{Stdout: stream{output, true}, Stderr: stream{output, false}}
	code, err := runIn(ctx, env, *step.Exec, streams)
	if err != nil {
		return Result{}, err
	}
	return output.result(code)
}

func runIn(ctx context.Context, env *Env, spec scenario.Exec, streams backend.Streams) (int, error) {
	kind, name, _ := strings.Cut(spec.In, "/")
	switch kind {
	case "pod":
		return env.Cluster.API().Exec(ctx, env.Namespace, name, spec.Container, spec.Command, streams.Stdout, streams.Stderr)
	case "sidecar":
		side, err := backend.FindSidecar(env.Sidecars, name)
		if err != nil {
			return 0, err
		}
		return side.Exec(ctx, streams, spec.Command...)
	}
	node, err := backend.FindNode(env.Cluster, name)
	if err != nil {
		return 0, err
	}
	defer env.Monitor.AllowRestarts(ctx)()
	return node.Exec(ctx, streams, spec.Command...)
}

// maxOutput limits what is kept of a command's output.
const maxOutput = 1 << 20

// capture keeps standard output apart, and both streams together.
type capture struct {
	mu          sync.Mutex
	stdout, all bytes.Buffer
	overflowed  bool
}

func (c *capture) result(code int) (Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A signature over part of the output could miss what the rest says.
	if c.overflowed {
		return Result{}, errors.New("it printed more than the limit of 1 MiB; filter the output in the command")
	}
	return Result{ExitCode: code, Output: c.all.String(), Value: c.stdout.String()}, nil
}

type stream struct {
	*capture
	isStdout bool
}

func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.overflowed = s.overflowed || s.all.Len()+len(p) > maxOutput
	if s.overflowed {
		return len(p), nil
	}
	if s.isStdout {
		s.stdout.Write(p)
	}
	return s.all.Write(p)
}
