package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/bugreport"
	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// reportDrafting is one `relapse new --report`.
type reportDrafting struct {
	path, dir, good, bad string
	noRun                bool
	out                  io.Writer
	bugreport.Draft
}

// addReportFlags lets `relapse new` draft from a report. It reads the command's other flags, and its runner's options.
func addReportFlags(cmd *cobra.Command, options *run.Options) {
	d := &reportDrafting{}
	f := cmd.Flags()
	f.StringVar(&d.path, "report", "", "draft from this Markdown `file` of a bug report, and run it on the reported release")
	f.BoolVar(&d.noRun, "no-run", false, "with --report: only write the draft")
	cmd.MarkFlagsMutuallyExclusive("report", "filename")
	fromManifests := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !f.Changed("report") && d.noRun {
			return errors.New("--no-run goes with --report")
		}
		if !f.Changed("report") {
			return fromManifests(cmd, args)
		}
		d.dir, d.out = filepath.Clean(args[0]), cmd.OutOrStdout()
		d.good, d.bad = f.Lookup("good").Value.String(), f.Lookup("bad").Value.String()
		watch, watchErr := f.GetDuration("watch")
		images, imagesErr := f.GetStringToString("image")
		if err := errors.Join(watchErr, imagesErr); err != nil {
			return err
		}
		if err := d.start(watch, images); err != nil || d.noRun {
			return err
		}
		return d.try(cmd.Context(), *options)
	}
}

// start writes the draft as the report gives it, which stays if the runs come to nothing.
func (d *reportDrafting) start(watch time.Duration, images map[string]string) (err error) {
	d.Name, d.Watch = filepath.Base(d.dir), watch
	switch entries, _ := os.ReadDir(d.dir); {
	case !scenario.ValidName(d.Name):
		return fmt.Errorf("%q is not a name; use up to 50 lower-case letters, digits and dashes", d.Name)
	case len(entries) > 0:
		return fmt.Errorf("%s is there already; remove it, or choose another name", d.dir)
	case watch <= 0:
		return errors.New("--watch must be above 0")
	}
	for _, word := range []string{d.good, d.bad} {
		if _, err := release.ParseVersion(word); word != "" && err != nil {
			return err
		}
	}
	if d.Report, err = bugreport.ReadFile(d.path); err != nil {
		return err
	}
	if err := os.MkdirAll(d.dir, 0o755); err != nil {
		return err
	}
	err = d.Prepare(d.dir, images)
	for _, note := range d.LeftOut {
		fmt.Fprintln(d.out, report.Printable(fmt.Sprintf("%s:%d: left out: %s", d.path, note.Line, note.Text)))
	}
	if err != nil {
		_ = os.Remove(d.dir) // only if nothing was written
		return fmt.Errorf("%s: %w", d.path, err)
	}
	s, err := d.write(load.FileName, d.YAML())
	if err != nil {
		return fmt.Errorf("%w\n%s holds the draft; fix it there", err, d.dir)
	}
	fmt.Fprintf(d.out, "wrote %s\n", s.Source)
	return nil
}

func (d *reportDrafting) write(name string, content []byte) (*scenario.Scenario, error) {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return nil, err
	}
	return load.Path(path, nil)
}

// releases returns the reported release, and the one to compare it with.
func (d *reportDrafting) releases(ctx context.Context, runner *run.Runner) ([]release.Release, error) {
	published, err := runner.Releases.List(ctx)
	if err != nil {
		return nil, err
	}
	var available []release.Version
	for _, rel := range published {
		available = append(available, rel.Version)
	}
	reported, err := runner.Release(ctx, cmp.Or(d.bad, bugreport.Nearest(available, d.Releases).String()))
	if err != nil {
		return nil, err
	}
	switch {
	case d.bad != "":
	case len(d.Releases) == 0:
		fmt.Fprintf(d.out, "the report names no release, so %s is taken; --bad gives another\n", reported)
	case d.Releases[0] != reported.Version:
		fmt.Fprintf(d.out, "the report names %s, and the nearest release that can be run is %s\n", d.Releases[0], reported)
	}
	if d.good == "" {
		neighbour, err := bugreport.Neighbour(available, reported.Version)
		if err != nil {
			return nil, err
		}
		d.good = neighbour.String()
	}
	return runner.Ends(ctx, reported.String(), d.good)
}

// try watches the steps on both releases, takes the signature from what the reported one showed, and runs the result.
func (d *reportDrafting) try(ctx context.Context, options run.Options) error {
	const probeFile = "probe.yaml"
	probe, err := d.write(probeFile, d.Probe())
	if err = errors.Join(err, os.Remove(filepath.Join(d.dir, probeFile))); err != nil {
		return err
	}
	runner, err := local.Open(ctx, options)
	if err != nil {
		return err
	}
	defer runner.Close()
	ends, err := d.releases(ctx, runner.Runner)
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	jobs := []run.Job{{Scenario: probe, Release: ends[0]}, {Scenario: probe, Release: ends[1]}}
	inBoth, err := d.compare(runner.RunAll(ctx, jobs, nil), runner.Dir)
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	jobs[0].Expected, jobs[1].Expected = judge.Bug, judge.Fixed
	if inBoth {
		jobs[1].Expected = judge.Bug
	}
	for _, job := range jobs {
		d.Cases = append(d.Cases, bugreport.Case{Kubernetes: job.Release.String(), Expect: string(job.Expected)})
	}
	s, err := d.write(load.FileName, d.YAML())
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	progress.Sayf(ctx, "%s showed what the report quotes; checking %s", ends[0], s.Source)
	jobs[0].Scenario, jobs[1].Scenario = s, s
	results := report.Report{Version: report.Version, Results: runner.RunAll(ctx, jobs, func(r result.Result) { report.WriteResult(d.out, r) })}
	switch {
	case results.ExitCode() != 0:
		fmt.Fprintf(d.out, "%s does not give the verdicts of its cases yet; edit it, and try it with: relapse judge %s\n",
			s.Source, shellescape.Quote(runner.Dir))
	case inBoth:
		fmt.Fprintf(d.out, "both releases print the report's message; check that it is the bug, and not how Kubernetes is meant to work\n")
	default:
		fmt.Fprintf(d.out, "%s tells the two releases apart\n", s.Source)
	}
	return finish(&results, results.Save(runner.Dir))
}

func (d *reportDrafting) compare(probes []result.Result, resultsDir string) (inBoth bool, err error) {
	for _, probed := range probes {
		if err == nil && !draft.Watched(probed) {
			err = fmt.Errorf("running the steps on %s: %s", probed.Target(), probed.Reason)
		}
	}
	if err == nil {
		inBoth, err = d.Compare(probes[0].Recording, probes[1].Recording)
	}
	if errors.Is(err, bugreport.ErrNotShown) {
		err = fmt.Errorf("%w on %s within %s; write the signatures, or add the steps that the report gives in words", err, probes[0].Target(), d.Watch)
	}
	if err != nil {
		saved := report.Report{Version: report.Version, Results: probes}
		return false, errors.Join(fmt.Errorf("%w\n%s holds the draft, and %s what was seen", err, d.dir, resultsDir), saved.Save(resultsDir))
	}
	return inBoth, nil
}
