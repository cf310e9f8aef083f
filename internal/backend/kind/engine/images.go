package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/progress"
)

// Image inspects a local image.
func (e *Engine) Image(ctx context.Context, reference string) (info image.InspectResponse, found bool, err error) {
	result, err := e.API.ImageInspect(ctx, reference)
	if errdefs.IsNotFound(err) {
		return info, false, nil
	}
	return result.InspectResponse, err == nil, err
}

// Obtain returns a local image, which it pulls if it is missing and pulls are on.
func (e *Engine) Obtain(ctx context.Context, reference string) (image.InspectResponse, error) {
	info, found, err := e.Image(ctx, reference)
	if found || err != nil {
		return info, err
	}
	if !e.MayPull() {
		return info, fmt.Errorf("image %s is not in the engine at %s, and pulls are off; load it with `docker load`", reference, e.Host)
	}
	defer progress.Busyf(ctx, "pulling %s", reference)()
	// The docker command knows the user's registry credentials.
	env, err := e.ClientEnv()
	if err == nil {
		_, err = command.Output(command.New(ctx, env, "docker", "pull", "--quiet", "--", reference))
	}
	if err != nil {
		return info, fmt.Errorf("pulling image %s: %w", reference, err)
	}
	info, _, err = e.Image(ctx, reference)
	return info, err
}

// Import makes an image of a tar archive of a filesystem.
func (e *Engine) Import(ctx context.Context, archive io.Reader, reference string) error {
	result, err := e.API.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, reference, client.ImageImportOptions{})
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
	for decoder := json.NewDecoder(stream); ; {
		var message jsonstream.Message
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != nil {
			return fmt.Errorf("%s\n%s", message.Error.Message, command.Tail(output.String(), 12))
		}
		each(message.Stream)
		output.WriteString(message.Stream)
	}
}
