package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/command"
)

// Image inspects a local image.
func (e *Engine) Image(ctx context.Context, reference string) (info image.InspectResponse, found bool, err error) {
	result, err := e.API.ImageInspect(ctx, reference)
	if errdefs.IsNotFound(err) {
		return info, false, nil
	}
	return result.InspectResponse, err == nil, err
}

// DiskSize is the bytes that an image takes, with its parents. On containerd's image store, an
// inspection gives only the packed layers, and a listing adds the unpacked ones.
func (e *Engine) DiskSize(ctx context.Context, reference string) (int64, error) {
	list, err := e.API.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", reference)})
	if err != nil {
		return 0, fmt.Errorf("measuring image %s: %w", reference, err)
	}
	var size int64
	for _, listed := range list.Items {
		size = max(size, listed.Size)
	}
	return size, nil
}

// Import makes an image of a tar archive of a filesystem.
func (e *Engine) Import(ctx context.Context, archive io.Reader, reference string) error {
	result, err := e.API.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, reference,
		client.ImageImportOptions{})
	if err != nil {
		return err
	}
	return drain(result, func(string) {})
}

// RemoveImage removes an image that no container uses.
func (e *Engine) RemoveImage(ctx context.Context, reference string) error {
	_, err := e.API.ImageRemove(ctx, reference, client.ImageRemoveOptions{PruneChildren: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// drain reads a progress stream, in which the engine reports a failure. each gets every piece of its text.
func drain(stream io.ReadCloser, each func(text string)) error {
	defer stream.Close()
	var output strings.Builder
	return protocol.ReadEach(json.NewDecoder(stream), func(message jsonstream.Message) error {
		if message.Error != nil {
			return fmt.Errorf("%s\n%s", message.Error.Message, command.Tail(output.String(), 12))
		}
		each(message.Stream)
		output.WriteString(message.Stream)
		return nil
	})
}
