// Command dist builds the release archives and their checksums. Each binary carries the node agent
// for its own architecture, so that it needs no Go to run a scenario.
package main

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/command"
)

func main() {
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "what to build for")
	flag.Parse()
	var sums strings.Builder
	for platform := range strings.SplitSeq(*platforms, ",") {
		system, arch, _ := strings.Cut(platform, "/")
		archive := fmt.Sprintf("relapse-%s-%s.tar.gz", system, arch)
		log.Println("building", archive)
		err := build(context.Background(), system, arch, filepath.Join("dist", archive))
		content, readErr := os.ReadFile(filepath.Join("dist", archive))
		if err = errors.Join(err, readErr); err != nil {
			log.Fatal(err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), archive)
	}
	if err := os.WriteFile("dist/SHA256SUMS", []byte(sums.String()), 0o644); err != nil {
		log.Fatal(err)
	}
}

func build(ctx context.Context, system, arch, archive string) error {
	stage, err := os.MkdirTemp("", "relapse-dist")
	if err = errors.Join(err, os.MkdirAll("dist", 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	compile := func(system, name string) ([]byte, error) {
		path := filepath.Join(stage, name)
		env := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
		if _, err := command.Output(command.New(ctx, env, "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)); err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	agent, err := compile("linux", "relapse-agent")
	if err != nil {
		return err
	}
	packed := filepath.Join("internal/backend/kind/image/prebuilt", image.PrebuiltAgentName(arch))
	defer os.Remove(packed)
	if err := gzipped(packed, func(out io.Writer) error { _, err := out.Write(agent); return err }); err != nil {
		return err
	}
	binary, err := compile(system, "relapse")
	licence, licenceErr := os.ReadFile("LICENSE")
	if err = errors.Join(err, licenceErr); err != nil {
		return err
	}
	return gzipped(archive, func(out io.Writer) error {
		files := tar.NewWriter(out)
		add := func(name string, mode int64, content []byte) error {
			err := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
			_, writeErr := files.Write(content)
			return errors.Join(err, writeErr)
		}
		return errors.Join(add("relapse", 0o755, binary), add("LICENSE", 0o644, licence), files.Close())
	})
}

func gzipped(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	packer := gzip.NewWriter(file)
	return errors.Join(write(packer), packer.Close(), file.Close())
}
