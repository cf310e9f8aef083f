package backend

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// SaveLog writes one log. No verdict rests on a saved log, so a failure goes into the file and no further.
func SaveLog(path string, write func(io.Writer) error) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.Create(path)
	if err != nil {
		return
	}
	defer file.Close()
	if err := write(file); err != nil {
		fmt.Fprintf(file, "relapse could not read this log: %v\n", err)
	}
}
