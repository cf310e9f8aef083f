package render

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/limit"
)

// chartMeter measures a chart before Helm unpacks it. Helm's own limit is for one archive at a time, and none is
// for YAML.
type chartMeter struct {
	files    int
	bytes    int64
	expanded int
}

var errChartSize = fmt.Errorf(
	"with its archives unpacked, it is over the limit of %d MiB or %d files; leave out what it does not need",
	limit.TreeBytes>>20, limit.TreeFiles)

// parsedByHelm are the files that loading a chart reads as YAML.
var parsedByHelm = []string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}

// add measures a file of the chart, which may be an archive of a subchart. It holds none of that in memory.
func (m *chartMeter) add(name string, size int64, content io.Reader) error {
	m.files, m.bytes = m.files+1, m.bytes+size
	switch {
	case m.files > limit.TreeFiles || m.bytes > limit.TreeBytes:
		return errChartSize
	case path.Ext(name) == ".tgz" && strings.Contains("/"+name, "/charts/"):
		return m.addArchive(name, content)
	case slices.Contains(parsedByHelm, path.Base(name)):
		text, _ := io.ReadAll(io.LimitReader(content, limit.FileBytes+1)) // Helm reports a damaged archive
		return m.addYAML(name, text)
	}
	return nil
}

func (m *chartMeter) addArchive(name string, packed io.Reader) error {
	const deepest = 20 // each archive that is open takes memory
	if strings.Count(name, ".tgz/") > deepest {
		return fmt.Errorf("its archives are over the limit of %d inside one another", deepest)
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil //nolint:nilerr // Helm reports it
	}
	// Entries that are no files, such as folders, can make up an archive too.
	stream := &io.LimitedReader{R: unpacked, N: 2 * limit.TreeBytes}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case stream.N <= 0:
			return errChartSize
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return nil // the end, or damage that Helm reports
		case header.FileInfo().IsDir():
			m.bytes += 512
			continue
		}
		if err := m.add(name+"/"+strings.ReplaceAll(header.Name, `\`, "/"), header.Size, entries); err != nil {
			return err
		}
	}
}

func (m *chartMeter) addYAML(name string, text []byte) error {
	size, err := limit.Measure(text, false)
	if err != nil {
		return fmt.Errorf("%s:%w", name, err)
	}
	if m.expanded += size.Bytes(); m.expanded > limit.ExpandedBytes {
		return fmt.Errorf("with %s, and aliases expanded, it is over the limit of %d MiB; simplify it", name,
			limit.ExpandedBytes>>20)
	}
	return nil
}
