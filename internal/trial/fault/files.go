package fault

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/machines"
	"github.com/relapse-project/relapse/internal/cache"
)

// nodeFile is a path on a node that can be put back as it was, or removed if it was not there.
type nodeFile struct {
	node         backend.Machine
	path, backup string
}

// The scripts get the path as $1 and its backup as $2. An empty $2.absent says that there was nothing to back up.
const (
	readScript   = `if [ -e "$1" ]; then cat "$1"; fi`
	backUpScript = `if [ -e "$1" ]; then cp -pL "$1" "$2.partial"; mv "$2.partial" "$2"; else : >"$2.absent"; fi`
	// restoreScript writes in place, as the fault did, since the file may be a mount point.
	restoreScript = `if [ -e "$2" ]; then cat "$2" >"$1"; rm "$2"
elif [ -e "$2.absent" ]; then rm -f "$1" "$2.absent"; fi`
	isThereScript = `if [ -e "$1" ]; then echo there; fi`
	removeScript  = `mv -T "$1" "$2"`
	// putBackScript leaves what something else has put there since, but not the empty folders that a write has left.
	putBackScript = `[ -e "$2" ] || [ -L "$2" ] || exit 0
if [ -d "$1" ]; then find "$1" -depth -type d -empty -delete; fi
if [ -d "$(dirname "$1")" ] && [ ! -e "$1" ]; then mv -T "$2" "$1"; fi`
)

func (r request) file(path string) nodeFile {
	return nodeFile{node: r.node, path: path, backup: fmt.Sprint("/relapse/undo-", r.serial, "-", cache.Key(path))}
}

func (f nodeFile) run(script string) operation { return shell(f.node, script, f.path, f.backup) }

// edit returns an operation that replaces the file's content with what change makes of it.
func (f nodeFile) edit(change func(string) (string, error)) operation {
	return func(ctx context.Context) error {
		text, err := runScript(ctx, f.node, readScript, f.path)
		if err != nil {
			return err
		}
		if text, err = change(text); err != nil {
			return err
		}
		return f.write(text)(ctx)
	}
}

func (f nodeFile) write(content string) operation {
	return inOrder(
		f.run(backUpScript),
		func(ctx context.Context) error { return machines.WriteFile(ctx, f.node, f.path, content) },
	)
}

// realPath follows links, so that two faults know when they are on one file.
func realPath(ctx context.Context, node backend.Machine, name string) (string, error) {
	resolved, err := machines.Output(ctx, node, "realpath", "-m", "--", name)
	if err != nil {
		return "", fmt.Errorf("looking for %s: %w", name, err)
	}
	return strings.TrimSuffix(resolved, "\n"), nil
}

func writeFile(ctx context.Context, in *Injector, r request) (*effect, error) {
	resolved, err := realPath(ctx, r.node, r.Write.Path)
	if err != nil {
		return nil, err
	}
	f := r.file(resolved)
	written := &writtenFile{in: in, nodeFile: f, named: path.Clean(r.Write.Path)}
	return &effect{
		machine: r.node,
		apply:   inOrder(f.write(r.Write.Content), written.stamp),
		undo:    f.run(restoreScript),
		witness: written.look,
		overlap: overlap{paths: []string{f.path}, replaces: true, overwrites: true},
	}, nil
}

// removeFile removes a link itself, and not what it leads to.
func removeFile(ctx context.Context, _ *Injector, r request) (*effect, error) {
	folder, name := path.Split(path.Clean(r.Remove))
	folder, err := realPath(ctx, r.node, folder)
	if err != nil {
		return nil, err
	}
	f := r.file(path.Join(folder, name))
	return &effect{
		machine: r.node, apply: f.run(removeScript), undo: f.run(putBackScript), witness: f.lookAtRemoved,
		overlap: overlap{paths: []string{f.path}, replaces: true},
	}, nil
}

// lookAtRemoved is the witness of `remove`. A kernel keeps no note of who has looked for a file in vain.
func (f nodeFile) lookAtRemoved(ctx context.Context) (sighting, error) {
	there, err := runScript(ctx, f.node, isThereScript, f.path)
	if there != "" {
		return sighting{met: 1, text: "took away what something then made again"}, err
	}
	return sighting{met: 1, unseen: true, text: "took it away"}, err
}
