package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/search/bisect"
)

type bisectFlags struct {
	bisect.Options
	searchFlags
	component string
	fresh     bool
	// on and variants are for a search over the values of a variable.
	on       string
	variants []*scenario.Scenario
}

func bisectCommand() *cobra.Command {
	f := &bisectFlags{}
	cmd := &cobra.Command{
		Use:   "bisect [NAME-or-DIR] --good VERSION --bad VERSION [-- COMMAND...]",
		Short: "Find the release, or the build of your own, that brought a bug or its fix",
		Long: "Find the two neighbouring releases between which a verdict changes. " +
			"With --bad below --good, that is the fix.\n" +
			"A command after -- is the judge: 0 is fixed, 125 is skipped, and any other exit code is bug.",
		Example: `  relapse bisect env-multibyte --good 1.29.4 --bad 1.34.3
  relapse bisect succeeded-pod-readmitted --bad 1.29.4 --good 1.32.3 --component kubelet
  relapse bisect ./my-operator --var tag=v1,v2,v3,v4,v5 -k 1.34
  relapse bisect --good 1.29.4 --bad 1.34.3 -- ./check.sh`,
		ValidArgsFunction: completeScenario,
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		word, err := f.takeCommand(cmd, args)
		if err != nil {
			return err
		}
		s, err := f.load(word)
		if err != nil {
			return err
		}
		if f.options.Command = f.command; f.command != nil && !isQuiet(cmd) {
			f.command.Stdout, f.command.Stderr, f.command.Labelled = cmd.ErrOrStderr(), cmd.ErrOrStderr(), true
		}
		learnSecrets(cmd.Context(), append(f.variants, s)...)
		f.options.Saved = !f.fresh
		answer, runs, err := f.run(cmd.Context(), s)
		if failure.Is[*failure.Infrastructure](err) {
			answer, runs = &result.Bisect{Scenario: s.Name, Problem: err.Error()}, []result.Result{}
		} else if err != nil {
			return err
		}
		results := &report.Report{Version: report.Version, Results: runs, Bisect: answer}
		return finish(results, publish(cmd, results, f.options.Dir, *format))
	}
	addRunnerFlags(cmd, &f.options)
	f.addCommandFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Good, "good", "",
		"a `release` without the bug: a version, a folder of binaries or a ready image")
	flags.StringVar(&f.Bad, "bad", "", "a `release` with the bug")
	flags.StringSliceVar(&f.Versions, "versions", []string{"all"}, "the `releases` to search between the two")
	flags.StringVar(&f.caseName, "case", "", "use this case's variables (default: the first case's)")
	flags.StringVar(&f.ControlPlane, "control-plane", "",
		"with --component, the `release` that stays (default: the newer end)")
	flags.IntVar(&f.Repeat, "repeat", 1, "for a flaky bug: measure its rate in at least this many runs")
	flags.Float64Var(&f.Confidence, "confidence", 0.95, "for a flaky bug: how sure to be")
	flags.StringArrayVar(&f.settings, "var", nil,
		"search the values of a variable, from a good one to a bad one: `NAME=A,B,C`; one value sets it")
	flags.StringVarP(&f.on, "kubernetes", "k", "", "with --var, the `release` to run on (default: the case's)")
	addRootFlag(cmd, &f.root)
	flags.BoolVar(&f.fresh, "fresh", false, "use no saved verdicts")
	choiceFlag(cmd, &f.component, "component", "", "move only this, on a worker, under one control plane", "kubelet")
	runtimeFlag(cmd, &f.Runtime, "the runtime of nodes that name none")
	return cmd
}

func (f *bisectFlags) load(word string) (*scenario.Scenario, error) {
	s, err := f.loadVariants(word)
	switch {
	case err != nil:
		return nil, err
	case f.variants != nil && f.Good+f.Bad+f.component != "":
		return nil, errors.New(
			"a bisect searches either the values of --var or the releases from --good to --bad; leave one out")
	case f.variants == nil && (f.Good == "" || f.Bad == "" || f.on != ""):
		return nil, errors.New("bisect needs both ends, like --good 1.29.4 --bad 1.34.3, or a list of values, " +
			"like --var tag=v1,v2,v3 -k 1.34")
	case f.Confidence <= 0 || f.Confidence >= 1 || f.Repeat < 1:
		return nil, errors.New("--confidence must be between 0 and 1, like 0.95, and --repeat at least 1")
	case f.ControlPlane != "" && f.component == "":
		return nil, errors.New("--control-plane goes with --component kubelet")
	}
	err = f.prepare(append([]string{f.Good, f.Bad, f.ControlPlane, f.on}, f.Versions...)...)
	if err != nil && f.variants == nil {
		return nil, fmt.Errorf(
			"%w\nto search builds of your own, use a variable in the image's tag, and --var tag=v1,v2,v3", err)
	}
	return s, err
}

// loadVariants returns the scenario. If --var has a list, it loads a variant for each of its values.
func (f *bisectFlags) loadVariants(word string) (*scenario.Scenario, error) {
	vars, err := parseVars(f.settings)
	if err != nil {
		return nil, err
	}
	values, err := bisect.Values(vars)
	if err != nil {
		return nil, err
	} else if values == nil {
		return f.findScenario(word, f.caseName, load.Options{Vars: vars, Root: f.root})
	}
	for _, vars := range values {
		variant, err := f.findScenario(word, f.caseName, load.Options{Vars: vars, Root: f.root})
		if err != nil {
			return nil, err
		}
		f.variants = append(f.variants, variant)
	}
	return f.variants[0], nil
}

func (f *bisectFlags) run(ctx context.Context, s *scenario.Scenario) (*result.Bisect, []result.Result, error) {
	runner, err := local.Open(ctx, f.options)
	if err != nil {
		return nil, nil, err
	}
	defer runner.Close()
	if f.variants != nil {
		answer, runs, err := bisect.Variants(ctx, runner.Runner, f.variants, f.on, f.Options)
		return answer, runs, failure.AsInfrastructure(err)
	}
	f.MoveKubelet = f.component != ""
	answer, runs, err := bisect.Releases(ctx, runner.Runner, s, f.Options)
	return answer, runs, failure.AsInfrastructure(err)
}
