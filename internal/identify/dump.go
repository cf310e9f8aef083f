package identify

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/plaintext"
)

// Limits bound what one search reads.
type Limits struct {
	// Bytes counts text after it is unpacked.
	Bytes int64
	// Entries counts the files and folders inside folders and archives.
	Entries int
}

// DefaultLimits are those of a new Search.
var DefaultLimits = Limits{Bytes: 2 << 30, Entries: 100_000}

const (
	// maxDepth counts layers, so a .tar.gz is two.
	maxDepth = 6
	// maxZipIndex limits a zip's list of entries, which has to be held in memory.
	maxZipIndex = 32 << 20
	headBytes   = 4 << 10
)

// ErrLimit says that the input is past a limit.
var ErrLimit = errors.New("past the limit")

// file is one stream of the input.
type file struct {
	// name is as the user would write it. A colon leads into an archive.
	name string
	// inDump is its path inside a folder or an archive, and is empty for a file that the user named.
	inDump string
	depth  int
}

func (f file) entry(name string) file {
	name = path.Clean(name)
	return file{f.name + ":" + name, name, f.depth + 1}
}

// ReadPath reads a file, an archive or a folder. Nothing is unpacked to disk.
func (s *Search) ReadPath(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return fmt.Errorf("%w; name a file or a folder, or - for standard input", err)
	}
	if !info.IsDir() {
		return s.readFile(file{name: name})
	}
	// The sizes are added up first, so that too large a folder is refused at once.
	size := s.bytes
	err = walk(name, func(_ file, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return s.admit(name, size-s.bytes)
	})
	if err != nil {
		return err
	}
	return walk(name, func(f file, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // a link may lead out of the dump, and a pipe may never end
			err = s.readFile(f)
		} else if err == nil && !entry.IsDir() {
			err = fmt.Errorf("%s is a link or a device", f.name)
		}
		return s.skip(err)
	})
}

func walk(root string, visit func(file, fs.DirEntry, error) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if entry == nil {
			return fmt.Errorf("reading %s: %w", root, err)
		}
		return visit(file{name: filepath.Join(root, name), inDump: name}, entry, err)
	})
}

// Read reads a stream, which may be compressed or a tar archive.
func (s *Search) Read(name string, input io.Reader) error { return s.read(file{name: name}, input) }

// skip notes an entry that cannot be read, so that it does not cost the rest of the dump.
func (s *Search) skip(err error) error {
	if err == nil || errors.Is(err, ErrLimit) {
		return err
	}
	if s.skipped++; s.skipped == 1 {
		s.firstSkipped = err
	}
	return nil
}

// admit counts an entry of a folder or an archive.
func (s *Search) admit(name string, size int64) error {
	if s.entries++; s.entries > s.Limits.Entries {
		return fmt.Errorf("%s is %w of %d entries; name only the folders of the namespace and node that failed",
			name, ErrLimit, s.Limits.Entries)
	}
	return s.fits(name, size)
}

func (s *Search) fits(name string, size int64) error {
	if size < 0 || size > s.Limits.Bytes-s.bytes {
		return fmt.Errorf("%s is %w of %d MiB of text; cut it down to the time of the failure", name, ErrLimit,
			s.Limits.Bytes>>20)
	}
	return nil
}

func (s *Search) readFile(f file) error {
	opened, err := os.Open(f.name)
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if err := s.fits(f.name, info.Size()); err != nil {
		return err
	}
	magic := make([]byte, 4)
	if _, err := opened.ReadAt(magic, 0); err == nil && isZip(magic) {
		return s.readZip(f, opened, info.Size())
	}
	return s.read(f, opened)
}

func isZip(head []byte) bool { return hasPrefix(head, "PK\x03\x04", "PK\x05\x06") }

func (s *Search) read(f file, input io.Reader) error {
	if f.depth > maxDepth {
		return fmt.Errorf("%s is %w of %d layers of archives and compression; unpack it first", f.name, ErrLimit,
			maxDepth)
	}
	buffered := bufio.NewReaderSize(input, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return damaged(f, err)
	}
	inner := file{f.name, f.inDump, f.depth + 1}
	switch {
	case hasPrefix(head, "\x1f\x8b"):
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return damaged(f, err)
		}
		return s.read(inner, unpacked)
	case hasPrefix(head, "BZh") && hasPrefix(head[min(len(head), 4):], "1AY&SY"):
		return s.read(inner, bzip2.NewReader(buffered))
	case hasPrefix(head[min(len(head), 257):], "ustar\x00", "ustar  \x00"):
		return s.readTar(f, buffered)
	case isZip(head):
		return fmt.Errorf("%s is a zip archive, which cannot be read from a pipe or another archive; name its file",
			f.name)
	case hasPrefix(head, "\xfd7zXZ", "\x28\xb5\x2f\xfd"):
		return fmt.Errorf(
			"%s is compressed with xz or zstd; unpack it into `relapse identify -` with xzcat or zstdcat", f.name)
	}
	text := bufio.NewReaderSize(plaintext.NewReader(&counted{buffered, s, f.name}), headBytes)
	if head, _ = text.Peek(headBytes); isBinary(head) { // the next read reports a failure
		return fmt.Errorf("%s is not text; name a log, a folder, or a tar, zip, gzip or bzip2 file", f.name)
	}
	return damaged(f, s.readText(f, text))
}

func damaged(f file, err error) error {
	if err == nil || errors.Is(err, ErrLimit) {
		return err
	}
	return fmt.Errorf("%s cannot be read to its end (%w); copy it again", f.name, err)
}

// counted holds a stream to the limit on bytes.
type counted struct {
	io.Reader
	search *Search
	name   string
}

func (c *counted) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if err := c.search.fits(c.name, int64(n)); err != nil {
		return 0, err
	}
	c.search.bytes += int64(n)
	return n, err
}

func (s *Search) readTar(f file, input io.Reader) error {
	archive := tar.NewReader(input)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(f, err)
		}
		if err := s.admit(f.name, header.Size); err != nil {
			return err
		}
		if !header.FileInfo().Mode().IsRegular() {
			continue
		}
		before := s.bytes
		if err := s.skip(s.read(f.entry(header.Name), archive)); err != nil {
			return err
		}
		s.bytes = max(s.bytes, before+header.Size) // an entry that is skipped is unpacked all the same
	}
}

func (s *Search) readZip(f file, opened io.ReaderAt, size int64) error {
	source := &zipSource{ReaderAt: opened}
	archive, err := zip.NewReader(source, size)
	if source.read > maxZipIndex {
		return fmt.Errorf("%s is %w of %d MiB for a zip's list of entries; unpack it first", f.name, ErrLimit,
			maxZipIndex>>20)
	}
	if err != nil {
		return damaged(f, err)
	}
	source.indexed = true
	for _, entry := range archive.File {
		if err := s.admit(f.name, int64(entry.UncompressedSize64)); err != nil {
			return err
		}
		if !entry.Mode().IsRegular() {
			continue
		}
		if err := s.skip(s.readZipEntry(f.entry(entry.Name), entry)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Search) readZipEntry(f file, entry *zip.File) error {
	content, err := entry.Open()
	if err != nil {
		return damaged(f, err)
	}
	defer content.Close()
	return s.read(f, content)
}

// zipSource stops package zip from reading a list of entries without end.
type zipSource struct {
	io.ReaderAt
	read    int
	indexed bool
}

func (z *zipSource) ReadAt(buffer []byte, offset int64) (int, error) {
	if !z.indexed {
		if z.read += len(buffer); z.read > maxZipIndex {
			return 0, ErrLimit
		}
	}
	return z.ReaderAt.ReadAt(buffer, offset)
}
