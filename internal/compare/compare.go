// Package compare drives `relapse compare`: it runs a probe on two releases, through an upgrade, or through the
// application's own next release, until it knows what differs.
package compare

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
)

// Comparison is one that is ready to run.
type Comparison struct {
	options Options
	probe   probe.Probe
	watcher Watcher
	ends    []release.Release
}

// Prepare reads the application, and checks all that needs no engine.
func Prepare(ctx context.Context, o Options) (*Comparison, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	rehearsal := &probe.Rehearsal{Timeout: o.Timeout}
	for _, text := range o.Probes {
		request, err := probe.ParseRequest(text)
		if err != nil {
			return nil, err
		}
		rehearsal.Requests = append(rehearsal.Requests, request)
	}
	application, err := read(ctx, o.Source, o.Source.Paths)
	if err == nil && len(o.Next) > 0 {
		rehearsal.Next = new(app.Application)
		*rehearsal.Next, err = read(ctx, o.Source, o.Next)
	}
	if err != nil {
		return nil, err
	}
	c := &Comparison{options: o, probe: probe.Probe{
		App: application, Name: "compare", Dir: o.Source.Paths[0] + " as ", Watch: o.Watch, Rehearsal: rehearsal,
	}}
	c.watcher.Probe, err = c.probe.Scenario()
	return c, err
}

func read(ctx context.Context, source app.Source, paths []string) (app.Application, error) {
	source.Paths, source.KeepNamespaces = paths, true
	application, err := source.Read()
	for _, note := range application.Notes {
		progress.Sayf(ctx, "note: %s", note)
	}
	return application, err
}

// Run returns the answer, and the runs that it rests on. What differs must do so in a second round too.
func (c *Comparison) Run(ctx context.Context, runner *run.Runner) (*result.Comparison, []result.Result, error) {
	if err := c.resolve(ctx, runner); err != nil {
		return nil, nil, err
	}
	answer := c.blank()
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
	answer.Untried = append(answer.Untried, c.untried()...)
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

func (c *Comparison) blank() *result.Comparison {
	answer := &result.Comparison{
		From: c.ends[0].String(), To: c.target().String(), Upgrade: c.options.Upgrade,
		Differences: []result.Difference{}, Traffic: []result.Traffic{}, Tried: []string{}, Untried: []string{},
	}
	if o := c.options; len(o.Next) > 0 {
		answer.From, answer.To, answer.Next = strings.Join(o.Source.Paths, " "), strings.Join(o.Next, " "), answer.To
	}
	return answer
}

func (c *Comparison) target() release.Release { return c.ends[len(c.ends)-1] }

// untried lists what no comparison of this sort covers.
func (c *Comparison) untried() []string {
	switch {
	case c.options.Upgrade:
		return []string{"cluster: it has one control-plane node, and keeps its etcd, CoreDNS and container runtime"}
	case len(c.options.Next) > 0:
		return []string{"cluster: no node was drained"}
	}
	lines := []string{"cluster: it was not upgraded, and no node was drained; add --upgrade for that"}
	for _, change := range result.OtherChanges(c.watcher.Runs[0], c.watcher.Runs[1]) {
		lines = append(lines, "cluster: Kubernetes alone, without the change of "+change)
	}
	return lines
}

func (c *Comparison) resolve(ctx context.Context, runner *run.Runner) (err error) {
	words := []string{c.options.From, c.options.To}
	if len(c.options.Next) > 0 {
		words = []string{c.options.Kubernetes}
	}
	c.watcher.Runner = runner
	c.ends, err = runner.ReleaseList(ctx, words)
	switch {
	case err != nil:
		return failure.AsInfrastructure(err)
	case len(c.ends) != len(words) && len(words) == 1:
		return errors.New("-k must be one release")
	case len(c.ends) != len(words):
		return errors.New("--from and --to must be two different releases")
	case c.options.Upgrade:
		return c.planUpgrade(ctx, runner)
	}
	return nil
}

func (c *Comparison) planUpgrade(ctx context.Context, runner *run.Runner) error {
	from, to := c.ends[0], c.ends[1]
	if from.Origin != "" {
		return errors.New("with --upgrade, --from must be a published release, like 1.33.4")
	}
	if err := checkOrder(from.Version, to.Version); err != nil {
		return err
	}
	path, err := runner.UpgradePath(ctx, from.Version, to)
	if failure.Is[*failure.Unsupported](err) {
		return failure.Inputf("%v", err)
	} else if err != nil {
		return failure.AsInfrastructure(err)
	}
	rehearsal := c.probe.Rehearsal
	rehearsal.UpgradeFrom = from.Version.String()
	for _, between := range path[:len(path)-1] {
		rehearsal.Between = append(rehearsal.Between, release.Version{Minor: between.Version.Minor, Patch: -1}.String())
	}
	c.watcher.Probe, err = c.probe.Scenario()
	return err
}

// round watches all sides, and counts the differences that it leaves out as normal.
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
	if found = behaviour.Compare(sides, c.options.AllowOutage); !c.options.All {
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
	answer.Traffic, answer.Stages = append(answer.Traffic, first.Traffic...), first.Stages
	for _, d := range settled.Varying {
		answer.Untried = append(answer.Untried, d.Title()+" has another value in each run")
	}
	switch {
	case slices.ContainsFunc(answer.Differences, func(d result.Difference) bool { return !d.Normal }):
	case len(answer.Broken) > 0:
	case len(settled.Failures) > 0:
		answer.Problem = fmt.Sprintf("the application failed in only one of two rounds (%s); run the command again",
			settled.Failures[0].Title())
	case first.Doubt != "":
		answer.Problem = first.Doubt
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
	d.Expect(c.target().Version, judge.Bug)
	if !c.options.Upgrade && len(c.options.Next) == 0 {
		d.Expect(c.ends[0].Version, judge.Fixed)
	}
	if _, err := d.Load(c.probe.Dir); err != nil {
		return err
	}
	return d.Save(c.options.Out)
}
