package suite

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

// maxLine is the length at which a line is passed on in parts.
const maxLine = 1 << 20

// escape matches a colour or a move of the cursor, which could split a secret.
var escape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// output takes what a command prints, a line at a time, so that no secret gets out in pieces.
type output struct {
	log *os.File
	// writers are the command's ends of the pipes. With files of its own, exec would not wait for those who inherit them.
	readers, writers []*os.File
	reading          sync.WaitGroup
}

// capture gives cmd its two streams. Close the output, even after an error.
func (c *Command) capture(cmd *exec.Cmd, place Place) (o *output, err error) {
	o = &output{}
	if err := os.MkdirAll(filepath.Dir(place.Log), 0o700); err != nil {
		return o, err
	}
	if o.log, err = os.Create(place.Log); err != nil {
		return o, err
	}
	for _, shown := range []io.Writer{c.Stdout, c.Stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return o, err
		}
		o.readers, o.writers = append(o.readers, reader), append(o.writers, writer)
		show := c.shower(cmp.Or(shown, io.Discard))
		o.reading.Go(func() {
			eachLine(reader, func(line string) {
				_, _ = o.log.WriteString(line) // the timeline has it too
				place.Printed(strings.TrimSuffix(line, "\n"))
				show(line)
			})
		})
	}
	cmd.Stdout, cmd.Stderr = o.writers[0], o.writers[1]
	return o, nil
}

func (c *Command) shower(out io.Writer) func(line string) {
	hide := c.secrets.Stream()
	return func(line string) {
		if c.Labelled {
			line = "[" + c.label + "] " + strings.TrimSuffix(line, "\n") + "\n"
		}
		_, _ = io.WriteString(out, hide(line)) // a reader that has gone must not fail the command
	}
}

func eachLine(pipe *os.File, visit func(line string)) {
	lines := bufio.NewReaderSize(pipe, maxLine)
	for {
		line, err := lines.ReadSlice('\n')
		// A progress bar redraws its line after a carriage return.
		text := strings.ReplaceAll(strings.ReplaceAll(string(line), "\r\n", "\n"), "\r", "\n")
		for part := range strings.Lines(escape.ReplaceAllString(text, "")) {
			visit(part)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// close waits for the rest of the output, but not for a process that has got away with a pipe.
func (o *output) close() {
	for _, writer := range o.writers {
		writer.Close()
	}
	closeReaders := func() {
		for _, reader := range o.readers {
			reader.Close()
		}
	}
	defer closeReaders()
	defer time.AfterFunc(grace, closeReaders).Stop()
	o.reading.Wait()
	o.log.Close()
}
