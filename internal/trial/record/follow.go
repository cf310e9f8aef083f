package record

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/clock"
	"github.com/relapse-project/relapse/internal/timeline"
)

// follower records the journal and pod logs that the agent streams from one container.
type follower struct {
	machine backend.Machine
	// request is kept up to date, so that a new stream goes on where the last one ended.
	request protocol.Follow
	origin  timeline.Line
	out     *timeline.Writer
	clock   *clock.Clock
	offsets map[string]int64
	// syncs carries a function to call once the stream has caught up.
	syncs     chan func()
	syncLimit time.Duration
}

func (r *Recorder) newFollower(m backend.Machine, request protocol.Follow, origin timeline.Line) *follower {
	return &follower{
		machine: m, request: request, origin: origin, out: r.Out, clock: r.clock, offsets: map[string]int64{},
		syncs: make(chan func()), syncLimit: r.Scenario.Stretch(5 * time.Second),
	}
}

func (f *follower) listen(ctx context.Context, ready func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests, answers := converse(ctx, f.machine, "follow")
	// Answers come in the order asked. A resumed stream is ready only once it has caught up.
	waiting, resumed := make(chan func(), 64), !f.request.Since.IsZero()
	request := f.request
	if resumed {
		request.Since = request.Since.Add(-f.clock.Behind())
	}
	opening, _ := json.Marshal(request) // plain data
	if resumed {
		waiting <- ready
		opening = append(opening, '\n')
	}
	go f.ask(ctx, requests, opening, waiting)
	for {
		var line protocol.Line
		if err := answers.Decode(&line); err != nil {
			return err
		}
		switch line.Kind {
		case protocol.Hello:
			if f.request.Cursor = line.Cursor; !resumed {
				f.request.Since = line.Time
				ready()
			}
		case protocol.Synced:
			(<-waiting)()
		case protocol.JournalLine, protocol.LogLine:
			f.record(line)
		}
	}
}

// ask writes the requests. A failed write means that the stream has ended, which listen reports.
func (f *follower) ask(ctx context.Context, requests io.Writer, opening []byte, waiting chan<- func()) {
	_, _ = fmt.Fprintf(requests, "%s\n", opening)
	for {
		select {
		case <-ctx.Done():
			return
		case done := <-f.syncs:
			select {
			case waiting <- done:
				_, _ = fmt.Fprintln(requests)
			case <-ctx.Done():
			}
		}
	}
}

func (f *follower) record(line protocol.Line) {
	entry := f.origin
	entry.Message, entry.Continues = line.Message, line.Continues
	if line.Kind == protocol.JournalLine {
		entry.Unit, f.request.Cursor = line.Unit, line.Cursor
		f.out.Add(timeline.Entry{Journal: &entry})
	} else if line.Offset > f.offsets[line.File] {
		entry.Namespace, entry.Pod, entry.Container, f.offsets[line.File] = line.Namespace, line.Pod,
			line.Container, line.Offset
		entry.Start = startOf(line.File)
		f.out.Add(timeline.Entry{Log: &entry})
	}
}

// startOf reads the name of a log file, which the kubelet takes from the container's restart count.
func startOf(file string) int {
	count, _, _ := strings.Cut(path.Base(file), ".log")
	restarts, err := strconv.Atoi(count)
	if err != nil {
		return 0
	}
	return restarts + 1
}

func (f *follower) sync(ctx context.Context) error {
	// A request is lost with a stream that ends, so each waits only so long before the next.
	ctx, cancel := context.WithTimeout(ctx, f.syncLimit)
	defer cancel()
	done := make(chan struct{})
	select {
	case f.syncs <- func() { close(done) }:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s does not answer", f.machine.Info().Container)
	}
}
