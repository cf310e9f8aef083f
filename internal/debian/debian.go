// Package debian takes programs from Debian's packages without installing them on the host.
package debian

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/command"
)

// Codename is the host's Debian release, or empty on any other system.
func Codename() string {
	release, _ := os.ReadFile("/etc/os-release")
	fields := map[string]string{}
	for line := range strings.Lines(string(release)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"`)
	}
	if fields["ID"] != "debian" {
		return ""
	}
	return fields["VERSION_CODENAME"]
}

// mirror is the archive that the host's apt takes Debian from.
func mirror(ctx context.Context) (string, error) {
	targets, err := command.Output(command.New(ctx, nil, "apt-get", "indextargets", "--no-release-info",
		"--format", "$(REPO_URI)", "Release: "+Codename(), "Component: main"))
	if err != nil {
		return "", err
	}
	for uri := range strings.FieldsSeq(targets) {
		if strings.Contains(uri, "debian") {
			return uri, nil
		}
	}
	return "", errors.New("the host's apt sources list no Debian mirror")
}

// Packages names what to unpack.
type Packages struct {
	// Host comes from the host's own release, with those dependencies that it lacks.
	Host []string
	// Trixie comes from Debian 13, without dependencies.
	Trixie []string
}

// Unpack returns a cached folder that holds the packages' files.
func Unpack(ctx context.Context, c *cache.Cache, name string, packages Packages) (string, error) {
	key := cache.Key(Codename(), fmt.Sprint(packages))
	return c.Folder(ctx, "tools/"+name+"-"+key, func(root string) error {
		work, remove, err := c.TempDir()
		defer remove()
		if err == nil {
			err = download(ctx, work, packages)
		}
		debs, _ := filepath.Glob(filepath.Join(work, "archives", "*.deb"))
		for _, deb := range debs {
			if err == nil {
				_, err = command.Output(command.New(ctx, nil, "dpkg-deb", "-x", deb, root))
			}
		}
		if err != nil {
			return fmt.Errorf("unpacking %s from Debian's packages: %w", name, err)
		}
		return nil
	})
}

func download(ctx context.Context, work string, packages Packages) error {
	uri, err := mirror(ctx)
	if err != nil {
		return err
	}
	archives := filepath.Join(work, "archives")
	apt := func(suite string, args ...string) error {
		lists, sources := filepath.Join(work, suite), filepath.Join(work, suite+".list")
		err := errors.Join(os.MkdirAll(lists+"/partial", 0o700), os.MkdirAll(archives+"/partial", 0o700),
			os.WriteFile(sources,
				fmt.Appendf(nil, "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n",
					uri, suite), 0o600))
		// An apt of our own: its lists and downloads stay in work, and the host's hooks do not run.
		config := filepath.Join(work, "apt.conf")
		err = errors.Join(err, os.WriteFile(config,
			fmt.Appendf(nil, `Dir::Etc::SourceList %q; Dir::Etc::SourceParts "-"; Dir::State::Lists %q;
Dir::Cache %q; Dir::Cache::Archives %q; Debug::NoLocking "true"; APT::Sandbox::User "root"; Acquire::Retries "3";
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
`, sources, lists, work, archives), 0o600))
		for _, step := range [][]string{{"update", "--error-on=any"}, args} {
			cmd := command.New(ctx, nil, "apt-get", append([]string{"-c", config, "-y"}, step...)...)
			if cmd.Dir = archives; err == nil {
				_, err = command.Output(cmd)
			}
		}
		return err
	}
	if len(packages.Trixie) > 0 {
		if err := apt("trixie", append([]string{"download"}, packages.Trixie...)...); err != nil {
			return err
		}
	}
	return apt(Codename(),
		append([]string{"install", "--download-only", "--no-install-recommends"}, packages.Host...)...)
}

// Bootstrap writes a minimal Debian as a tar file or a folder. extra is passed to mmdebstrap.
func Bootstrap(ctx context.Context, c *cache.Cache, suite, target string, extra ...string) error {
	if Codename() == "" {
		return errors.New("bootstrapping Debian needs a Debian host; pull debian:bookworm-slim into the engine instead")
	}
	program, err := exec.LookPath("mmdebstrap")
	if err != nil {
		root, err := Unpack(ctx, c, "mmdebstrap", Packages{Host: []string{"mmdebstrap"}})
		if err != nil {
			return err
		}
		program = filepath.Join(root, "usr/bin/mmdebstrap")
	}
	uri, err := mirror(ctx)
	if err != nil {
		return err
	}
	// Nothing is mounted in the chroot, so a killed bootstrap leaves only files.
	args := append([]string{"--variant=apt", "--skip=chroot/mount", "--dpkgopt=force-unsafe-io"}, extra...)
	// The image reaches the mirror as the host does.
	settings, err := command.Output(command.New(ctx, nil, "apt-config", "dump", "--no-empty",
		"Acquire::http::Proxy", "Acquire::Check-Valid-Until", "Acquire::Check-Date"))
	if err != nil {
		return err
	}
	for setting := range strings.Lines(settings) {
		args = append(args, "--aptopt="+strings.TrimSpace(setting))
	}
	if strings.HasPrefix(uri, "https:") {
		args = append(args, "--include=ca-certificates")
	}
	path := "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH") + ":/usr/sbin" // for its helpers, and chroot
	_, err = command.Output(command.New(ctx, []string{path}, program, append(args, suite, target, uri)...))
	return err
}
