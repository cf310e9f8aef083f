package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/relapse-project/relapse/internal/command"
)

// aspect is one thing about the host that a run must leave as it was.
type aspect struct {
	name string
	list *exec.Cmd
	// ignore matches the lines that change by themselves.
	ignore *regexp.Regexp
	// tolerated changes are printed, and fail nothing.
	tolerated bool
}

var (
	// counters are the sysctls that only report.
	counters = regexp.MustCompile(
		`^(fs\.(dentry-state|file-nr|inode-nr|inode-state|aio-nr|quota\.)|kernel\.(random\.|` +
			`ns_last_pid|pty\.nr|perf_event_max_sample_rate)|net\.netfilter\.nf_conntrack_count)`)
	// loopDevices come with their module.
	loopDevices = regexp.MustCompile(`^7:`)
	// podmanStore is mounted for as long as Podman's service is up, which ends when it is idle.
	podmanStore = regexp.MustCompile(`^/var/lib/containers/storage/overlay `)
	// services are the cgroups of the host's own units, which systemd starts and stops on demand.
	services = regexp.MustCompile(`^/sys/fs/cgroup/(machine\.slice|[^/]+\.mount|` +
		`(system|user)\.slice/(.*/)?(system-.*\.slice|(user|session)\.slice|[^/]+\.(service|mount|socket)))$`)
)

func (g guest) aspects(ctx context.Context) []aspect {
	sh := func(script string) *exec.Cmd { return command.New(ctx, nil, "sh", "-c", script) }
	return []aspect{
		{name: "sysctls", list: sh("sysctl --all 2>/dev/null"), ignore: counters},
		{name: "mounts", list: sh("findmnt --raw --noheadings --output TARGET,FSTYPE"), ignore: podmanStore},
		{name: "cgroups", list: sh("find /sys/fs/cgroup -type d"), ignore: services},
		// These two see into every namespace: a mounted NFS volume has a backing device and an RPC client.
		{name: "backing devices", list: sh("ls /sys/class/bdi"), ignore: loopDevices},
		{name: "NFS clients", list: sh("ls /sys/kernel/debug/sunrpc/rpc_clnt 2>/dev/null; true")},
		{name: "network interfaces", list: sh("ls /sys/class/net")},
		{name: "containers", list: g.client(ctx, "ps", "--all", "--format", "{{.Names}}")},
		{name: "networks", list: g.client(ctx, "network", "ls", "--format", "{{.Name}}")},
		{name: "volumes", list: g.client(ctx, "volume", "ls", "--quiet")},
		{name: "root's files in " + home, list: sh("find " + home + " -user root")},
		// The kernel loads what a node's firewall rules and mounts ask for, and unloads nothing.
		{name: "modules", list: sh("cut -d ' ' -f 1 /proc/modules"), tolerated: true},
	}
}

// survey has the lines of each aspect, by its name.
type survey map[string][]string

func (g guest) survey(ctx context.Context) (survey, error) {
	found := survey{}
	for _, a := range g.aspects(ctx) {
		text, err := command.Output(a.list)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", a.name, err)
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); a.ignore == nil || !a.ignore.MatchString(line) {
				found[a.name] = append(found[a.name], line)
			}
		}
	}
	return found, nil
}

// compare prints how the host has changed. The kernel frees namespaces in the background, so it gets a while.
func (g guest) compare(ctx context.Context, before survey) error {
	patience := time.Minute
	if g.Engine != docker {
		patience += 6 * time.Minute // Podman keeps a conmon, and so its cgroup, for five minutes after each exec
	}
	var report string
	start := time.Now()
	err := wait.PollUntilContextTimeout(ctx, 10*time.Second, patience, true, func(context.Context) (bool, error) {
		after, err := g.survey(ctx)
		if err != nil {
			return false, err
		}
		var same bool
		report, same = describe(g.aspects(ctx), before, after)
		return same, nil
	})
	fmt.Printf("\n== the host, before and %s after\n%s", time.Since(start).Round(time.Second), report)
	if wait.Interrupted(err) {
		return errors.New("the run has changed the host")
	}
	return err
}

func describe(aspects []aspect, before, after survey) (report string, same bool) {
	same = true
	for _, a := range aspects {
		changes := difference(before[a.name], after[a.name])
		text := fmt.Sprintf("unchanged (%d)", len(after[a.name]))
		if len(changes) > 0 {
			text, same = strings.Join(changes, ", "), same && a.tolerated
		}
		report += fmt.Sprintf("%s: %s\n", a.name, text)
	}
	return report, same
}

// difference marks each line that has gone or come. A setting that has come with its module is no change.
func difference(before, after []string) (changes []string) {
	for _, line := range before {
		if !slices.Contains(after, line) {
			changes = append(changes, "-"+line)
		}
	}
	for _, line := range after {
		name, _, isSetting := strings.Cut(line, " =")
		existed := func(old string) bool { return strings.HasPrefix(old, name+" =") }
		if !slices.Contains(before, line) && (!isSetting || slices.ContainsFunc(before, existed)) {
			changes = append(changes, "+"+line)
		}
	}
	return changes
}
