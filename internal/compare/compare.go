// Package compare drives `relapse compare`: it runs a probe on two releases, or through an upgrade, until it knows
// what differs.
package compare

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// Options says what to compare.
type Options struct {
	Source   app.Source
	From, To string
	// Upgrade takes one cluster from the one to the other, and All keeps the differences that are normal.
	Upgrade, All bool
	// Timeout and Watch are those of the probe.
	Timeout, Watch time.Duration
	// Out, if set, is a new folder for a scenario that a bisect can use.
	Out string
}

// Comparison is one that is ready to run.
type Comparison struct {
	options Options
	probe   probe.Probe
	watcher Watcher
	ends    []release.Release
}

// Prepare reads the application, and checks all that needs no engine.
func Prepare(ctx context.Context, o Options) (c *Comparison, err error) {
	switch {
	case o.From == "" || o.To == "":
		return nil, errors.New("compare needs both releases, like --from 1.33 --to 1.34")
	case o.Timeout < 5*time.Second || o.Watch <= 0:
		return nil, errors.New("--timeout must be at least 5s, and --watch above 0")
	case o.Out != "":
		err = wholefile.CheckNewFolder(o.Out)
	}
	if err = errors.Join(err, run.CheckReleases(o.From, o.To)); err != nil {
		return nil, err
	}
	o.Source.KeepNamespaces = true
	application, err := o.Source.Read()
	if err != nil {
		return nil, err
	}
	for _, note := range application.Notes {
		progress.Sayf(ctx, "note: %s", note)
	}
	p := probe.Probe{App: application, Name: "compare", Dir: o.Source.Paths[0] + " as ", Timeout: o.Timeout, Watch: o.Watch}
	_, err = p.Scenario()
	return &Comparison{options: o, probe: p}, err
}

// Run returns the answer, and the runs that it rests on. What differs must do so in a second round too.
func (c *Comparison) Run(ctx context.Context, runner *run.Runner) (*result.Comparison, []result.Result, error) {
	if err := c.resolve(ctx, runner); err != nil {
		return nil, nil, err
	}
	answer := &result.Comparison{
		From: c.ends[0].String(), To: c.ends[1].String(), Upgrade: c.options.Upgrade,
		Differences: []result.Difference{}, Tried: []string{}, Untried: []string{},
	}
	var second behaviour.Findings
	first, normal, err := c.round(ctx)
	if err == nil && len(first.Differences) > 0 {
		progress.Sayf(ctx, "running again, to confirm what differs")
		second, _, err = c.round(ctx)
	}
	if answer.Normal, answer.Broken = normal, first.Broken; len(first.Broken) == 0 {
		answer.Broken = second.Broken
	}
	if err != nil {
		answer.Problem = err.Error()
		return answer, c.watcher.Runs, nil
	}
	confirmed := settle(answer, first, second)
	if !c.options.Upgrade {
		for _, change := range result.OtherChanges(c.watcher.Runs[0], c.watcher.Runs[1]) {
			answer.Untried = append(answer.Untried, "cluster: Kubernetes alone, without the change of "+change)
		}
	}
	if c.options.Out == "" || answer.Problem != "" {
		return answer, c.watcher.Runs, nil
	}
	if err := c.save(confirmed); err != nil {
		progress.Sayf(ctx, "no scenario was saved: %v", err)
	} else {
		answer.Scenario = c.options.Out
	}
	return answer, c.watcher.Runs, nil
}

func (c *Comparison) resolve(ctx context.Context, runner *run.Runner) (err error) {
	c.ends, err = runner.ReleaseList(ctx, []string{c.options.From, c.options.To})
	switch {
	case err != nil:
		return failure.AsInfrastructure(err)
	case len(c.ends) != 2:
		return errors.New("--from and --to must be two different releases")
	case c.options.Upgrade && c.ends[0].Origin != "":
		return errors.New("with --upgrade, --from must be a published release, like 1.33.4")
	case c.options.Upgrade:
		c.probe.UpgradeFrom = c.ends[0].Version.String()
	}
	c.watcher.Runner = runner
	c.watcher.Probe, err = c.probe.Scenario()
	return err
}

// round watches both sides, and counts the differences that it leaves out as normal.
func (c *Comparison) round(ctx context.Context) (found behaviour.Findings, normal int, err error) {
	releases := c.ends
	if c.options.Upgrade {
		releases = releases[1:]
	}
	sides, err := c.watcher.Watch(ctx, releases...)
	// On a loaded host, a step may meet a control plane that the new kubelet is restarting.
	last := c.watcher.Runs[len(c.watcher.Runs)-1]
	if c.options.Upgrade && last.Undecided() && last.Cluster != "" && ctx.Err() == nil {
		progress.Sayf(ctx, "running the upgrade again, after this: %s", last.Reason)
		sides, err = c.watcher.Watch(ctx, releases...)
	}
	if err != nil {
		return found, 0, err
	}
	if found = behaviour.Diff(sides[0], sides[1]); !c.options.All {
		found, normal = found.WithoutNormal()
	}
	return found, normal, nil
}

// settle enters what both rounds showed, and returns the differences that are confirmed.
func settle(answer *result.Comparison, first, second behaviour.Findings) []behaviour.Difference {
	settled := first.Settle(second)
	answer.SeenOnce, answer.Unconfirmed = settled.Once, len(settled.Once)
	for _, d := range settled.Confirmed {
		answer.Differences = append(answer.Differences, d.Difference)
	}
	answer.Tried, answer.Untried = append(answer.Tried, first.Tried...), append(answer.Untried, first.Untried...)
	for _, d := range settled.Varying {
		answer.Untried = append(answer.Untried, d.Title()+" has another value in each run")
	}
	switch {
	case slices.ContainsFunc(answer.Differences, func(d result.Difference) bool { return !d.Normal }):
	case len(answer.Broken) > 0:
	case len(settled.Failures) > 0:
		answer.Problem = fmt.Sprintf("the application failed in only one of two rounds (%s); run the command again",
			settled.Failures[0].Title())
	case len(answer.Tried) == 0:
		answer.Problem = "nothing was exercised, since no pod of the application ran on both releases"
	}
	return settled.Confirmed
}

// save writes a scenario that gives bug where the first of the differences shows, and fixed elsewhere.
func (c *Comparison) save(differences []behaviour.Difference) error {
	first, bug, fixed, err := behaviour.Bisectable(differences)
	if err != nil {
		return err
	}
	d, err := c.probe.Draft()
	if err != nil {
		return err
	}
	if name := filepath.Base(c.options.Out); scenario.ValidName(name) {
		d.Name = name
	}
	d.Summary, d.Bug, d.Fixed = first.Object+": "+first.What, bug, fixed
	d.Expect(c.ends[1].Version, judge.Bug)
	if !c.options.Upgrade {
		d.Expect(c.ends[0].Version, judge.Fixed)
	}
	if _, err := d.Load(c.probe.Dir); err != nil {
		return err
	}
	return d.Save(c.options.Out)
}
