package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const pathAdvice = "its path is the node's, such as a volume's hostPath, and not the one that a container sees"

func spoilIO(ctx context.Context, in *Injector, r request) (*effect, error) {
	folder, err := realPath(ctx, r.node, r.IO.Path)
	if err != nil {
		return nil, err
	}
	spec := protocol.IO{Path: folder, Error: r.IO.Error, Latency: time.Duration(r.IO.Latency)}
	e := keepers{{r.node, fmt.Sprint(r.serial), protocol.Chaos{IO: &spec}}}.
		effect(in, r.node, "file operation", "file operations", pathAdvice)
	e.paths = []string{folder}
	return e, nil
}

func fillFolder(ctx context.Context, in *Injector, r request) (*effect, error) {
	folder, err := realPath(ctx, r.node, r.Fill.Path)
	if err != nil {
		return nil, err
	}
	spec := protocol.Fill{Path: folder, Bytes: r.Fill.Bytes()}
	e := keepers{{r.node, fmt.Sprint(r.serial), protocol.Chaos{Fill: &spec}}}.
		effect(in, r.node, "file that needed room", "files that needed room", pathAdvice)
	e.paths = []string{folder}
	return e, nil
}
