package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

type bisectFlags struct {
	run.BisectOptions
	caseName, component string
	fresh               bool
	options             run.Options
}

func bisectCommand() *cobra.Command {
	f := &bisectFlags{}
	cmd := &cobra.Command{
		Use:   "bisect NAME-or-DIR --good VERSION --bad VERSION",
		Short: "Find the release that brought a bug, or its fix",
		Long:  "Find the two neighbouring releases between which a verdict changes. With --bad below --good, that is the fix.",
		Example: `  relapse bisect env-multibyte --good 1.29.4 --bad 1.34.3
  relapse bisect succeeded-pod-readmitted --bad 1.29.4 --good 1.32.3 --component kubelet`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeScenario,
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.load(args[0])
		if err != nil {
			return err
		}
		f.options.Saved, f.options.Dir = !f.fresh, cmp.Or(f.options.Dir, run.NewResultsDir())
		results, err := f.run(cmd.Context(), s)
		if failure.Is[*failure.Infrastructure](err) {
			results = &report.Report{Version: report.Version, Results: []result.Result{}, Bisect: &result.Bisect{Scenario: s.Name, Problem: err.Error()}}
		} else if err != nil {
			return err
		}
		return finish(results, errors.Join(results.Save(f.options.Dir), results.Write(cmd.OutOrStdout(), *format)))
	}
	addRunnerFlags(cmd, &f.options)
	flags := cmd.Flags()
	flags.StringVar(&f.Good, "good", "", "a `release` without the bug: a version, a folder of binaries or a ready image")
	flags.StringVar(&f.Bad, "bad", "", "a `release` with the bug")
	flags.StringSliceVar(&f.Versions, "versions", []string{"all"}, "the `releases` to search between the two")
	flags.StringVar(&f.caseName, "case", "", "use this case's variables (default: the first case's)")
	flags.StringVar(&f.ControlPlane, "control-plane", "", "with --component, the `release` that stays (default: the newer end)")
	flags.IntVar(&f.Repeat, "repeat", 1, "for a flaky bug: measure its rate in at least this many runs")
	flags.Float64Var(&f.Confidence, "confidence", 0.95, "for a flaky bug: how sure to be")
	flags.BoolVar(&f.fresh, "fresh", false, "use no saved verdicts")
	choiceFlag(cmd, &f.component, "component", "", "move only this, on a worker, under one control plane", "kubelet")
	choiceFlag(cmd, &f.Runtime, "runtime", "", "the runtime of nodes that name none", run.Runtimes...)
	return cmd
}

func (f *bisectFlags) load(word string) (*scenario.Scenario, error) {
	s, err := catalogue.FindOne(word, f.caseName)
	switch {
	case err != nil:
		return nil, err
	case f.Good == "" || f.Bad == "":
		return nil, errors.New("bisect needs both ends, like --good 1.29.4 --bad 1.34.3")
	case s.Case.IsControl():
		return nil, fmt.Errorf("%s:%d: a control case leaves the trigger out; name another with --case", s.Source, s.Case.Line)
	case f.Confidence <= 0 || f.Confidence >= 1 || f.Repeat < 1:
		return nil, errors.New("--confidence must be between 0 and 1, like 0.95, and --repeat at least 1")
	case f.ControlPlane != "" && f.component == "":
		return nil, errors.New("--control-plane goes with --component kubelet")
	}
	return s, run.CheckReleases(append([]string{f.Good, f.Bad, cmp.Or(f.ControlPlane, f.Good)}, f.Versions...)...)
}

func (f *bisectFlags) run(ctx context.Context, s *scenario.Scenario) (*report.Report, error) {
	runner, err := local.Open(ctx, f.options)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	f.MoveKubelet = f.component != ""
	answer, runs, err := runner.Bisect(ctx, s, f.BisectOptions)
	return &report.Report{Version: report.Version, Results: runs, Bisect: answer}, failure.AsInfrastructure(err)
}
