// Command guest runs scenarios on the kind of host that users have: it boots an emulated Debian 13 with
// its stock kernel and settings, runs relapse there as an ordinary user, and checks what that left behind.
//
// The guest has no network. Images are built outside and handed in through a shared folder, in
// which the guest also finds this program, and runs it with -inside.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/progress"
)

// The engines that a guest can have.
const (
	docker         = "docker"
	podman         = "podman"
	podmanRootless = "podman-rootless"
)

var systems = map[string]system{docker: dockerSystem, podman: podmanSystem, podmanRootless: podmanSystem}

// options are the command's flags.
type options struct {
	engine, scenarios, caseName, releases, runtime string
	relapse, results                               string
	timeScale                                      float64
	loadOnly                                       bool
	// extra is passed to `relapse run`.
	extra []string
}

func main() {
	var o options
	inside := flag.Bool("inside", false, "be the guest's half")
	flag.StringVar(&o.engine, "engine", docker, "docker, podman or podman-rootless")
	flag.StringVar(&o.scenarios, "scenario", "", "names or folders, with commas between them")
	flag.StringVar(&o.caseName, "case", "", "only this case")
	flag.StringVar(&o.releases, "k", "", "releases to run on instead of the cases', with commas between them")
	flag.StringVar(&o.runtime, "runtime", "", "the runtime of nodes that name none")
	flag.StringVar(&o.relapse, "relapse", "bin/relapse", "the binary to test")
	flag.StringVar(&o.results, "results", "relapse-results/guest", "where the results and the guest's console go")
	flag.Float64Var(&o.timeScale, "time-scale", 3, "RELAPSE_TIME_SCALE in the guest")
	flag.BoolVar(&o.loadOnly, "load-only", false,
		"build the guest, load the images and run doctor, but start no cluster")
	flag.Parse()
	o.extra = flag.Args()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx = progress.WithSink(ctx, progress.Printer(os.Stderr))
	var err error
	if *inside {
		err = runInside(ctx)
	} else {
		err = runOutside(ctx, o)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runOutside(ctx context.Context, o options) error {
	s, known := systems[o.engine]
	switch {
	case !known:
		return fmt.Errorf("there is no engine %q; use %s, %s or %s", o.engine, docker, podman, podmanRootless)
	case o.scenarios == "":
		return errors.New("name a scenario, like: make e2e-guest SCENARIO=env-multibyte")
	}
	if err := checkTools(); err != nil {
		return err
	}
	c, err := cache.Open(ctx)
	if err != nil {
		return err
	}
	dir, err := s.folder(ctx, c)
	if err != nil {
		return err
	}
	unlock, free := c.TryLock("guest-" + filepath.Base(dir))
	if !free {
		return fmt.Errorf("the guest in %s is running already", dir)
	}
	defer unlock()
	shared, remove, err := c.TempDir()
	defer remove()
	if err != nil {
		return err
	}
	loaded := filepath.Join(dir, "loaded-"+o.engine)
	if err := fillShare(ctx, c, o, shared, strings.Fields(readText(loaded))); err != nil {
		return err
	}
	results := filepath.Join(o.results, time.Now().Format("20060102-150405-")+o.engine)
	if err := boot(ctx, c, dir, shared, results); err != nil {
		return err
	}
	return collect(shared, loaded, results)
}

// collect takes what the guest has written into the shared folder.
func collect(shared, loaded, results string) error {
	if images := readText(filepath.Join(shared, loadedFile)); images != "" {
		if err := cache.WriteFile(loaded, []byte(images)); err != nil {
			return err
		}
	}
	if saved := filepath.Join(shared, resultsDir); exists(saved) {
		if err := os.CopyFS(results, os.DirFS(saved)); err != nil {
			return fmt.Errorf("copying the results: %w", err)
		}
	}
	if !exists(filepath.Join(shared, passedFile)) {
		return fmt.Errorf("the run in the guest failed; its results and console are in %s", results)
	}
	fmt.Println("passed; the results are in", results)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readText returns a small file, or nothing if it cannot be read.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}
