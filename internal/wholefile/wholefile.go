// Package wholefile writes a file whole or not at all.
package wholefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path the content that write makes. A new file gets mode, less the umask. One that is replaced loses no
// privacy, and stays as it was if anything fails. Two commands may write the same path at once.
func Write(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil {
		mode &= info.Mode().Perm() | 0o700
	}
	partial := filepath.Join(filepath.Dir(path), ".relapse-"+rand.Text()[:12]+".partial")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if err = errors.Join(write(out), out.Flush(), file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // the first error says more
	}
	return err
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, mode fs.FileMode, content []byte) error {
	return Write(path, mode, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// CheckNewFolder refuses a folder that has something of the user's in it.
func CheckNewFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is there already; remove it, or choose another name", dir)
	}
	return nil
}
