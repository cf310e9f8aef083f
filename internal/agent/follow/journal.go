//go:build linux

package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

var errJournalEnded = errors.New("journalctl ended")

// journal follows journalctl. Its zero value follows nothing.
type journal struct {
	lines chan protocol.Line
	// cursor is that of the last line sent.
	cursor string
}

type journalEntry struct {
	Cursor     string      `json:"__CURSOR"`
	Message    journalText `json:"MESSAGE"`
	About      journalText `json:"UNIT"`
	Unit       journalText `json:"_SYSTEMD_UNIT"`
	Identifier journalText `json:"SYSLOG_IDENTIFIER"`
}

// journalText is a string, or the list of bytes that journalctl prints for text that is not UTF-8.
type journalText string

func (t *journalText) UnmarshalJSON(data []byte) error {
	var raw []byte
	if data[0] == '[' && json.Unmarshal(data, &raw) == nil {
		*t = journalText(raw)
	} else if json.Unmarshal(data, (*string)(t)) != nil {
		*t = journalText(data) // a repeated field
	}
	return nil
}

func (e journalEntry) line() protocol.Line {
	// As with `journalctl -u`, what systemd says about a unit belongs to that unit.
	unit := cmp.Or(e.About, e.Unit, e.Identifier)
	if e.About == "" && !strings.HasSuffix(string(e.Unit), ".service") {
		unit = cmp.Or(e.Identifier, e.Unit)
	}
	return protocol.Line{
		Kind: protocol.JournalLine, Cursor: e.Cursor, Message: string(e.Message),
		Unit: strings.TrimSuffix(string(unit), ".service"),
	}
}

func (j *journal) open(ctx context.Context, cursor string) (err error) {
	if j.cursor = cursor; cursor == "" {
		if j.cursor, err = lastCursor(ctx); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, "journalctl", "--follow", "--no-tail", "--all", "--merge", "--output=json",
		"--after-cursor="+j.cursor)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting journalctl: %w", err)
	}
	j.lines = make(chan protocol.Line)
	go func() {
		defer close(j.lines)
		_ = protocol.ReadEach(json.NewDecoder(output), func(entry journalEntry) error { // the closing reports it
			j.lines <- entry.line()
			return nil
		})
	}()
	return nil
}

// catchUp sends lines until it has sent the journal's present last one.
func (j *journal) catchUp(ctx context.Context, send func(protocol.Line)) error {
	if j.lines == nil {
		return nil
	}
	last, err := lastCursor(ctx)
	if err != nil {
		return err
	}
	for cursorTime(j.cursor) < cursorTime(last) {
		line, open := <-j.lines
		if !open {
			return errJournalEnded
		}
		j.cursor = line.Cursor
		send(line)
	}
	return nil
}

func lastCursor(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, "journalctl", "--lines=1", "--merge", "--output=json").Output()
	var entry journalEntry
	if err == nil {
		err = json.Unmarshal(output, &entry)
	}
	if err != nil {
		return "", fmt.Errorf("reading the end of the journal: %w", err)
	}
	return entry.Cursor, nil
}

// cursorTime is a cursor's monotonic time. Containers share the host's boot, so it spans their reboots.
func cursorTime(cursor string) uint64 {
	_, rest, _ := strings.Cut(cursor, ";m=")
	hex, _, _ := strings.Cut(rest, ";")
	micros, _ := strconv.ParseUint(hex, 16, 64)
	return micros
}
