package load

import (
	"io/fs"
	"maps"
	"slices"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/scenario"
)

// CopyMode is the mode for a copy of files with these modes: nobody may read it who may not read them all.
// A file that has no mode, such as one that relapse has made up, restricts nothing.
func CopyMode(modes ...fs.FileMode) fs.FileMode {
	copied := fs.FileMode(0o644)
	for _, mode := range modes {
		if mode.Perm() != 0 {
			copied &= mode | 0o600
		}
	}
	return copied
}

// noteModes remembers who may read each file that was read.
func (src source) noteModes(files fs.FS) {
	for name := range src.contents() {
		if info, err := fs.Stat(files, name); err == nil {
			src.modes[name] = CopyMode(info.Mode())
		}
	}
}

// ModeOf is the mode for a file that may have been made of any of a scenario's.
func ModeOf(s *scenario.Scenario) fs.FileMode { return sourceOf(s).strictestMode() }

func (src source) strictestMode() fs.FileMode {
	return CopyMode(slices.Collect(maps.Values(src.modes))...)
}

// withModes returns files to load. One that is new may have been made of any of the others.
func (src source) withModes(contents map[string][]byte) fs.FS {
	strictest := src.strictestMode()
	files := fstest.MapFS{}
	for name, content := range contents {
		mode, known := src.modes[name]
		if !known {
			mode = strictest
		}
		files[name] = &fstest.MapFile{Data: content, Mode: mode}
	}
	return files
}
