package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/search/hunt"
	"github.com/relapse-project/relapse/internal/wholefile"
)

func huntCommand() *cobra.Command {
	var f searchFlags
	var options hunt.Options
	var shard string
	var application huntedApplication
	cmd := &cobra.Command{
		Use:   "hunt [PATH... | SCENARIO] -k VERSION [-- COMMAND...]",
		Short: "Search for faults that break an operator or a scenario",
		Long: "Crash a controller and disturb what it sees, until a run differs from those with no fault.\n" +
			"PATH is manifests, a kustomize folder or a chart, with a sample of the custom resource. A scenario " +
			"must give fixed, and its signatures count too. Each finding is saved as a scenario.\n" +
			"The exit code is 1 if there is one, and 3 if a run broke and was not confirmed.\n" +
			"A command after -- is the judge, and faults also strike while it runs.\n" +
			"The same command goes on where the last one ended.",
		Example: "  relapse hunt ./deploy ./samples/ticket.yaml\n" +
			"  relapse hunt ./chart --sample ticket.yaml --target deployment/operator\n" +
			"  relapse hunt ./my-scenario -k 1.34 --budget 30m --out findings\n  relapse hunt -k 1.34 -- make test-e2e",
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := application.orScenario(cmd, args, &f, options.Release)
		if err != nil {
			return err
		}
		f.options.Command = f.command
		options.Out = cmp.Or(options.Out, s.Name+"-hunt")
		if err := checkHunt(&options, shard); err != nil {
			return err
		}
		runner, err := local.Open(cmd.Context(), f.options)
		if err != nil {
			return err
		}
		defer runner.Close()
		answer, shown, err := hunt.Scenario(cmd.Context(), runner.Runner, s, options)
		if answer == nil {
			return failure.AsInfrastructure(err)
		}
		results := &report.Report{Version: report.Version, Results: shown, Hunt: answer}
		return finish(results, errors.Join(err, publish(cmd, results, f.options.Dir, *format)))
	}
	f.add(cmd)
	f.addCommandFlags(cmd)
	cmd.Args = cobra.ArbitraryArgs
	flags := cmd.Flags()
	flags.StringVarP(&options.Release, "kubernetes", "k", "",
		"the `release` to hunt on (default: one on which a case expects fixed, or the newest)")
	flags.Uint64Var(&options.Seed, "seed", 1, "the same seed gives the same plan")
	flags.DurationVar(&options.Budget, "budget", 10*time.Minute, "how long to hunt, once the images are built")
	flags.StringVar(&options.Out, "out", "", "the `folder` for findings and for the hunt's state (default: NAME-hunt)")
	flags.StringSliceVar(&options.Kinds, "faults", nil, "try only these `faults`: "+strings.Join(hunt.Kinds, ", "))
	flags.BoolVar(&options.First, "first", false,
		"stop at the first finding, and shrink it with the rest of the budget")
	flags.StringArrayVar(&options.Targets, "target", nil,
		"the `workload` under test, like deployment/operator (default: each that writes to the API server)")
	flags.StringArrayVar(&application.samples, "sample", nil,
		"a `file` of objects to create, delete and create again (default: the custom resources in PATH)")
	addSourceFlags(cmd, &application.Source)
	flags.StringVar(&shard, "shard", "", "try only part `I/N` of the plan")
	return cmd
}

// huntedApplication has the flags that go with a PATH.
type huntedApplication struct {
	app.Source
	samples []string
}

// orScenario loads the application or the scenario that the arguments name.
func (a *huntedApplication) orScenario(
	cmd *cobra.Command, args []string, f *searchFlags, release string,
) (*scenario.Scenario, error) {
	a.Paths, a.Stdin = args, cmd.InOrStdin()
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		a.Paths = args[:dash]
	}
	changed := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	if len(a.Paths) == 0 || !catalogue.IsApplication(a.Paths[0]) {
		if changed("sample", "image", "values", "namespace") {
			return nil, errors.New("--sample, --image, --values and --namespace are for an application's PATH, " +
				"not a scenario")
		}
		word, err := f.takeCommand(cmd, args)
		if err != nil {
			return nil, err
		}
		return f.load(word, release)
	}
	if changed("case", "var", "root") {
		return nil, fmt.Errorf("--case, --var and --root are for a scenario, and %s has none", a.Paths[0])
	}
	if err := f.takeWords(cmd, args); err != nil {
		return nil, err
	}
	if err := f.prepare(release); err != nil {
		return nil, err
	}
	command, err := f.loadCommand(nil)
	if err != nil {
		return nil, err
	}
	return hunt.Application(cmd.Context(), a.Source, a.samples, command)
}

func checkHunt(options *hunt.Options, shardText string) error {
	shard, err := parseShard(shardText)
	if err != nil {
		return err
	}
	if options.Shard, options.Shards = 1, 1; shard != nil {
		options.Shard, options.Shards = shard.Index, shard.Count
	}
	if err := options.Check(); err != nil || options.Resumes() {
		return err
	}
	return wholefile.CheckNewFolder(options.Out)
}
