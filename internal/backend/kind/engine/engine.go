// Package engine finds Docker or Podman, or starts a Docker of its own, and does in it what relapse needs done.
package engine

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/cache"
)

// Engine is a running engine.
type Engine struct {
	API   *client.Client
	Cache *cache.Cache
	// Host is the engine's address, as DOCKER_HOST takes it.
	Host string
	// Private is set for the engine that relapse started itself.
	Private bool
	// Podman is set for Podman, which is reached through its Docker-compatible socket.
	Podman bool
	// TimeScale, if above 1, lengthens every wait for the engine and for what runs in it.
	TimeScale float64

	info system.Info
}

// Stretch fits a time that suits an ordinary host to this one.
func (e *Engine) Stretch(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(1, e.TimeScale))
}

// Arch is the engine's architecture, as Go names it.
func (e *Engine) Arch() string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(e.info.Architecture)
}

// CgroupV2 says whether the engine's host has the unified hierarchy.
func (e *Engine) CgroupV2() bool { return e.info.CgroupVersion == "2" }

// Rootless says whether the engine runs in a user namespace.
func (e *Engine) Rootless() bool { return slices.Contains(e.info.SecurityOptions, "name=rootless") }

// Info is what the engine said of itself.
func (e *Engine) Info() system.Info { return e.info }

// Client is the name of the engine's own command, which kind calls.
func (e *Engine) Client() string {
	if e.Podman {
		return "podman"
	}
	return "docker"
}

// ClientEnv makes a child's Client command talk to this engine and use its architecture.
func (e *Engine) ClientEnv() ([]string, error) {
	env := []string{"DOCKER_HOST=" + e.Host, "DOCKER_CONTEXT=", "DOCKER_DEFAULT_PLATFORM="}
	if e.Podman {
		env = []string{"CONTAINER_HOST=" + e.Host}
	}
	if _, err := exec.LookPath(e.Client()); err == nil {
		return env, nil
	}
	if !e.Private {
		return nil, fmt.Errorf("kind needs the %s command, which is not on PATH; install it", e.Client())
	}
	return append(env, "PATH="+privatePath(e.Cache)), nil
}

// clientPath is Client as this process can run it.
func (e *Engine) clientPath() string {
	if _, err := exec.LookPath(e.Client()); err != nil && e.Private {
		return e.Cache.Path("engine", "root", "usr", "bin", "docker")
	}
	return e.Client()
}
