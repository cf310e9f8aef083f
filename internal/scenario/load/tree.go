package load

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// tree returns a file of the root, or all under one of its folders, by their names in it.
// A name that is neither gives nothing.
func (l *loader) tree(name string) (map[string][]byte, error) {
	if name == "" || !fs.ValidPath(path.Clean(name)) {
		return map[string][]byte{}, nil
	}
	name = path.Clean(name)
	if tree, known := l.trees[name]; known {
		return tree, nil
	}
	if _, err := fs.Stat(l.files, name); err != nil {
		return map[string][]byte{}, nil //nolint:nilerr // most words are no file's name
	}
	tree, err := Tree(l.files, name, l.file)
	if err == nil {
		l.trees[name] = tree
	}
	return tree, err
}

// Tree reads a file, or all under a folder but the one named except.
func Tree(files fs.FS, name, except string) (map[string][]byte, error) {
	names, err := listTree(files, name, except)
	tree := map[string][]byte{}
	for i := 0; i < len(names) && err == nil; i++ {
		tree[names[i]], err = fs.ReadFile(files, names[i])
	}
	return tree, err
}

// listTree lists what Tree reads, or refuses it all if it is over the limits.
func listTree(files fs.FS, name, except string) (names []string, err error) {
	room := int64(limit.TreeBytes)
	err = fs.WalkDir(files, name, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != name && (entry.Name() == ".git" || entry.Name() == "relapse-results"):
			return fs.SkipDir
		case file == except && file != name:
			return nil
		}
		info, err := fs.Stat(files, file)
		if leadsOut(err) {
			return fmt.Errorf("%w; %w", err, render.ErrOutside)
		}
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if room -= info.Size(); room < 0 || len(names) == limit.TreeFiles {
			return fmt.Errorf("it is over the limit of %d MiB or %d files; name a smaller folder", limit.TreeBytes>>20,
				limit.TreeFiles)
		}
		names = append(names, file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (l *loader) noSuchFile(file string) error {
	if _, err := fs.Stat(l.files, file); !fs.ValidPath(file) || leadsOut(err) {
		return render.ErrOutside
	}
	names, _ := fs.Glob(l.files, path.Join(path.Dir(file), "*"))
	return errors.New("there is no such file" + scenario.Suggest(file, names))
}

// leadsOut tells the error of a link that leaves the root, which is the only one of os.Root that has no number.
func leadsOut(err error) bool {
	_, numbered := errors.AsType[syscall.Errno](err)
	return err != nil && !numbered && !errors.Is(err, fs.ErrNotExist)
}
