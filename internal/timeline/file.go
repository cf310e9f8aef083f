package timeline

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// Writer appends to a timeline. It is safe for concurrent use.
type Writer struct {
	now   func() time.Time
	start time.Time

	mu      sync.Mutex
	file    *os.File
	err     error
	changed chan struct{}
}

// Create starts a timeline that goes by the host's clock.
func Create(path string, start Start) (*Writer, error) { return CreateWithClock(path, start, time.Now) }

// CreateWithClock starts a timeline whose times are read from now.
func CreateWithClock(path string, start Start, now func() time.Time) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("creating the timeline: %w", err)
	}
	w := &Writer{now: now, start: now(), file: file, changed: make(chan struct{})}
	start.Version, start.Time = Version, w.start.UTC()
	w.Add(Entry{Start: &start})
	return w, nil
}

// Add stamps and appends an entry. Err reports a failure.
func (w *Writer) Add(entry Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(entry)
}

// AddUnless appends an entry only if no other has come since Now returned changed.
func (w *Writer) AddUnless(changed <-chan struct{}, entry Entry) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	unchanged := changed == w.changed
	if unchanged {
		w.add(entry)
	}
	return unchanged
}

func (w *Writer) add(entry Entry) {
	entry.At = w.now().Sub(w.start)
	if err := json.NewEncoder(w.file).Encode(entry); err != nil && w.err == nil {
		w.err = fmt.Errorf("writing the timeline: %w", err)
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

// Now returns the timeline's clock, before which every entry can be read, and a channel that the
// next entry closes.
func (w *Writer) Now() (time.Duration, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now().Sub(w.start), w.changed
}

// Err says whether an entry was lost.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Path is the file's path.
func (w *Writer) Path() string { return w.file.Name() }

// Close closes the file.
func (w *Writer) Close() error { return errors.Join(w.Err(), w.file.Close()) }

// Reader reads a timeline, which may still be growing.
type Reader struct {
	file    *os.File
	lines   *bufio.Reader
	partial []byte
	line    int
	// leaveOut has the keys of entries that need not be read.
	leaveOut []string
	// migrate passes entries on to the visit of the present Drain.
	migrate, visit func(*Entry)
}

// Open opens a timeline; one whose name ends in .gz is compressed.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var content io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if content, err = gzip.NewReader(file); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
		}
	}
	r := &Reader{file: file, lines: bufio.NewReaderSize(content, 64<<10)}
	r.migrate = Migrate(func(e *Entry) { r.visit(e) })
	return r, nil
}

// Drain passes on each whole entry that it has not passed on yet, in the present version of the format.
func (r *Reader) Drain(visit func(*Entry)) error {
	r.visit = visit
	for {
		chunk, err := r.lines.ReadSlice('\n')
		if r.partial = append(r.partial, chunk...); errors.Is(err, io.EOF) {
			return nil
		} else if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if r.line++; err == nil && r.line > 1 && hasKey(r.partial, r.leaveOut) {
			r.partial = r.partial[:0]
			continue
		}
		var entry Entry
		if err == nil {
			err = Decode(r.partial, &entry)
		}
		r.partial = r.partial[:0]
		switch {
		case err != nil:
		case r.line == 1 && entry.Start == nil:
			err = errors.New("this is not a relapse timeline")
		case r.line == 1 && (entry.Start.Version < 1 || entry.Start.Version > Version):
			err = fmt.Errorf("this timeline has format version %d and this relapse reads %d; upgrade relapse",
				entry.Start.Version, Version)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", r.file.Name(), r.line, err)
		}
		r.migrate(&entry)
	}
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Rewrite copies a timeline, with each entry as edit leaves it, and without those that it declines.
func Rewrite(from, to string, edit func(*Entry) (keep bool)) error {
	file, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	err = Scan(from, func(e *Entry) {
		if edit(e) {
			_ = encoder.Encode(e) // Flush reports it
		}
	})
	return errors.Join(err, out.Flush(), file.Close())
}

// Scan reads a whole timeline. To save time, it may leave out the entries with the given keys.
func Scan(path string, visit func(*Entry), leaveOut ...string) error {
	reader, err := Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.leaveOut = leaveOut
	// Decoding takes about as long as judging, so it runs ahead on another core.
	const batchSize = 128
	batches := make(chan []*Entry, 1)
	go func() {
		defer close(batches)
		var batch []*Entry
		err = reader.Drain(func(e *Entry) {
			if batch = append(batch, e); len(batch) == batchSize {
				batches <- batch
				batch = make([]*Entry, 0, batchSize)
			}
		})
		batches <- batch
	}()
	for batch := range batches {
		for _, e := range batch {
			visit(e)
		}
	}
	return err
}
