package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
)

// Archive streams a folder as a tar archive that root owns and everybody may read, whatever the
// user's id and umask are.
func Archive(dir string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		archive, files := tar.NewWriter(writer), os.DirFS(dir)
		err := fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			return addFile(archive, files, path)
		})
		if err == nil {
			err = archive.Close()
		}
		writer.CloseWithError(err)
	}()
	return reader
}

// addFile follows links, so that a large file can be staged without a copy.
func addFile(archive *tar.Writer, files fs.FS, path string) error {
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return archive.WriteHeader(&tar.Header{Name: path + "/", Mode: 0o755})
	}
	header := tar.Header{Name: path, Mode: 0o644, Size: info.Size(), ModTime: info.ModTime()}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// File is one that only root may read.
type File struct {
	Path    string
	Content []byte
}

// Deliver writes files into a container, in their order. It need not be running.
func (c Container) Deliver(ctx context.Context, files ...File) (err error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, file := range files {
		header := tar.Header{Name: file.Path[1:], Mode: 0o600, Size: int64(len(file.Content))}
		err = errors.Join(err, archive.WriteHeader(&header))
		_, _ = archive.Write(file.Content) // Close reports it
	}
	if err = errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return c.Unpack(ctx, &buffer)
}
