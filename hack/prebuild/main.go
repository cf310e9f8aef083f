// Command prebuild compiles the node agent for each architecture that it is given, and leaves it where
// relapse embeds it. GoReleaser runs it first, so that a released binary needs no Go to run a scenario.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/command"
)

func main() {
	for _, arch := range os.Args[1:] {
		if err := prebuild(context.Background(), arch); err != nil {
			log.Fatal(err)
		}
	}
}

func prebuild(ctx context.Context, arch string) error {
	path := filepath.Join("internal/backend/kind/image/prebuilt", image.PrebuiltAgentName(arch))
	env := []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + arch}
	if _, err := command.Output(command.New(ctx, env, "go", "build", "-ldflags=-s -w", "-o", path+".plain",
		"./cmd/relapse-agent")); err != nil {
		return err
	}
	defer os.Remove(path + ".plain")
	agent, err := os.ReadFile(path + ".plain")
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(agent) // Close reports it
	return errors.Join(packer.Close(), os.WriteFile(path, packed.Bytes(), 0o644))
}
