package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

type runFlags struct {
	selection
	options             run.Options
	format              *string
	shard               string
	gitBisect, warm     bool
	kubeconfig, context string
}

func addRunnerFlags(cmd *cobra.Command, options *run.Options) {
	f := cmd.Flags()
	f.StringVar(&options.Dir, "results", "",
		"the `folder` for timelines, logs and reports (default: a new one under ./relapse-results)")
	f.IntVar(&options.Parallel, "parallel", 0, "how many clusters may be up at once (default: from cores and memory)")
	f.BoolVar(&options.Cold, "cold", false, "create each cluster with kind, not from a snapshot")
	f.StringVar(&options.Clock, "clock", "",
		"`skip` lets the cluster's clock jump over idle time, and real does not "+
			"(default: the scenario's, or else skip in a hunt)")
	f.Float64Var(&options.TimeScale, "time-scale", 0,
		"on a slow host, multiply every time in a scenario by this `factor` (default: $RELAPSE_TIME_SCALE, or 1)")
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [NAME or DIR]...",
		Short: "Run scenarios, and say whether each release has the bug or the fix",
		Long: "Run the cases of the named scenarios, or of the whole catalogue. With -k, " +
			"run each scenario's first case on those releases instead.",
		Example: `  relapse run nfs-bad-export
  relapse run ./my-bug -k 1.33 -k 1.34 --reuse
  relapse run -k 1.34.3 --tag storage`,
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := f.run(cmd.Context(), cmd.OutOrStdout(), args)
			if err != nil {
				return err
			}
			if f.gitBisect {
				return &exit{code: results.GitBisectCode()}
			}
			return &exit{code: results.ExitCode()}
		},
	}
	f.addFlags(cmd)
	addRunnerFlags(cmd, &f.options)
	f.format = formatFlag(cmd, report.Formats...)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.images, "node-image", nil, "run on these ready kind `images`")
	flags.IntVar(&f.Repeat, "repeat", 1, "run each job this often, and give a hit rate")
	flags.BoolVar(&f.options.Alone, "alone", false,
		"give each run a cluster of its own, even with isolation: namespace")
	flags.BoolVar(&f.options.Reuse, "reuse", false,
		"keep the cluster for the next command, if the scenario changes only API objects")
	flags.BoolVar(&f.warm, "warm", false, "leave a spare cluster that has never been used, for the next command")
	flags.BoolVar(&f.options.Keep, "keep", false, "leave the clusters up, and print how to reach them")
	flags.BoolVar(&f.options.Saved, "resume", false, "take the saved verdict of a job that has run before")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the jobs")
	flags.BoolVar(&f.gitBisect, "git-bisect", false, "exit 0 for fixed, 1 for bug and 125 for anything else")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "run on the cluster of this `file`, inside one namespace")
	flags.StringVar(&f.context, "context", "", "with --kubeconfig: the context's `name` (default: the current one)")
	for _, other := range []string{
		"kubernetes", "node-image", "runtime", "reuse", "warm", "resume", "cold", "git-bisect",
	} {
		cmd.MarkFlagsMutuallyExclusive("kubeconfig", other)
	}
	return cmd
}

func (f *runFlags) run(ctx context.Context, out io.Writer, names []string) (*report.Report, error) {
	shard, err := parseShard(f.shard)
	_, idleErr := local.SpareIdle()
	loadErr := f.load(ctx, names)
	if *f.format == "json" && failure.Is[*scenario.Error](loadErr) {
		refusal := &report.Report{Version: report.Version, Results: []result.Result{}}
		refusal.Problems = result.Mistakes(loadErr, strings.Join(names, " "))
		redact.FromContext(ctx).Hide(refusal)
		loadErr = errors.Join(loadErr, refusal.Write(out, "json"))
	}
	switch err = errors.Join(err, idleErr, loadErr); {
	case err != nil:
		return nil, err
	case f.Repeat < 1 || f.options.Parallel < 0:
		return nil, errors.New("--repeat and --parallel must be at least 1")
	case f.context != "" && f.kubeconfig == "":
		return nil, errors.New("--context goes with --kubeconfig")
	case f.options.Keep && f.options.Reuse:
		return nil, errors.New("--keep leaves a cluster for you, and --reuse for the next command; use one of them")
	case f.gitBisect && (len(f.cases) != 1 || len(f.Releases) != 1):
		return nil, errors.New("--git-bisect takes one scenario and one -k, the folder of the build")
	}
	f.options.Dir = cmp.Or(f.options.Dir, run.NewResultsDir())
	results := &report.Report{Version: report.Version, Shard: shard}
	results.Results, err = f.execute(ctx, out, shard)
	if failure.Is[*failure.Infrastructure](err) {
		results.Results = f.Failed(f.cases, err)
	} else if err != nil {
		return nil, err
	}
	// The answer is printed even if it cannot be saved.
	writeErr := saveReports(ctx, results, f.options.Dir)
	if *f.format != "text" {
		writeErr = errors.Join(writeErr, results.Write(out, *f.format))
	} else if results.WriteSummary(out); len(f.Releases) > 0 && len(f.cases) > 1 && err == nil {
		results.WriteKnownBugs(out)
	}
	return results, cmp.Or(failure.AsInfrastructure(writeErr), err)
}

// open starts the engine or, with --kubeconfig, selects that cluster's release as -k would.
func (f *runFlags) open(ctx context.Context) (*local.Runner, error) {
	if f.kubeconfig == "" {
		return local.Open(ctx, f.options)
	}
	runner, version, err := local.OpenExisting(ctx, f.options, f.kubeconfig, f.context)
	if err != nil {
		return nil, err
	}
	f.Releases, f.cases = []string{version.String()}, run.FirstCases(f.cases)
	return runner, nil
}

func (f *runFlags) execute(ctx context.Context, out io.Writer, shard *report.Shard) ([]result.Result, error) {
	runner, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	jobs, err := f.jobs(ctx, runner.Resolver)
	if err != nil {
		return nil, err
	}
	if shard != nil {
		shard.Plan, jobs = run.PlanKey(jobs), run.Shard(jobs, shard.Index, shard.Count)
	}
	return runJobs(ctx, runner, jobs, f.warm, func(r result.Result) {
		if *f.format == "text" {
			report.WriteResult(out, r)
		} else {
			progress.Sayf(progress.WithLabel(ctx, r.Label()), "%s", r.Verdict)
		}
	})
}

// runJobs shows each result that was not interrupted. With warm, it leaves a spare cluster.
func runJobs(
	ctx context.Context, runner *local.Runner, jobs []run.Job, warm bool, show func(result.Result),
) ([]result.Result, error) {
	each := func(r result.Result) {
		if r.Reason != result.Interrupted {
			show(r)
		}
	}
	if warm && len(jobs) > 0 {
		return runner.Warm(ctx, jobs, each)
	}
	return runner.RunAll(ctx, jobs, each), nil
}
