package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
)

// ErrNone says that no engine is running.
var ErrNone = errors.New("no Docker engine is running")

// ErrDenied says that Docker is running, and that this user may not use it.
var ErrDenied = errors.New("permission denied")

// RootfulPodmanHost is where systemd's podman.socket listens.
const RootfulPodmanHost = "unix:///run/podman/podman.sock"

// Find connects to the engine that the environment names or, failing that, to the first that is
// running of the user's Docker, the private one and Podman.
func Find(ctx context.Context, c *cache.Cache) (*Engine, error) {
	if os.Getenv("DOCKER_HOST") != "" {
		return findNamed(ctx, c, "DOCKER_HOST")
	}
	// Podman's own variable may also name an ssh address, which only its command can reach.
	if strings.HasPrefix(os.Getenv("CONTAINER_HOST"), "unix://") {
		return findNamed(ctx, c, "CONTAINER_HOST")
	}
	docker, problem := contextHost(ctx), ErrNone
	rootlessPodman := "unix://" + cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())) +
		"/podman/podman.sock"
	for _, host := range []string{docker, PrivateHost(c), RootfulPodmanHost, rootlessPodman} {
		e, err := connect(ctx, c, host)
		if err == nil {
			return e, nil
		}
		if host == docker && (errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "permission denied")) {
			problem = fmt.Errorf("reaching Docker at %s: %w; add yourself to the docker group and log in again",
				host, ErrDenied)
		}
	}
	return nil, errors.Join(problem, ctx.Err())
}

func findNamed(ctx context.Context, c *cache.Cache, variable string) (*Engine, error) {
	host := os.Getenv(variable)
	e, err := connect(ctx, c, host)
	if err != nil && host == PrivateHost(c) {
		return nil, ErrNone
	} else if err != nil {
		return nil, fmt.Errorf("reaching %s=%s: %w; start that engine, or unset %[1]s", variable, host, err)
	}
	return e, nil
}

// Open is Find, and starts the private engine if there is none.
func Open(ctx context.Context, c *cache.Cache) (*Engine, error) {
	e, err := Find(ctx, c)
	if errors.Is(err, ErrNone) && ctx.Err() == nil {
		return startPrivate(ctx, c)
	}
	return e, err
}

// contextHost is where the user's docker command would go.
func contextHost(ctx context.Context) string {
	inspect := command.New(ctx, nil, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	host, err := command.Output(inspect)
	if host = strings.TrimSpace(host); err != nil || host == "" {
		return client.DefaultDockerHost
	}
	return host
}

func connect(ctx context.Context, c *cache.Cache, host string) (*Engine, error) {
	api, err := client.New(client.WithTLSClientConfigFromEnv(), client.WithHost(host))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	result, err := api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	version, err := api.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	podman := slices.ContainsFunc(version.Components, func(component system.ComponentVersion) bool {
		return component.Name == "Podman Engine"
	})
	return &Engine{API: api, Cache: c, Host: host, Private: host == PrivateHost(c), Podman: podman, info: result.Info},
		nil
}
