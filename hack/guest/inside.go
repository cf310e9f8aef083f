package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/command"
	"github.com/relapse-project/relapse/internal/progress"
)

const home = "/home/" + user

// guest is the half that runs in the guest, as root. All that a user would do, it does as user.
type guest struct{ job }

func runInside(ctx context.Context) error {
	var g guest
	if err := json.Unmarshal([]byte(readText(filepath.Join(shareInGuest, jobFile))), &g.job); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	if err := g.setUp(ctx); err != nil {
		return err
	}
	if err := switchLessOften(); err != nil {
		return fmt.Errorf("tuning the scheduler: %w", err)
	}
	if err := g.printFacts(ctx); err != nil {
		return err
	}
	if err := g.relapse(ctx, "doctor"); err != nil {
		return err
	}
	if !g.LoadOnly {
		if err := g.run(ctx); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(shareInGuest, passedFile), nil, 0o644)
}

// run runs the scenarios between two surveys of the host, and shares their results.
func (g guest) run(ctx context.Context) error {
	if err := g.runPlainContainer(ctx); err != nil {
		return err
	}
	before, err := g.survey(ctx)
	if err != nil {
		return err
	}
	clocksBefore, err := readClocks()
	if err != nil {
		return err
	}
	stopMeasuring := measurePeaks(ctx)
	runErr := g.relapse(ctx, append(g.Args, "--results", resultsDir)...)
	fmt.Printf("\n== peaks during the run\n%s\n", stopMeasuring())
	hostErr := errors.Join(compareClocks(clocksBefore), g.compare(ctx, before))
	if saved := filepath.Join(home, resultsDir); exists(saved) {
		if err := os.CopyFS(filepath.Join(shareInGuest, resultsDir), os.DirFS(saved)); err != nil {
			return err
		}
	}
	return errors.Join(runErr, hostErr)
}

// runPlainContainer lets the engine change what it does for any container, so that this is not counted against relapse.
// Podman turns on IP forwarding only now, where Docker has done so at its start.
func (g guest) runPlainContainer(ctx context.Context) error {
	image, _, _ := strings.Cut(g.Loaded[0], "@")
	if _, err := command.Output(g.client(ctx, "run", "--rm", "--pull=never", "--entrypoint=true", image)); err != nil {
		return fmt.Errorf("running a plain container: %w", err)
	}
	return nil
}

// setUp gives the user the programs, a session, the images and the cache's folders.
func (g guest) setUp(ctx context.Context) error {
	userCache := home + "/.cache/relapse"
	steps := []*exec.Cmd{
		command.New(ctx, nil, "cp", "-rT", filepath.Join(shareInGuest, binDir), "/usr/local/bin"),
		command.New(ctx, nil, "systemctl", "start", "user@"+userID+".service"),
		g.asUser(ctx, "rm", "-rf", resultsDir),
		g.asUser(ctx, "mkdir", "-p", userCache+"/relapse-locks"),
		g.asUser(ctx, "cp", "-rT", filepath.Join(shareInGuest, cacheDir), userCache),
	}
	if g.Engine == podmanRootless {
		steps = append(steps, g.asUser(ctx, "systemctl", "--user", "start", "podman.socket"))
	}
	if images := filepath.Join(shareInGuest, imagesFile); exists(images) {
		steps = append(steps, g.client(ctx, "load", "--quiet", "--input", images))
	}
	// A run that was cut short may have left a cluster on the disk.
	steps = append(steps, g.asUser(ctx, "relapse", "clean"))
	defer progress.Busyf(ctx, "setting up the guest and loading images")()
	for _, step := range steps {
		if _, err := command.Output(step); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return os.WriteFile(filepath.Join(shareInGuest, loadedFile), []byte(strings.Join(g.Loaded, "\n")), 0o644)
}

// userID is the first that useradd gives out.
const userID = "1000"

// asUser runs a command with the user's ids and groups, and the environment of a login.
func (g guest) asUser(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := command.New(ctx, nil, "setpriv",
		append([]string{"--reuid", user, "--regid", user, "--init-groups", "--"}, argv...)...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"HOME=" + home, "USER=" + user, "XDG_RUNTIME_DIR=/run/user/" + userID,
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin",
	}, g.Env...)
	switch g.Engine {
	case podman:
		cmd.Env = append(cmd.Env, "CONTAINER_HOST=unix:///run/podman/podman.sock")
	case podmanRootless: // relapse would otherwise take the rootful socket, which the user may also reach
		cmd.Env = append(cmd.Env, "DOCKER_HOST=unix:///run/user/"+userID+"/podman/podman.sock")
	}
	return cmd
}

// client runs the engine's own command as the user.
func (g guest) client(ctx context.Context, args ...string) *exec.Cmd {
	return g.asUser(ctx, append([]string{strings.TrimSuffix(g.Engine, "-rootless")}, args...)...)
}

func (g guest) relapse(ctx context.Context, args ...string) error {
	fmt.Printf("\n== relapse %s\n", strings.Join(args, " "))
	cmd := g.asUser(ctx, append([]string{"relapse"}, args...)...)
	// Through a pipe, or relapse would take the serial port for a terminal and fill the log with live lines.
	plain := io.MultiWriter(os.Stdout)
	cmd.Stdout, cmd.Stderr = plain, plain
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("relapse %s: %w", args[0], err)
	}
	return nil
}

// printFacts prints what makes this host differ from a developer's, as its own commands report it.
func (g guest) printFacts(ctx context.Context) error {
	version := "Docker {{.ServerVersion}}, {{.Driver}}, {{.SecurityOptions}}"
	if g.Engine != docker {
		version = "Podman {{.Version.Version}}, {{.Store.GraphDriverName}}, rootless: {{.Host.Security.Rootless}}"
	}
	fmt.Println("\n== the guest")
	for _, fact := range []struct {
		name string
		cmd  *exec.Cmd
	}{
		{"system", g.asUser(ctx, "sh", "-c", ". /etc/os-release && echo $PRETTY_NAME")},
		{"kernel", g.asUser(ctx, "uname", "-r")},
		{"cgroups", g.asUser(ctx, "stat", "--file-system", "--format=%T", "/sys/fs/cgroup")},
		{"user", g.asUser(ctx, "id")},
		{"engine", g.client(ctx, "info", "--format", version)},
		{"inotify", g.asUser(ctx, "/sbin/sysctl", "fs.inotify.max_user_instances")},
		{"NFS client", g.asUser(ctx, "/sbin/modinfo", "--filename", "nfs")},
		{"network", g.asUser(ctx, "sh", "-c", "echo $(ls /sys/class/net)")},
	} {
		text, err := command.Output(fact.cmd)
		if err != nil {
			return fmt.Errorf("asking for the guest's %s: %w", fact.name, err)
		}
		fmt.Printf("%-11s %s\n", fact.name, strings.TrimSpace(text))
	}
	return nil
}
