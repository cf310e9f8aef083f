package load

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Options is what the command line says about loading.
type Options struct {
	// Vars replace the variables of the file and of its cases.
	Vars scenario.Vars
	// Root is the folder under which a scenario may name files. Default: its own.
	Root string
	// Command is set if the user's own is the judge.
	Command *Command
}

// Path loads a scenario folder, or a scenario file. It reads only what the steps name, and nothing outside the root,
// links included.
func (o Options) Path(name string) (*scenario.Scenario, error) {
	dir, file := name, cmp.Or(FileIn(name), FileName)
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		dir, file = filepath.Dir(name), filepath.Base(name)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, &scenario.Error{File: name, Message: "there is no such folder to read"}
	}
	if o.Root != "" {
		inside, err := placeIn(o.Root, dir)
		if err != nil {
			return nil, &scenario.Error{File: name, Message: err.Error()}
		}
		dir, file = o.Root, path.Join(inside, file)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, &scenario.Error{File: name, Message: err.Error()}
	}
	defer root.Close()
	src := newSource(dir, file, o.Vars)
	src.root, src.command = o.Root, o.Command
	return first(src.load(root.FS()))
}

// placeIn is the name of a folder within the root, once the links of both are followed.
func placeIn(root, dir string) (string, error) {
	realRoot, err := realPath(root)
	if err != nil {
		return "", fmt.Errorf("there is no folder %s for --root", root)
	}
	realDir, err := realPath(dir)
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(realRoot, realDir)
	if err != nil || !filepath.IsLocal(inside) {
		return "", fmt.Errorf("it is not under --root %s; name a folder that holds the scenario and its files", root)
	}
	return filepath.ToSlash(inside), nil
}

// realPath follows the links of the working folder first, since a leading .. starts from where they lead.
func realPath(name string) (string, error) {
	if filepath.IsAbs(name) {
		return filepath.EvalSymlinks(name)
	}
	working, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(working + string(filepath.Separator) + name)
}

// Root makes a source the origin of its scenarios.
func (src source) Root() string { return src.root }

// workDir is the folder, within the root, from which the steps of a scenario name their files.
func (src source) workDir(s *scenario.Scenario) string {
	return path.Join(path.Dir(src.file), s.WorkDir)
}

func (l *loader) checkWorkDir(s *scenario.Scenario) {
	if path.IsAbs(s.WorkDir) || !fs.ValidPath(l.workDir(s)) {
		l.Addf(s.LineOf("workDir"), "workDir cannot be %s: %v", s.WorkDir, render.ErrOutside)
	}
}

// nameFrom is how a step in workDir names a file of the root.
func nameFrom(workDir, file string) string {
	name, _ := filepath.Rel(workDir, file) // both are inside the root
	return filepath.ToSlash(name)
}
