package step

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// maxOutput limits what is kept of a command's output.
const maxOutput = 1 << 20

// capture keeps each of a command's streams, and both together.
type capture struct {
	mu             sync.Mutex
	stdout, stderr stream
	all            bytes.Buffer
	overflowed     bool
	// printed, if set, gets each line as it comes, with how much of it it has had before.
	printed func(line string, continues int)
}

func newCapture(env *Env, step scenario.Step) *capture {
	c := &capture{}
	c.stdout.capture, c.stderr.capture = c, c
	if step.Background {
		c.printed = func(line string, continues int) {
			line = strings.TrimRight(line, "\r\n")
			env.Out.Add(timeline.Entry{
				Output: &timeline.Output{Step: step.Name, Message: line, Continues: min(continues, len(line))},
			})
		}
	}
	return c
}

func (c *capture) streams() machines.Streams {
	return machines.Streams{Stdout: &c.stdout, Stderr: &c.stderr}
}

func (c *capture) result(code int) (Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stdout.flush()
	c.stderr.flush()
	// A signature over part of the output could miss what the rest says.
	if c.overflowed {
		return Result{}, errors.New("it printed more than the limit of 1 MiB; filter the output in the command")
	}
	return Result{ExitCode: code, Output: c.all.String(), Value: c.stdout.kept.String()}, nil
}

type stream struct {
	capture *capture
	kept    bytes.Buffer
	// partial is the line that has not ended, of which so many bytes have been passed on.
	partial []byte
	passed  int
	// due is set while a flush is on its way.
	due bool
}

func (s *stream) Write(p []byte) (int, error) {
	c := s.capture
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.printed != nil {
		s.passOn(p)
	}
	if c.overflowed = c.overflowed || c.all.Len()+len(p) > maxOutput; !c.overflowed {
		s.kept.Write(p)
		c.all.Write(p)
	}
	return len(p), nil
}

// lineWait is how long a line may take to end, before it is passed on as far as it goes.
const lineWait = 300 * time.Millisecond

func (s *stream) passOn(p []byte) {
	for line := range bytes.Lines(p) {
		s.partial = append(s.partial, line...)
		if bytes.HasSuffix(line, []byte("\n")) || len(s.partial) > maxOutput {
			s.flush()
			s.partial, s.passed = nil, 0
		}
	}
	if len(s.partial) > s.passed && !s.due {
		s.due = true
		time.AfterFunc(lineWait, func() {
			s.capture.mu.Lock()
			defer s.capture.mu.Unlock()
			s.due = false
			s.flush()
		})
	}
}

func (s *stream) flush() {
	if len(s.partial) > s.passed {
		s.capture.printed(string(s.partial), s.passed)
		s.passed = len(s.partial)
	}
}
