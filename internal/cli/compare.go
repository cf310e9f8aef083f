package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/compare"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
)

type compareFlags struct {
	compare.Options
	runner run.Options
	format *string
}

func compareCommand() *cobra.Command {
	f := &compareFlags{Options: compare.Options{Watch: 10 * time.Second}}
	cmd := &cobra.Command{
		Use:   "compare PATH... (--from VERSION --to VERSION | --next PATH)",
		Short: "Say whether an upgrade, or your next release, breaks your application",
		Long: "Run manifests, a kustomize folder or a Helm chart on two releases, through an upgrade, " +
			"or through a move to " +
			"your own next release, all under traffic, and say what differs.\n" +
			"The exit code is 1 if anything does, and 3 if nothing could be exercised. " +
			"A PATH of - reads standard input.",
		Example: `  relapse compare ./manifests --from 1.33 --to 1.34
  relapse compare ./chart --values prod.yaml --from 1.31 --to 1.34 --upgrade --probe web:80/cart
  relapse compare ./chart-1.4 --next ./chart -k 1.34 --allow-outage 2s`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	f.format = formatFlag(cmd, report.Formats...)
	addRunnerFlags(cmd, &f.runner)
	addApplicationFlags(cmd, &f.Source, &f.Watch)
	flags := cmd.Flags()
	flags.StringVar(&f.From, "from", "", "the `release` that you run now")
	flags.StringVar(&f.To, "to", "", "the `release` that you want to run")
	flags.BoolVar(&f.Upgrade, "upgrade", false, "rehearse the upgrade on one cluster: each minor in turn, with drains")
	flags.StringArrayVar(&f.Next, "next", nil,
		"the `path` of your application's next release, to move to and roll back from")
	flags.StringVarP(&f.Kubernetes, "kubernetes", "k", "", "the `release` for --next (default: the newest)")
	flags.StringArrayVar(&f.Probes, "probe", nil,
		"request `SERVICE:PORT/PATH`, in place of what the readiness probe says")
	flags.DurationVar(&f.AllowOutage, "allow-outage", 0, "the longest gap in a Service's answers that is no difference")
	flags.BoolVar(&f.All, "all", false, "also show differences that are normal, such as new default fields")
	flags.StringVar(&f.Out, "out", "", "save a scenario for relapse bisect in this new `folder`")
	flags.DurationVar(&f.Timeout, "timeout", 90*time.Second,
		"how long a pod may take to become ready or to be drained, and a Job to end")
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	f.Source.Paths, f.Source.Stdin = paths, cmd.InOrStdin()
	comparison, err := compare.Prepare(ctx, f.Options)
	if err != nil {
		return err
	}
	runner, err := local.Open(ctx, f.runner)
	if err != nil {
		return err
	}
	results := &report.Report{Version: report.Version}
	results.Compare, results.Results, err = comparison.Run(ctx, runner.Runner)
	runner.Close()
	if err != nil {
		return err
	}
	return finish(results, publish(cmd, results, runner.Dir, *f.format))
}
