package redact

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// joiner finds the values that a stream has wrapped over several lines. The redactor learns each part, so that it is
// also hidden where one line is quoted alone.
type joiner struct {
	// recent is the end of the stream without its line breaks, which were before the offsets in breaks.
	recent string
	breaks []int
}

// reach is how far from a break a value is looked for. A longer part is recognised by itself.
const reach = 2 * shortestSentence

func (j *joiner) add(r *Redactor, line string) {
	line = strings.TrimSpace(line)
	if line == "" {
		return
	}
	joint := len(j.recent)
	j.breaks = append(j.breaks, joint)
	joined := j.recent + line[:min(len(line), reach)]
	for _, found := range r.find(joined, false) {
		if found.start >= joint || found.end <= joint {
			continue
		}
		for _, end := range append(slices.Clone(j.breaks), found.end) {
			if end > found.start {
				part := wholeOnly(joined[found.start:end])
				r.change(func(r *Redactor) { r.index.add(part) })
				found.start = end
			}
		}
	}
	if len(line) >= reach {
		j.recent, j.breaks = line[len(line)-reach:], j.breaks[:0]
		return
	}
	dropped := max(0, len(joined)-reach)
	for i := range j.breaks {
		j.breaks[i] -= dropped
	}
	j.recent, j.breaks = joined[dropped:], slices.DeleteFunc(j.breaks, func(at int) bool { return at <= 0 })
}

var keyBody = regexp.MustCompile(`[A-Za-z0-9+/]{16,}={0,2}`)

// keyBodyIn finds what a line has of a private key that an earlier line opened.
func keyBodyIn(line string, inKey *bool) (found []span) {
	if strings.Contains(line, "PRIVATE KEY-----") {
		*inKey = !strings.Contains(line, "-----END")
	} else if *inKey {
		for _, match := range keyBody.FindAllStringIndex(line, -1) {
			found = append(found, span{match[0], match[1]})
		}
	}
	return found
}

// Copy copies a log, many lines at a time.
func (r *Redactor) Copy(to io.Writer, from io.Reader) error {
	const blockBytes = 1 << 20
	var block strings.Builder
	var inKey bool
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if block.WriteString(line); err == nil && block.Len() < blockBytes {
			continue
		}
		_, writeErr := io.WriteString(to, r.text(block.String(), &inKey))
		if errors.Is(err, io.EOF) {
			return writeErr
		} else if err = errors.Join(err, writeErr); err != nil {
			return err
		}
		block.Reset()
	}
}

// CopyLogs copies a folder of logs, if there is one. It replaces no file.
func (r *Redactor) CopyLogs(from, to string) (problems error) {
	_ = fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			problems = errors.Join(problems, r.copyLog(filepath.Join(from, path), filepath.Join(to, r.Name(path))))
		}
		return nil
	})
	return problems
}

func (r *Redactor) copyLog(fromPath, toPath string) error {
	from, err := os.Open(fromPath)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(toPath), 0o755); err != nil {
		return err
	}
	to, err := os.OpenFile(toPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	for ; errors.Is(err, fs.ErrExist); to, err = os.OpenFile(toPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) {
		toPath = strings.TrimSuffix(toPath, ".log") + ".next.log"
	}
	if err != nil {
		return err
	}
	err = r.Copy(to, from)
	return errors.Join(err, to.Close())
}
