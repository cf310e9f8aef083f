package fault

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const pathAdvice = "its path is the node's, such as a volume's hostPath, and not a device or what a container sees"

func spoilIO(ctx context.Context, in *Injector, r request) (*effect, error) {
	folder, err := realPath(ctx, r.node, r.IO.Path)
	if err != nil {
		return nil, err
	}
	spec := protocol.IO{Path: folder, Error: r.IO.Error, Latency: time.Duration(r.IO.Latency)}
	return in.onFolder(r, folder, protocol.Chaos{IO: &spec}, "file operation", "file operations"), nil
}

func fillFolder(ctx context.Context, in *Injector, r request) (*effect, error) {
	folder, err := realPath(ctx, r.node, r.Fill.Path)
	if err != nil {
		return nil, err
	}
	spec := protocol.Fill{Path: folder, Bytes: r.Fill.Bytes()}
	return in.onFolder(r, folder, protocol.Chaos{Fill: &spec}, "file that needed room", "files that needed room"), nil
}

// onFolder is a fault whose keeper counts things that are called one, or many. If pods of the audience have the folder,
// one of those must meet the fault, or else the node itself.
func (in *Injector) onFolder(r request, folder string, spec protocol.Chaos, one, many string) *effect {
	all, asked := keepers{{r.node, fmt.Sprint(r.serial), spec}}, in.audienceOf()
	look := func(ctx context.Context) (sighting, error) {
		report, err := all.report(ctx, in)
		seen := counted("met", report.Met, one, many)
		seen.advice, seen.lapsed, seen.spared = pathAdvice, report.Lapsed, report.Spared
		if err != nil || report.By[protocol.TheNode] > 0 {
			return seen, err
		}
		asked.refresh(ctx)
		var met []types.UID
		var haveIt bool
		for pod := range asked.pods {
			times, hasIt := report.By[string(pod)]
			if haveIt = haveIt || hasIt; times > 0 {
				met = append(met, pod)
			}
		}
		if haveIt {
			seen = asked.qualify(seen, met)
		}
		return seen, nil
	}
	return &effect{
		machine: r.node, apply: all.start, undo: all.stop, witness: look,
		overlap: overlap{volatile: true, paths: []string{folder}},
	}
}
