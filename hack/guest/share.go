package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/run"
)

// What the host puts into the shared folder.
const (
	jobFile, imagesFile          = "job.json", "images.tar"
	binDir, cacheDir, foldersDir = "bin", "cache", "scenarios"
)

// What the guest puts there.
const loadedFile, passedFile, resultsDir = "loaded", "passed", "results"

// shareInGuest must agree with files/etc/fstab.
const shareInGuest = "/share"

// job is what the guest is to do.
type job struct {
	Engine string
	// LoadOnly stops before the run.
	LoadOnly bool
	// Args and Env are those of `relapse run`.
	Args, Env []string
	// Loaded lists the images that the guest's engine has once it has loaded imagesFile.
	Loaded []string
}

// fillShare hands the guest its job and all that the job needs, but for the images that it has loaded before.
func fillShare(ctx context.Context, c *cache.Cache, o options, shared string, loaded []string) error {
	runner, err := local.Open(ctx, run.Options{})
	if err != nil {
		return err
	}
	defer runner.Close()
	var needed needs
	defer needed.close()
	if err := needed.prepare(ctx, runner, o); err != nil {
		return err
	}
	j := job{Engine: o.engine, LoadOnly: o.loadOnly, Env: []string{fmt.Sprint("RELAPSE_TIME_SCALE=", o.timeScale)}}
	for _, name := range []string{"RELAPSE_NO_PULL", "RELAPSE_RELEASE_URL", "RELAPSE_GITHUB_URL"} { // they pick sources
		j.Env = append(j.Env, name+"="+os.Getenv(name))
	}
	if j.Loaded, err = shareImages(ctx, runner.Kind.Engine, needed.images, loaded, shared); err != nil {
		return fmt.Errorf("saving images: %w", err)
	}
	for _, folder := range append(needed.folders, "releases") {
		if err := os.CopyFS(filepath.Join(shared, cacheDir, folder), os.DirFS(c.Path(folder))); err != nil {
			return err
		}
	}
	if j.Args, err = shareScenarios(o, shared); err != nil {
		return err
	}
	if err := sharePrograms(o.relapse, shared); err != nil {
		return err
	}
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(shared, jobFile), content, 0o644); err != nil {
		return err
	}
	return os.Chmod(shared, 0o755)
}

// shareScenarios copies those that are folders, and returns the arguments of `relapse run`.
func shareScenarios(o options, shared string) ([]string, error) {
	args := []string{"run"}
	for i, word := range strings.Split(o.scenarios, ",") {
		if info, err := os.Stat(word); err == nil && info.IsDir() {
			folder := filepath.Join(foldersDir, fmt.Sprint(i), filepath.Base(word))
			if err := os.CopyFS(filepath.Join(shared, folder), os.DirFS(word)); err != nil {
				return nil, err
			}
			word = filepath.Join(shareInGuest, folder)
		}
		args = append(args, word)
	}
	for _, flag := range [][]string{{"--case", o.caseName}, {"-k", o.releases}, {"--runtime", o.runtime}} {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	return append(args, o.extra...), nil
}

func sharePrograms(relapse, shared string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	programs := map[string]string{"guest": self, "relapse": relapse}
	// With micromamba on its PATH too, the guest asks for the releases that were built here.
	if path, err := exec.LookPath("micromamba"); err == nil {
		programs["micromamba"] = path
	}
	if err := os.MkdirAll(filepath.Join(shared, binDir), 0o755); err != nil {
		return err
	}
	for name, path := range programs {
		program, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(shared, binDir, name), program, 0o755); err != nil {
			return err
		}
	}
	return nil
}
