// Package engine finds or starts a Docker engine, and does in it what relapse needs done.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
)

// Engine is a running Docker engine.
type Engine struct {
	API   *client.Client
	Cache *cache.Cache
	// Host is the engine's address, as DOCKER_HOST takes it.
	Host string
	// Private is set for the engine that relapse started itself.
	Private bool
	info    system.Info
}

// ErrNone says that no engine is running.
var ErrNone = errors.New("no Docker engine is running")

// Find connects to the user's engine or, failing that, to a private one that is already running.
func Find(ctx context.Context, c *cache.Cache) (*Engine, error) {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		e, err := connect(ctx, c, host)
		if err != nil && host == PrivateHost(c) {
			return nil, ErrNone
		} else if err != nil {
			return nil, fmt.Errorf("reaching DOCKER_HOST=%s: %w; start that engine, or unset DOCKER_HOST", host, err)
		}
		return e, nil
	}
	for _, host := range []string{contextHost(ctx), PrivateHost(c)} {
		e, err := connect(ctx, c, host)
		if err == nil {
			return e, nil
		}
		if errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "permission denied") {
			return nil, fmt.Errorf("reaching Docker at %s: permission denied; add yourself to the docker group and log in again", host)
		}
	}
	return nil, errors.Join(ErrNone, ctx.Err())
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
	host, err := command.Output(command.New(ctx, nil, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"))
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
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	result, err := api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	return &Engine{API: api, Cache: c, Host: host, Private: host == PrivateHost(c), info: result.Info}, nil
}

// MayPull says whether images may come from a registry.
func (e *Engine) MayPull() bool { return !e.Private && os.Getenv("RELAPSE_NO_PULL") != "1" }

// Arch is the engine's architecture, as Go names it.
func (e *Engine) Arch() string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(e.info.Architecture)
}

// CgroupV2 says whether the engine's host has the unified hierarchy.
func (e *Engine) CgroupV2() bool { return e.info.CgroupVersion == "2" }

// Info is what the engine said of itself.
func (e *Engine) Info() system.Info { return e.info }

// ClientEnv makes a child's docker command, which kind needs, talk to this engine and use its architecture.
func (e *Engine) ClientEnv() ([]string, error) {
	env := []string{"DOCKER_HOST=" + e.Host, "DOCKER_CONTEXT=", "DOCKER_DEFAULT_PLATFORM="}
	if _, err := exec.LookPath("docker"); err == nil {
		return env, nil
	}
	if !e.Private {
		return nil, errors.New("kind needs the docker command, which is not on PATH; install Docker's client")
	}
	return append(env, "PATH="+privatePath(e.Cache)), nil
}
