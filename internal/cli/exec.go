package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

type execFlags struct {
	run.Selection
	loadFlags
	commandFlags
	options run.Options
	setUp   string
	format  *string
	warm    bool
}

func execCommand() *cobra.Command {
	f := &execFlags{}
	cmd := &cobra.Command{
		Use:   "exec [-k VERSION]... -- COMMAND...",
		Short: "Run your own tests, or any command, against a new cluster of each release",
		Long: "Run a command on this host, with KUBECONFIG set and the release's kubectl first on PATH.\n" +
			"With one release, relapse exits as the command does. With several, it exits with 1 if any failed.",
		Example: `  relapse exec -k 1.34 -- make test-e2e
  relapse exec -k 1.31+ --load my-operator:dev --setup ./install -- chainsaw test`,
		RunE: f.run,
	}
	addRunnerFlags(cmd, &f.options)
	f.addLoadFlags(cmd)
	f.addCommandFlags(cmd)
	f.format = formatFlag(cmd, report.Formats...)
	flags := cmd.Flags()
	flags.Lookup("parallel").Usage = "how many releases run the command at once (default 1)"
	flags.StringSliceVarP(&f.Releases, "kubernetes", "k", nil,
		"the `releases`: a version, a minor, a range like 1.30+, all, a folder or an image (default: the newest)")
	flags.StringSliceVar(&f.Runtimes, "runtime", nil, "the nodes' `runtimes`: "+strings.Join(scenario.Runtimes, ", "))
	flags.StringVar(&f.setUp, "setup", "", "take the cluster and the steps of this `scenario` first")
	flags.StringVar(&f.Case, "case", "", "with --setup, use this case's variables (default: the first case's)")
	flags.BoolVar(&f.options.Keep, "keep", false, "leave the clusters up, and print how to reach them")
	flags.BoolVar(&f.options.Reuse, "reuse", false, "delete what the command made, and keep the cluster for the next")
	flags.BoolVar(&f.warm, "warm", false, "leave a spare cluster that has never been used, for the next command")
	cmd.MarkFlagsMutuallyExclusive("keep", "reuse")
	return cmd
}

// load checks all that needs no engine.
func (f *execFlags) load(cmd *cobra.Command, args []string) (*scenario.Scenario, error) {
	if cmd.ArgsLenAtDash() != 0 {
		return nil, errors.New("exec takes only flags, and its command after --, like: relapse exec -- make test-e2e")
	}
	if _, err := f.takeCommand(cmd, args); err != nil {
		return nil, err
	}
	options, err := f.loadOptions()
	_, idleErr := local.SpareIdle()
	if err = errors.Join(err, idleErr); err != nil {
		return nil, err
	}
	s, err := f.findScenario(f.setUp, f.Case, options)
	if err != nil {
		return nil, err
	}
	learnSecrets(cmd.Context(), s)
	_, err = f.Cases([]*scenario.Scenario{s})
	return s, err
}

func (f *execFlags) run(cmd *cobra.Command, args []string) error {
	s, err := f.load(cmd, args)
	if err != nil {
		return err
	}
	f.options.Command, f.options.Dir = f.command, cmp.Or(f.options.Dir, run.NewResultsDir())
	ctx, out, remarks := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if f.command.Stdout, f.command.Stderr = out, remarks; *f.format != "text" {
		f.command.Stdout = remarks
	}
	results := &report.Report{Version: report.Version}
	results.Results, err = f.execute(ctx, remarks, s)
	if failure.Is[*failure.Infrastructure](err) {
		results.Results = f.Failed([]*scenario.Scenario{s}, err)
	} else if err != nil {
		return err
	}
	writeErr := saveReports(ctx, results, f.options.Dir)
	if *f.format == "text" {
		results.WriteSummary(remarks)
	} else {
		writeErr = errors.Join(writeErr, results.Write(out, *f.format))
	}
	return cmp.Or[error](failure.AsInfrastructure(writeErr), err, &exit{code: results.CommandExitCode()})
}

func (f *execFlags) execute(ctx context.Context, remarks io.Writer, s *scenario.Scenario) ([]result.Result, error) {
	runner, err := local.Open(ctx, f.options)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	jobs, err := f.CommandJobs(ctx, runner.Resolver, s)
	if err != nil {
		return nil, failure.AsInfrastructure(err)
	}
	if f.command.Labelled = len(jobs) > 1; len(jobs) == 1 {
		f.command.Stdin = os.Stdin
	}
	return runJobs(ctx, runner, jobs, f.warm, func(r result.Result) { report.WriteResult(remarks, r) })
}
