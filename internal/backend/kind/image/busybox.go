package image

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/relapse-project/relapse/internal/agent/store"
)

const (
	busyboxRepository = "docker.io/library/busybox"
	// standInTag is the release that answers for a tag which cannot be had. images/busybox compiles the same one.
	standInTag = ":1.37"
)

// unobtainable has the busybox images that this process could not get, so that a registry is asked only once for each.
var unobtainable sync.Map

// OfficialBusybox returns the engine's name for the busybox of that :TAG or @DIGEST, if it has it or can pull it.
func (b Builder) OfficialBusybox(ctx context.Context, version string) (name string, found bool) {
	name = cmp.Or(os.Getenv("RELAPSE_BUSYBOX_IMAGE"), "busybox") + version
	if _, failed := unobtainable.Load(name); failed {
		return name, false
	}
	_, err := b.Engine.Obtain(ctx, name)
	if err != nil && ctx.Err() == nil {
		unobtainable.Store(name, true)
	}
	return name, err == nil
}

// BusyboxStandIn is Workload for every tag of busybox that has no image of its own. what describes it for a result.
func (b Builder) BusyboxStandIn(ctx context.Context) (folder, what string, err error) {
	name, official := b.OfficialBusybox(ctx, standInTag)
	what = name
	if !official {
		compiled, err := b.ensure(ctx, b.onDebian("busybox", "compiling busybox, since "+name+" cannot be pulled"))
		if err != nil {
			return "", "", err
		}
		name, what = compiled.Reference, "BusyBox 1.37, compiled with the official image's applets and flags"
	}
	folder, err = b.storeAs(ctx, name, busyboxRepository, store.AnyTag)
	if err != nil {
		return "", "", fmt.Errorf("preparing busybox: %w", err)
	}
	return folder, what, nil
}
