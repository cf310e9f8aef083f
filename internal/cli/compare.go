package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/compare"
	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

type compareFlags struct {
	source        draft.Source
	probe         compare.Probe
	from, to, out string
	upgrade, all  bool
	options       run.Options
}

func compareCommand() *cobra.Command {
	f := &compareFlags{}
	cmd := &cobra.Command{
		Use: "compare PATH... --from VERSION --to VERSION", Short: "Say how your application differs between two releases", Args: cobra.MinimumNArgs(1),
		Long: "Run manifests, a kustomize folder or a Helm chart on two releases, or through an upgrade, and say what differs.\n" +
			"The exit code is 1 if anything does, and 3 if nothing could be exercised. A PATH of - reads standard input.",
		Example: `  relapse compare ./manifests --from 1.33 --to 1.34
  relapse compare ./chart --values prod.yaml --from 1.33.4 --to 1.34.0 --upgrade`,
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		f.source.Paths, f.source.Stdin, f.source.KeepNamespaces = paths, cmd.InOrStdin(), true
		if err := f.load(cmd.Context()); err != nil {
			return err
		}
		f.options.Dir = cmp.Or(f.options.Dir, run.NewResultsDir())
		results, err := f.run(cmd.Context())
		if err != nil {
			return err
		}
		return finish(results, errors.Join(saveReports(cmd.Context(), results, f.options.Dir), results.Write(cmd.OutOrStdout(), *format)))
	}
	addRunnerFlags(cmd, &f.options)
	addSourceFlags(cmd, &f.source)
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the `release` that you run now")
	flags.StringVar(&f.to, "to", "", "the `release` that you want to run")
	flags.BoolVar(&f.upgrade, "upgrade", false, "upgrade one cluster in place, while the application runs")
	flags.BoolVar(&f.all, "all", false, "also show differences that are normal, such as new default fields")
	flags.StringVar(&f.out, "out", "", "save a scenario for relapse bisect in this new `folder`")
	flags.DurationVar(&f.probe.Timeout, "timeout", 90*time.Second, "how long pods may take to become ready")
	flags.DurationVar(&f.probe.Watch, "watch", 10*time.Second, "how long to watch them after that")
	return cmd
}

func addSourceFlags(cmd *cobra.Command, source *draft.Source) {
	f := cmd.Flags()
	f.StringToStringVar(&source.Images, "image", nil, "replace an image: FROM=TO, where FROM may lack its tag, or be * for all")
	f.StringArrayVar(&source.ValuesFiles, "values", nil, "a `file` of values for a chart")
	f.StringVarP(&source.Namespace, "namespace", "n", "", "the `namespace` to install a chart in (default: the run's own)")
}

// checkNewFolder refuses to write a scenario over something of the user's.
func checkNewFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is there already; remove it, or choose another name", dir)
	}
	return nil
}

// load checks all that needs no engine.
func (f *compareFlags) load(ctx context.Context) (err error) {
	switch {
	case f.from == "" || f.to == "":
		return errors.New("compare needs both releases, like --from 1.33 --to 1.34")
	case f.probe.Timeout < 5*time.Second || f.probe.Watch <= 0:
		return errors.New("--timeout must be at least 5s, and --watch above 0")
	case f.out != "":
		err = checkNewFolder(f.out)
	}
	if err = errors.Join(err, run.CheckReleases(f.from, f.to)); err != nil {
		return err
	}
	if f.probe.App, err = f.source.Read(); err != nil {
		return err
	}
	for _, note := range f.probe.App.Notes {
		progress.Sayf(ctx, "note: %s", note)
	}
	f.probe.Name, f.probe.Dir = "compare", f.source.Paths[0]+" as "
	_, err = f.probe.Scenario()
	return err
}

func (f *compareFlags) run(ctx context.Context) (*report.Report, error) {
	runner, err := local.Open(ctx, f.options)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	ends, err := runner.ReleaseList(ctx, []string{f.from, f.to})
	switch {
	case err != nil:
		return nil, failure.AsInfrastructure(err)
	case len(ends) != 2:
		return nil, errors.New("--from and --to must be two different releases")
	case f.upgrade && ends[0].Origin != "":
		return nil, errors.New("with --upgrade, --from must be a published release, like 1.33.4")
	case f.upgrade:
		f.probe.UpgradeFrom = ends[0].Version.String()
	}
	probe, err := f.probe.Scenario()
	if err != nil {
		return nil, err
	}
	compared := runner.Compare(ctx, probe, ends[0], ends[1], f.all)
	if f.out != "" && compared.Problem == "" {
		if err := f.save(compared.Confirmed, ends[0].Version.String(), ends[1].Version.String()); err != nil {
			progress.Sayf(ctx, "no scenario was saved: %v", err)
		} else {
			compared.Scenario = f.out
		}
	}
	return &report.Report{Version: report.Version, Results: compared.Runs, Compare: &compared.Comparison}, nil
}

func (f *compareFlags) save(differences []compare.Difference, from, to string) error {
	if name := filepath.Base(f.out); scenario.ValidName(name) {
		f.probe.Name = name
	}
	s, err := f.probe.Bisectable(differences, from, to)
	if err != nil {
		return err
	}
	return load.Save(s, f.out)
}

// saveReports hides the secrets in what a search has made of its recordings. It writes every format into the results
// folder, and says where.
func saveReports(ctx context.Context, results *report.Report, dir string) error {
	redact.FromContext(ctx).Hide(results)
	err := results.Save(dir)
	if err == nil {
		progress.Sayf(ctx, "reports: %s", filepath.Join(dir, "report.html"))
	}
	return err
}
