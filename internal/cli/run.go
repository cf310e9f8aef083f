package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
)

type runFlags struct {
	selection
	options   run.Options
	format    *string
	shard     string
	gitBisect bool
}

func addRunnerFlags(cmd *cobra.Command, options *run.Options) {
	f := cmd.Flags()
	f.StringVar(&options.Dir, "results", "", "the `folder` for timelines, logs and reports (default: a new one under ./relapse-results)")
	f.BoolVar(&options.Cold, "cold", false, "create each cluster with kind, not from a snapshot")
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [NAME or DIR]...",
		Short: "Run scenarios, and say whether each release has the bug or the fix",
		Long:  "Run the cases of the named scenarios, or of the whole catalogue. With -k, run each scenario's first case on those releases instead.",
		Example: `  relapse run nfs-bad-export
  relapse run ./my-bug -k 1.33 -k 1.34 --reuse
  relapse run -k 1.34.3 --tag storage`,
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := f.run(cmd.Context(), cmd.OutOrStdout(), args)
			if f.gitBisect {
				return gitBisectExit(results, err)
			} else if err != nil {
				return err
			}
			return &exit{code: results.ExitCode()}
		},
	}
	f.addFlags(cmd)
	addRunnerFlags(cmd, &f.options)
	f.format = formatFlag(cmd, report.Formats...)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.images, "node-image", nil, "run on these ready kind `images`")
	flags.IntVar(&f.repeat, "repeat", 1, "run each job this often, and give a hit rate")
	flags.IntVar(&f.options.Parallel, "parallel", 0, "how many clusters may be up at once (default: from cores and memory)")
	flags.BoolVar(&f.options.Alone, "alone", false, "give each run a cluster of its own, even with isolation: namespace")
	flags.BoolVar(&f.options.Reuse, "reuse", false, "keep the cluster for the next command, if the scenario leaves it unharmed")
	flags.BoolVar(&f.options.Keep, "keep", false, "leave the clusters up, and print how to reach them")
	flags.BoolVar(&f.options.Saved, "resume", false, "take the saved verdict of a job that has run before")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the jobs")
	flags.BoolVar(&f.gitBisect, "git-bisect", false, "exit 0 for fixed, 1 for bug and 125 for anything else")
	return cmd
}

func (f *runFlags) run(ctx context.Context, out io.Writer, names []string) (*report.Report, error) {
	shard, err := parseShard(f.shard)
	switch err = errors.Join(err, f.load(names)); {
	case err != nil:
		return nil, err
	case f.repeat < 1 || f.options.Parallel < 0:
		return nil, errors.New("--repeat and --parallel must be at least 1")
	case f.options.Keep && f.options.Reuse:
		return nil, errors.New("--keep leaves a cluster for you, and --reuse for the next command; use one of them")
	case f.gitBisect && (len(f.variants) != 1 || len(f.releases) != 1):
		return nil, errors.New("--git-bisect takes one scenario and one -k, the folder of the build")
	}
	if f.options.Dir == "" {
		f.options.Dir = run.NewResultsDir()
	}
	results := &report.Report{Version: report.Version, Shard: shard}
	results.Results, err = f.execute(ctx, out, shard)
	if status := (*exit)(nil); errors.As(err, &status) {
		results.Results = f.unrun(status.err)
	} else if err != nil {
		return nil, err
	}
	// The answer is printed even if it cannot be saved.
	writeErr := results.Save(f.options.Dir)
	if writeErr == nil {
		progress.Sayf(ctx, "reports: %s", filepath.Join(f.options.Dir, "report.html"))
	}
	if *f.format != "text" {
		writeErr = errors.Join(writeErr, results.Write(out, *f.format))
	} else if results.WriteSummary(out); len(f.releases) > 0 && len(f.variants) > 1 && err == nil {
		results.WriteKnownBugs(out)
	}
	return results, cmp.Or(broken(writeErr), err)
}

func (f *runFlags) execute(ctx context.Context, out io.Writer, shard *report.Shard) ([]run.Result, error) {
	runner, err := run.Open(ctx, f.options)
	if err != nil {
		return nil, broken(err)
	}
	jobs, err := f.jobs(ctx, runner.Resolver)
	if err != nil {
		return nil, err
	}
	if shard != nil {
		shard.Plan, jobs = planKey(jobs), shardOf(jobs, shard.Index, shard.Count)
	}
	return runner.RunAll(ctx, jobs, func(result run.Result) {
		switch {
		case result.Reason == run.Interrupted:
		case *f.format == "text":
			report.WriteResult(out, result)
		default:
			progress.Sayf(progress.WithLabel(ctx, result.Label()), "%s", result.Verdict)
		}
	}), nil
}

// unrun gives each case the error that kept any from running, so that reports show it.
func (f *runFlags) unrun(err error) []run.Result {
	var results []run.Result
	for _, s := range f.variants {
		result := run.Result{Scenario: s.Name, Case: s.Case.Name, Fidelity: s.Fidelity, Runtime: s.Cluster.RuntimeOf(0, "")}
		if len(f.releases) == 0 {
			result.Kubernetes, result.Expected = s.Case.Kubernetes, judge.Verdict(s.Case.Expect)
		}
		result.SetOutcome(judge.Outcome{Verdict: judge.Error, Reason: err.Error()})
		results = append(results, result)
	}
	return results
}

// What `git bisect run` takes an exit code for.
const gitGood, gitBad, gitSkip = 0, 1, 125

// gitBisectExit never gives git a code that it would take for an answer, unless there is one.
func gitBisectExit(results *report.Report, err error) error {
	if status := (*exit)(nil); errors.As(err, &status) {
		err = status.err
	}
	if err != nil {
		return &exit{gitSkip, fmt.Errorf("skipping this commit: %w", err)}
	}
	code := gitGood
	for _, result := range results.Results {
		if result.Verdict == judge.Bug {
			return &exit{code: gitBad}
		} else if result.Verdict != judge.Fixed {
			code = gitSkip
		}
	}
	return &exit{code: code}
}
