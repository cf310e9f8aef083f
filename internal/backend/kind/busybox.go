package kind

import (
	"context"
	"slices"

	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/scenario"
)

// busybox is the images that pods get under that name.
type busybox struct {
	// folders are for a node's store. The first answers for every tag that no other has, and standIn describes it.
	folders []string
	standIn string
	// official has the scenario's names that got the image that they ask for.
	official []string
}

func (p *Plan) prepareBusybox(ctx context.Context, builder image.Builder) error {
	folder, standIn, err := builder.BusyboxStandIn(ctx)
	if err != nil {
		return err
	}
	p.busybox = busybox{folders: []string{folder}, standIn: standIn}
	for _, name := range p.spec.Busybox {
		source, found := builder.OfficialBusybox(ctx, scenario.BusyboxVersion(name))
		if !found || slices.Contains(p.spec.Images, name) {
			continue
		}
		folder, err := builder.WorkloadAs(ctx, source, name)
		if err != nil {
			return err
		}
		p.busybox.folders = append(p.busybox.folders, folder)
		p.busybox.official = append(p.busybox.official, name)
	}
	return nil
}
