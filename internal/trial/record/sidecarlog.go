package record

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/timeline"
)

// sidecarLog records what a side container prints. The engine keeps all of it, so each reading
// starts from the top and passes on the lines beyond those already recorded.
type sidecarLog struct {
	machine backend.Machine
	out     *timeline.Writer

	mu       sync.Mutex
	recorded int
}

func (s *sidecarLog) listen(ctx context.Context, ready func()) error {
	if err := s.sync(ctx); err != nil {
		return err
	}
	ready()
	return s.read(ctx, s.machine.FollowLogs) // a stopped container prints nothing, which is no gap
}

func (s *sidecarLog) sync(ctx context.Context) error { return s.read(ctx, s.machine.Logs) }

func (s *sidecarLog) read(ctx context.Context, copyLogs func(context.Context, io.Writer) error) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(copyLogs(ctx, writer)) }()
	lines := bufio.NewReader(reader)
	for number := 1; ; number++ {
		line, err := lines.ReadString('\n')
		// A last line may lack its line break.
		if errors.Is(err, io.EOF) && line == "" {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		s.mu.Lock()
		if number > s.recorded {
			s.recorded = number
			s.out.Add(timeline.Entry{
				Log: &timeline.Line{Sidecar: s.machine.Info().Name, Message: strings.TrimRight(line, "\r\n")},
			})
		}
		s.mu.Unlock()
	}
}
