package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"

	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/progress"
)

// Obtain returns a local image, which it pulls if it is missing and pulls are on.
func (e *Engine) Obtain(ctx context.Context, name string) (image.InspectResponse, error) {
	info, found, err := e.Image(ctx, name)
	if found || err != nil {
		return info, err
	}
	parsed, err := imageref.Parse(name)
	if err != nil {
		return info, err
	}
	if !e.mayPull(parsed.Registry) {
		return info, fmt.Errorf("image %s is not in the engine at %s, and pulls are off%s",
			name, e.Host, e.imageAdvice(ctx, name))
	}
	if err := e.pull(ctx, parsed); err != nil {
		return info, fmt.Errorf("pulling image %s: %w", name, err)
	}
	info, found, err = e.Image(ctx, name)
	if err == nil && !found {
		err = fmt.Errorf("image %s was pulled, and is not in the engine at %s", name, e.Host)
	}
	return info, err
}

// mayPull keeps the private engine, which is for hosts without a registry, to one on loopback.
func (e *Engine) mayPull(registry string) bool {
	host := (&url.URL{Host: registry}).Hostname()
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	loopback := address.IsLoopback() || (host == "localhost" && host != registry)
	return os.Getenv("RELAPSE_NO_PULL") != "1" && (loopback || !e.Private)
}

// pull goes through the engine's command, which knows the user's credentials and their helpers.
// The engine itself resumes a download that breaks off.
func (e *Engine) pull(ctx context.Context, name imageref.Ref) error {
	defer progress.Busyf(ctx, "pulling %s", name)()
	env, err := e.ClientEnv()
	if err != nil {
		return err
	}
	_, err = command.Output(command.New(ctx, env, e.clientPath(), "pull", "--quiet", "--", name.String()))
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, pullAdvice(e.Client(), name.Registry, err.Error()))
}

// pullAdvice says what to do about a registry's answer, or nothing.
func pullAdvice(client, registry, output string) error {
	has := func(phrase string) bool { return strings.Contains(strings.ToLower(output), phrase) }
	switch {
	case has("manifest unknown"), has("not found"):
		return fmt.Errorf("%s has no such image or tag; check the name", registry)
	case has("unauthorized"), has("denied"), has("no basic auth"), has("authentication required"):
		return fmt.Errorf("check the name, and if the image is private, run `%s login %s`", client, registry)
	}
	return nil
}

// imageAdvice names the engine's image that was probably meant.
func (e *Engine) imageAdvice(ctx context.Context, name string) string {
	list, _ := e.API.ImageList(ctx, client.ImageListOptions{}) // the advice does without
	best, bestDistance := "", 4
	for _, listed := range list.Items {
		for _, tag := range listed.RepoTags {
			if distance := levenshtein.ComputeDistance(name, tag); distance < bestDistance {
				best, bestDistance = tag, distance
			}
		}
	}
	if best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return fmt.Sprintf("; check its name, or load it with `%s load`", e.Client())
}
