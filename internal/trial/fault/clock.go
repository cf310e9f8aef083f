package fault

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/backend/machines"
)

func skewClock(_ context.Context, in *Injector, r request) (*effect, error) {
	member, offset := in.clock.Member(r.node.Info().Name), time.Duration(r.Clock.Offset)
	if member == nil {
		return nil, fmt.Errorf("node %s has the host's clock", r.node.Info().Name)
	}
	var processes int
	var applied time.Duration
	moveTo := func(wanted time.Duration) operation {
		return func(ctx context.Context) (err error) {
			processes, err = member.AddSkew(ctx, wanted-applied)
			applied = wanted
			return err
		}
	}
	look := func(ctx context.Context) (sighting, error) {
		seen := counted("gave the wrong time to", processes, "process", "processes")
		before := in.clock.Now()
		text, err := machines.Output(ctx, r.node, "date", "+%s%N")
		if err != nil {
			return seen, err
		}
		nanoseconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		// The engine may be in a virtual machine, whose clock differs a little from the host's.
		const slack = 2 * time.Second
		read := time.Unix(0, nanoseconds).Add(-member.Skew())
		if read.Before(before.Add(-slack)) || read.After(in.clock.Now().Add(slack)) {
			seen.lapsed = fmt.Sprintf("the node's clock is %s off what it was set to",
				read.Sub(before).Round(time.Second))
		}
		return seen, err
	}
	return in.aimedAtPods(r.node, &effect{machine: r.node, apply: moveTo(offset), undo: moveTo(0), witness: look}), nil
}
