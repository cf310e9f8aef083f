package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/search/shrink"
	"github.com/relapse-project/relapse/internal/wholefile"
)

func shrinkCommand() *cobra.Command {
	var f searchFlags
	var options shrink.Options
	var budget time.Duration
	cmd := &cobra.Command{
		Use: "shrink NAME-or-DIR -k VERSION", Short: "Cut a scenario down to what its bug needs",
		Long: "Remove steps, nodes, side containers, objects and fields while it gives bug in the same way.\n" +
			"The scenario itself is not changed. If you interrupt it, the folder has the best so far.",
		Example: "  relapse shrink ./my-bug -k 1.34.3 --good 1.33.4 --out my-bug-small",
	}
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.load(args[0], options.Bad, options.Good)
		if err != nil {
			return err
		}
		options.Out = cmp.Or(options.Out, s.Name+"-small")
		if err := wholefile.CheckNewFolder(options.Out); err != nil {
			return err
		}
		runner, err := local.Open(cmd.Context(), f.options)
		if err != nil {
			return err
		}
		defer runner.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), budget)
		defer cancel()
		answer, err := shrink.Scenario(ctx, runner.Runner, s, options)
		if start, ok := errors.AsType[*shrink.StartError](err); ok {
			report.WriteResult(cmd.ErrOrStderr(), start.Got)
			if start.Got.Verdict.Decided() {
				return &exit{report.ExitContradicted, err}
			}
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return failure.AsInfrastructure(
				errors.New("the budget ended during the first runs; give it a larger --budget"))
		case err != nil:
			return failure.AsInfrastructure(err)
		case *format == "json":
			return report.WriteJSON(cmd.OutOrStdout(), answer)
		}
		report.WriteShrink(cmd.OutOrStdout(), answer)
		return nil
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&options.Bad, "kubernetes", "k", "",
		"the `release` that has the bug (default: one on which a case expects it)")
	flags.StringVar(&options.Good, "good", "",
		"a `release` that must go on giving fixed (default: one on which a case expects that)")
	flags.StringVar(&options.Out, "out", "", "the new `folder` for the smaller scenario (default: NAME-small)")
	flags.DurationVar(&budget, "budget", time.Hour, "stop after this long, with the best so far")
	return cmd
}
