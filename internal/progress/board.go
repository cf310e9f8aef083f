package progress

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/printable"
)

// Board keeps a live line for each run at the bottom of a terminal. Other lines scroll by above it.
type Board struct {
	out io.Writer
	// size is the terminal's, which may change.
	size func() (width, height int)

	mu    sync.Mutex
	runs  []*liveLine
	drawn int
	// midLine is set while other output has not ended its line.
	midLine bool
}

type liveLine struct {
	label, text string
	start       time.Time
}

type boardKey struct{}

// WithBoard shows the progress of everything under ctx on a terminal, until ctx ends.
func WithBoard(ctx context.Context, out io.Writer, size func() (width, height int)) (context.Context, *Board) {
	b := &Board{out: out, size: size}
	go every(ctx, time.Second, func() { b.change(func() {}) })
	return context.WithValue(WithSink(ctx, Printer(b.Above(out))), boardKey{}, b), b
}

// Track gives the label of ctx a live line, if there is a board, until done is called.
func Track(ctx context.Context) (tracked context.Context, done func()) {
	b, live := ctx.Value(boardKey{}).(*Board)
	if !live {
		return ctx, func() {}
	}
	line := &liveLine{label: labelOf(ctx), text: "starting", start: time.Now()}
	b.change(func() { b.runs = append(b.runs, line) })
	update := func(text string) { b.change(func() { line.text = text }) }
	return context.WithValue(ctx, liveKey{}, update), func() {
		b.change(func() { b.runs = slices.DeleteFunc(b.runs, func(other *liveLine) bool { return other == line }) })
	}
}

// change takes the live lines off the screen, and draws them again afterwards.
func (b *Board) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn > 0 {
		fmt.Fprintf(b.out, "\x1b[%dF\x1b[J", b.drawn)
	}
	do()
	width, height := b.size()
	var lines []string
	for _, run := range b.runs {
		lines = append(lines, fmt.Sprintf("%6s %s: %s", time.Since(run.start).Round(time.Second), run.label, run.text))
	}
	if room := max(1, height/2); len(lines) > room {
		lines = append(lines[:room], fmt.Sprintf("       and %d more", len(lines)-room))
	}
	if b.midLine {
		lines = nil
	}
	for _, line := range lines {
		// A line that wraps would leave a part behind.
		fmt.Fprintf(b.out, "%.*s\n", max(1, width-2), strings.Join(strings.Fields(printable.Text(line)), " "))
	}
	b.drawn = len(lines)
}

// Above returns a writer whose output, to the same terminal, goes above the live lines.
func (b *Board) Above(out io.Writer) io.Writer { return above{b, out} }

type above struct {
	board *Board
	out   io.Writer
}

func (a above) Write(text []byte) (n int, err error) {
	a.board.change(func() {
		n, err = a.out.Write(text)
		a.board.midLine = len(text) > 0 && text[len(text)-1] != '\n'
	})
	return n, err
}
