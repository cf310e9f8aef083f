package engine

import (
	"context"

	"github.com/moby/moby/client"
)

// CopyTo copies a file into a folder of another container. This one need not be running.
func (c Container) CopyTo(ctx context.Context, path string, to Container, folder string) error {
	source, err := c.Engine.API.CopyFromContainer(ctx, c.Name, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return err
	}
	defer source.Content.Close()
	options := client.CopyToContainerOptions{DestinationPath: folder, Content: source.Content}
	_, err = c.Engine.API.CopyToContainer(ctx, to.Name, options)
	return err
}
