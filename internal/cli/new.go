package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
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
)

const examplePod = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: busybox
      command: [sleep, "3600"]
`

// drafting is one `relapse new`.
type drafting struct {
	files     []string
	images    map[string]string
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
		Use: "new NAME [-f MANIFESTS]... [--good VERSION --bad VERSION]", Short: "Draft a scenario in the new folder NAME", Args: cobra.ExactArgs(1),
		Long:    "With two releases, run the manifests on both, write their differences as signatures, and check the draft. Without, write a skeleton.",
		Example: "  relapse new my-bug -f pod.yaml --good 1.33.4 --bad 1.34.3 --image nginx=busybox",
		RunE: func(cmd *cobra.Command, args []string) error {
			d.dir, d.out = filepath.Clean(args[0]), cmd.OutOrStdout()
			if err := d.start(); err != nil || d.good == "" {
				return err
			}
			return d.compare(cmd.Context())
		},
	}
	addRunnerFlags(cmd, &d.options)
	f := cmd.Flags()
	f.StringArrayVarP(&d.files, "filename", "f", nil, "a `file` of manifests, from a report or from kubectl get -o yaml")
	f.StringToStringVar(&d.images, "image", nil, "replace an image: FROM=TO, where FROM may lack its tag, or be * for all")
	f.StringVar(&d.good, "good", "", "a `release` without the bug")
	f.StringVar(&d.bad, "bad", "", "a `release` with the bug")
	f.DurationVar(&d.watch, "watch", 20*time.Second, "how long to watch each release after applying")
	addReportFlags(cmd, &d.options)
	return cmd
}

// start writes the skeleton, which stays if the comparison comes to nothing.
func (d *drafting) start() (err error) {
	d.Name = filepath.Base(d.dir)
	manifests := draft.Manifests{YAML: []byte(examplePod)}
	switch entries, _ := os.ReadDir(d.dir); {
	case !scenario.ValidName(d.Name):
		return fmt.Errorf("%q is not a name; use up to 50 lower-case letters, digits and dashes", d.Name)
	case len(entries) > 0:
		return fmt.Errorf("%s is there already; remove it, or choose another name", d.dir)
	case (d.good == "") != (d.bad == "") || (d.good != "" && len(d.files) == 0) || d.watch <= 0:
		return errors.New("comparing releases takes all of -f, --good and --bad, and a --watch above 0")
	case d.good != "":
		err = run.CheckReleases(d.good, d.bad)
	}
	if len(d.files) > 0 && err == nil {
		manifests, err = draft.Clean(d.files, d.images)
	}
	if err != nil {
		return err
	}
	d.Images = manifests.Images
	if err := errors.Join(os.MkdirAll(d.dir, 0o755), os.WriteFile(filepath.Join(d.dir, draft.ManifestsFile), manifests.YAML, 0o644)); err != nil {
		return err
	}
	skeleton, err := d.write(scenario.FileName, d.YAML())
	if err != nil {
		return fmt.Errorf("%w\n%s holds the draft; fix it there, or remove it and try again", err, d.dir)
	}
	if d.Shares = skeleton.SideEffect() == ""; d.good == "" {
		fmt.Fprintf(d.out, "wrote %s; fill in its signatures, then: relapse run %s -k VERSION --reuse\n", skeleton.Source, shellescape.Quote(d.dir))
	}
	_, err = d.write(scenario.FileName, d.YAML())
	return err
}

func (d *drafting) write(name string, content []byte) (*scenario.Scenario, error) {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return nil, err
	}
	return scenario.LoadPath(path)
}

func (d *drafting) compare(ctx context.Context) error {
	const probeFile = "probe.yaml"
	probe, err := d.write(probeFile, d.Probe(d.watch))
	if err = errors.Join(err, os.Remove(filepath.Join(d.dir, probeFile))); err != nil {
		return err
	}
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
	for _, probed := range probes {
		if !draft.Watched(probed) {
			hint := strings.Replace(probed.Reason, "load it with", "replace it with --image NAME=busybox, or load it with", 1)
			failed := report.Report{Version: report.Version, Results: probes}
			return failure.AsInfrastructure(errors.Join(fmt.Errorf("running the manifests on %s: %s\n%s holds a skeleton", probed.Target(), hint, d.dir), failed.Save(runner.Dir)))
		}
	}
	err = d.Compare(filepath.Join(probes[0].Dir, result.TimelineFile), filepath.Join(probes[1].Dir, result.TimelineFile), d.watch)
	if errors.Is(err, draft.ErrSame) {
		err = fmt.Errorf("%w between %s and %s in events, pod states or conditions within %s; try a longer --watch, or add the steps that trigger the bug to the skeleton in %s",
			err, ends[0], ends[1], d.watch, d.dir)
	}
	if err != nil {
		return failure.AsInfrastructure(err)
	}
	if ends[0].Origin+ends[1].Origin == "" {
		d.Good, d.Bad = ends[0].String(), ends[1].String()
	}
	return d.check(ctx, runner.Runner, jobs)
}

// check runs the draft on both releases.
func (d *drafting) check(ctx context.Context, runner *run.Runner, jobs []run.Job) error {
	s, err := d.write(scenario.FileName, d.YAML())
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
