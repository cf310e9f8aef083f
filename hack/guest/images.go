package main

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
	"github.com/relapse-project/relapse/internal/progress"
)

// shareImages saves the images that are not among loaded, and returns loaded with those added.
// Each of loaded is NAME@ID.
func shareImages(ctx context.Context, e *engine.Engine, images, loaded []string, shared string) ([]string, error) {
	present, err := layerStacks(ctx, e, loaded)
	if err != nil {
		return nil, err
	}
	var missing []string
	needed := map[string]bool{}
	for _, name := range images {
		info, found, err := e.Image(ctx, name)
		if err != nil {
			return nil, err
		}
		if !found || slices.Contains(loaded, name+"@"+info.ID) {
			continue
		}
		missing = append(missing, name)
		loaded = slices.DeleteFunc(loaded, func(old string) bool { return strings.HasPrefix(old, name+"@") })
		loaded = append(loaded, name+"@"+info.ID)
		for i, layer := range info.RootFS.Layers {
			path := "blobs/" + strings.Replace(layer, ":", "/", 1)
			needed[path] = needed[path] || !present[strings.Join(info.RootFS.Layers[:i+1], " ")]
		}
	}
	if len(missing) == 0 {
		return loaded, nil
	}
	defer progress.Busyf(ctx, "saving %d images for the guest", len(missing))()
	saved, err := e.API.ImageSave(ctx, missing)
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	file, err := os.Create(filepath.Join(shared, imagesFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return loaded, copyNeeded(tar.NewWriter(file), tar.NewReader(saved), needed)
}

// layerStacks has each layer of the loaded images, with those beneath it, as far as our engine still knows them.
func layerStacks(ctx context.Context, e *engine.Engine, loaded []string) (map[string]bool, error) {
	stacks := map[string]bool{}
	for _, entry := range loaded {
		info, _, err := e.Image(ctx, entry[strings.LastIndex(entry, "@")+1:])
		if err != nil {
			return nil, err
		}
		for i := range info.RootFS.Layers {
			stacks[strings.Join(info.RootFS.Layers[:i+1], " ")] = true
		}
	}
	return stacks, nil
}

// copyNeeded empties the layers that are not needed. An engine does not read one that it has, and
// the guest would take minutes to copy it.
func copyNeeded(to *tar.Writer, from *tar.Reader, needed map[string]bool) error {
	for {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return to.Close()
		} else if err != nil {
			return err
		}
		if isNeeded, isLayer := needed[header.Name]; isLayer && !isNeeded {
			header.Size = 0
		}
		// Podman would take the archive for one of OCI's, and load only one image of it.
		if header.Name == "index.json" {
			continue
		}
		if err := to.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.CopyN(to, from, header.Size); err != nil {
			return err
		}
	}
}
