package engine

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/build"
	"github.com/moby/moby/client"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/cache"
)

// Build builds the Dockerfile in dir. It uses the classic builder, which every engine has and
// which sees local images, and the host's network, so that apt works as it does on the host.
func (e *Engine) Build(ctx context.Context, dir, reference string, args map[string]string) error {
	options := client.ImageBuildOptions{
		Tags: []string{reference}, NetworkMode: "host", Remove: true, ForceRemove: true, NoCache: true,
		Version: build.BuilderV1, BuildArgs: map[string]*string{},
	}
	for name, value := range args {
		options.BuildArgs[name] = &value
	}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		if value := cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name))); value != "" {
			options.BuildArgs[name] = &value
		}
	}
	steps := &trail{name: "build-" + cache.NewID()}
	unlock, _ := e.Cache.TryLock(steps.name) // the name is new
	defer unlock()
	archive := Archive(dir)
	defer archive.Close()
	result, err := e.API.ImageBuild(ctx, archive, options)
	if err != nil {
		return err
	}
	err = drain(result.Body, func(text string) { steps.note(e.Cache, text) })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// The engine takes a moment to remove the container of a step that was cut short. Sweep tries again.
	_ = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		return e.removeTrail(ctx, steps.name), nil
	})
	return err
}

// trail is the images that a build's steps have made. They have no name, and the engine keeps them
// after a build that fails or is cut short, so they are written down for whichever command is left to remove them.
type trail struct {
	name string
	ids  []string
	// borrowed is set during a FROM step, whose image is not the build's own.
	borrowed bool
}

const trailsDir = "builds"

var (
	stepBegins = regexp.MustCompile(`^Step \d+/\d+ : (\w+)`)
	stepMade   = regexp.MustCompile(`^ ---> ([0-9a-f]{12,})\n$`)
)

func (t *trail) note(c *cache.Cache, text string) {
	if step := stepBegins.FindStringSubmatch(text); step != nil {
		t.borrowed = step[1] == "FROM"
	} else if made := stepMade.FindStringSubmatch(text); made != nil && !t.borrowed {
		t.ids = append(t.ids, made[1])
		// A full disk fails the build too.
		_ = cache.WriteFile(c.Path(trailsDir, t.name), []byte(strings.Join(t.ids, "\n")))
	}
}

// removeTrail removes the images of a trail that no named image is made of, and says whether that is done.
func (e *Engine) removeTrail(ctx context.Context, name string) bool {
	ids, _ := os.ReadFile(e.Cache.Path(trailsDir, name))
	for _, id := range slices.Backward(strings.Fields(string(ids))) {
		info, found, err := e.Image(ctx, id)
		if found && len(info.RepoTags) == 0 {
			_, err = e.API.ImageRemove(ctx, id, client.ImageRemoveOptions{})
		}
		if isParent := errdefs.IsConflict(err) && strings.Contains(err.Error(), "child images"); err != nil &&
			!isParent {
			return false
		}
	}
	e.Cache.ForgetLock(name)
	return os.RemoveAll(e.Cache.Path(trailsDir, name)) == nil
}

// sweepTrails removes what the builds of killed commands had made.
func (e *Engine) sweepTrails(ctx context.Context) {
	trails, _ := os.ReadDir(e.Cache.Path(trailsDir))
	for _, file := range trails {
		if unlock, free := e.Cache.TryLock(file.Name()); free {
			e.removeTrail(ctx, file.Name())
			unlock()
		}
	}
}
