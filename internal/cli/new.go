package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// drafting is one `relapse new`. It writes nothing until it has a draft, so a refusal or an interruption leaves no folder.
type drafting struct {
	source    draft.Source
	overlays  []string
	good, bad string
	watch     time.Duration
	options   run.Options

	dir string
	out io.Writer
	draft.Draft
}

func newCommand() *cobra.Command {
	d := &drafting{}
	cmd := &cobra.Command{
		Use: "new NAME [-f PATH]... [--good VERSION --bad VERSION]", Short: "Draft a scenario in the new folder NAME", Args: cobra.ExactArgs(1),
		Long: "Write a first scenario for manifests, a kustomize folder, a Helm chart or a bug report.\n" +
			"With --good and --bad, run it on both releases, and write what differs as its signatures.",
		Example: `  relapse new my-bug -f pod.yaml --good 1.33.4 --bad 1.34.3 --image nginx=busybox
  relapse new shop -k overlays/prod
  relapse new my-bug --report issue.md`,
		RunE: func(cmd *cobra.Command, args []string) error {
			d.dir, d.out = filepath.Clean(args[0]), cmd.OutOrStdout()
			d.source.Paths, d.source.Stdin = append(d.source.Paths, d.overlays...), cmd.InOrStdin()
			skeleton, err := d.start()
			if err != nil {
				return err
			}
			if d.good != "" {
				return d.compare(cmd.Context(), skeleton)
			}
			if err := load.Save(skeleton, d.dir); err != nil {
				return failure.AsInfrastructure(err)
			}
			fmt.Fprintf(d.out, "wrote %s; check its signatures, then run: relapse run %s -k VERSION --reuse\n", skeleton.Source, shellescape.Quote(d.dir))
			return nil
		},
	}
	addRunnerFlags(cmd, &d.options)
	addSourceFlags(cmd, &d.source)
	f := cmd.Flags()
	f.StringArrayVarP(&d.source.Paths, "filename", "f", nil, "a `file` or folder of manifests, a Helm chart, or - for standard input")
	f.StringArrayVarP(&d.overlays, "kustomize", "k", nil, "a kustomize `folder`")
	f.StringVar(&d.good, "good", "", "a `release` without the bug")
	f.StringVar(&d.bad, "bad", "", "a `release` with the bug")
	f.DurationVar(&d.watch, "watch", 20*time.Second, "how long to watch each release after applying")
	addReportFlags(cmd, &d.options)
	return cmd
}

// start returns the skeleton.
func (d *drafting) start() (skeleton *scenario.Scenario, err error) {
	d.Name, d.App = filepath.Base(d.dir), draft.Example()
	switch {
	case !scenario.ValidName(d.Name):
		return nil, fmt.Errorf("%q is not a name; use up to 50 lower-case letters, digits and dashes", d.Name)
	case (d.good == "") != (d.bad == "") || (d.good != "" && len(d.source.Paths) == 0) || d.watch <= 0:
		return nil, errors.New("comparing releases takes all of -f, --good and --bad, and a --watch above 0")
	case d.good != "":
		err = run.CheckReleases(d.good, d.bad)
	}
	if err = errors.Join(err, checkNewFolder(d.dir)); err == nil && len(d.source.Paths) > 0 {
		d.App, err = d.source.Read()
	}
	if err != nil {
		return nil, err
	}
	for _, note := range d.App.Notes {
		fmt.Fprintln(d.out, "note:", report.Printable(note))
	}
	return d.Skeleton(d.dir)
}

func (d *drafting) compare(ctx context.Context, skeleton *scenario.Scenario) error {
	probe, err := d.App.Load(d.dir, d.Probe(d.watch))
	if err != nil {
		return err
	}
	probe.Generated = true
	runner, err := local.Open(ctx, d.options)
	if err != nil {
		return err
	}
	defer runner.Close()
	ends, err := runner.Ends(ctx, d.good, d.bad)
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	jobs := []run.Job{{Scenario: probe, Release: ends[0]}, {Scenario: probe, Release: ends[1]}}
	probes := runner.RunAll(ctx, jobs, nil)
	if err := d.learn(probes, probe); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		failed := report.Report{Version: report.Version, Results: probes}
		return failure.AsInfrastructure(errors.Join(fmt.Errorf("%w\n%s holds a skeleton", err, d.dir), load.Save(skeleton, d.dir), failed.Save(runner.Dir)))
	}
	if ends[0].Origin+ends[1].Origin == "" {
		d.Good, d.Bad = ends[0].String(), ends[1].String()
	}
	return d.check(ctx, runner.Runner, jobs)
}

// learn fills in the signatures from the two runs of the probe.
func (d *drafting) learn(probes []result.Result, probe *scenario.Scenario) error {
	for _, probed := range probes {
		if !draft.Watched(probed) {
			return fmt.Errorf("running the manifests on %s: %s", probed.Target(), probed.Reason)
		}
	}
	d.Kept = probe.KeptNamespaces()
	err := d.Compare(probes[0].Recording, probes[1].Recording, d.watch)
	if errors.Is(err, draft.ErrSame) {
		return fmt.Errorf("%w between %s and %s in events, pod states or conditions within %s; try a longer --watch, or add the steps that trigger the bug",
			err, probes[0].Target(), probes[1].Target(), d.watch)
	}
	return err
}

// check saves the draft, and runs it on both releases.
func (d *drafting) check(ctx context.Context, runner *run.Runner, jobs []run.Job) error {
	s, err := d.App.Load(d.dir, d.YAML())
	if err == nil {
		err = load.Save(s, d.dir)
	}
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	progress.Sayf(ctx, "wrote %s; checking that it tells the two apart", s.Source)
	jobs[0].Scenario, jobs[0].Expected = s, judge.Fixed
	jobs[1].Scenario, jobs[1].Expected = s, judge.Bug
	results := report.Report{Version: report.Version, Results: runner.RunAll(ctx, jobs, func(r result.Result) { report.WriteResult(d.out, r) })}
	if results.ExitCode() == 0 {
		fmt.Fprintf(d.out, "%s tells the two releases apart\n", s.Source)
	} else {
		fmt.Fprintf(d.out, "%s does not tell the two releases apart yet; edit it, and try it with: relapse judge %s\n", s.Source, shellescape.Quote(runner.Dir))
	}
	return finish(&results, results.Save(runner.Dir))
}
