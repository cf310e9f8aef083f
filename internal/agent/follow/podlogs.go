//go:build linux

package follow

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// podLogs tails NAMESPACE_POD_UID/CONTAINER/RESTART.log under root. It looks on a timer, since
// inotify instances are scarce on kind hosts; files stay open, so one that is removed is read out.
type podLogs struct {
	root       string
	namespaces []string
	since      time.Time
	files      []*logFile
}

type logFile struct {
	info   os.FileInfo
	reader *bufio.Reader
	line   protocol.Line
	// unfinished is a record that the runtime is still writing.
	unfinished string
	// stdout and stderr each have a line of their own under way.
	stdout, stderr openLine
}

// openLine is the P records of a line that has not ended.
type openLine struct {
	stream, text string
	// sent is how much of it has been sent, and offset is where its last record ends.
	sent   int
	offset int64
}

func (p *podLogs) read(send func(protocol.Line)) {
	for _, namespace := range p.namespaces {
		paths, _ := filepath.Glob(filepath.Join(p.root, namespace+"_*", "*", "*.log"))
		for _, path := range paths {
			p.open(path)
		}
	}
	for _, file := range p.files {
		file.read(p.since, send)
	}
}

func (p *podLogs) open(path string) {
	info, err := os.Stat(path)
	if err != nil || slices.ContainsFunc(p.files, func(known *logFile) bool { return os.SameFile(known.info, info) }) {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	container := filepath.Dir(path)
	pod := strings.Split(filepath.Base(filepath.Dir(container)), "_")
	p.files = append(p.files, &logFile{info: info, reader: bufio.NewReader(file), line: protocol.Line{
		Kind: protocol.LogLine, Namespace: pod[0], Pod: pod[1], Container: filepath.Base(container),
		File: fmt.Sprint(path, "@", info.Sys().(*syscall.Stat_t).Ino),
	}})
}

func (f *logFile) read(since time.Time, send func(protocol.Line)) {
	flush := func(open *openLine) {
		line := f.line
		line.Message, line.Continues, line.Offset = open.text, open.sent, open.offset
		line.File += " " + open.stream
		open.sent = len(open.text)
		send(line)
	}
	for {
		text, err := f.reader.ReadString('\n')
		f.line.Offset += int64(len(text))
		if f.unfinished += text; err != nil {
			break
		}
		// A record is: TIME STREAM F|P TEXT.
		fields := append(strings.SplitN(strings.TrimSuffix(f.unfinished, "\n"), " ", 4), "", "", "")
		f.unfinished = ""
		if at, err := time.Parse(time.RFC3339Nano, fields[0]); err != nil || at.Before(since) {
			continue
		}
		open := &f.stdout
		if fields[1] == "stderr" {
			open = &f.stderr
		}
		open.stream, open.text, open.offset = fields[1], open.text+fields[3], f.line.Offset
		if fields[2] != "P" {
			flush(open)
			*open = openLine{}
		}
	}
	// What a container prints last, with no line break, stays a P record for good.
	for _, open := range []*openLine{&f.stdout, &f.stderr} {
		if len(open.text) > open.sent {
			flush(open)
		}
	}
}
