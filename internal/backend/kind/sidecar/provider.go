package sidecar

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"sync"

	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"

	"github.com/relapse-project/relapse/internal/backend/kind/engine"
)

var environment sync.Mutex

// newProvider lends testcontainers the environment, which is the only way to configure it and
// which it reads once. Its reaper is off: that image would have to be pulled, and sites clean up.
func newProvider(site *engine.Site) (*testcontainers.DockerProvider, error) {
	environment.Lock()
	defer environment.Unlock()
	for name, value := range map[string]string{
		"DOCKER_HOST": site.Engine.Host, "TESTCONTAINERS_RYUK_DISABLED": "true",
		"TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX": "",
	} {
		if old, set := os.LookupEnv(name); set {
			defer os.Setenv(name, old)
		} else {
			defer os.Unsetenv(name)
		}
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	quiet := log.New(io.Discard, "", 0)
	defer tclog.SetDefault(tclog.Default()) // it greets the engine on its global logger
	tclog.SetDefault(quiet)
	// With the site as its default network, it attaches the container to no other.
	provider, err := testcontainers.NewDockerProvider(
		testcontainers.WithDefaultBridgeNetwork(site.Name), testcontainers.WithLogger(quiet))
	if err != nil {
		return nil, err
	}
	// Its own settings may have led it to another engine than the cluster's.
	err = provider.Close()
	provider.SetClient(site.Engine.API)
	return provider, err
}

func run(ctx context.Context, site *engine.Site, request testcontainers.ContainerRequest) error {
	provider, err := newProvider(site)
	if err != nil {
		return err
	}
	creating, done := site.Engine.Creating(ctx)
	defer done()
	created, err := provider.CreateContainer(creating, request)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return created.Start(ctx)
}
