package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// selection is the flags that say which jobs there are.
type selection struct {
	run.Selection
	loadFlags
	images, tags []string

	// cases has each case that is run.
	cases []*scenario.Scenario
}

func (s *selection) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringSliceVarP(&s.Releases, "kubernetes", "k", nil, "run on these `releases` instead of the cases': "+
		"a version, a minor, a range like 1.30+, all or, for run, a folder of binaries")
	f.StringSliceVar(&s.Runtimes, "runtime", nil,
		"the `runtimes` of nodes that name none: "+strings.Join(scenario.Runtimes, ", "))
	f.StringSliceVar(&s.tags, "tag", nil, "only scenarios with all of these `tags`; a fidelity counts as one")
	f.StringVar(&s.Case, "case", "", "only this case or, with -k, its variables")
	s.addLoadFlags(cmd)
	cmd.ValidArgsFunction = completeScenario
	completeFlag(cmd, "runtime", cobra.FixedCompletions(scenario.Runtimes, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "tag", completeFrom(catalogue.TagsOf))
	completeFlag(cmd, "case", completeFrom((*scenario.Scenario).CaseLabels))
}

// loadFlags say how scenarios are read.
type loadFlags struct {
	settings []string
	root     string
}

func (f *loadFlags) addLoadFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.settings, "var", nil, "set a variable of the scenario: `NAME=VALUE`")
	addRootFlag(cmd, &f.root)
}

func addRootFlag(cmd *cobra.Command, root *string) {
	cmd.Flags().StringVar(root, "root", "", "a scenario may name files anywhere under this `folder` (default: its own)")
}

func (f *loadFlags) loadOptions() (load.Options, error) {
	vars, err := parseVars(f.settings)
	return load.Options{Vars: vars, Root: f.root}, err
}

func parseVars(settings []string) (vars scenario.Vars, err error) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if _, twice := vars[name]; name == "" || value == "" || twice {
			return nil, fmt.Errorf("--var %s: give each variable once, with a value, like --var tag=v2", setting)
		}
		if scenario.SetByRun(name) {
			return nil, fmt.Errorf("--var %s: each run sets ((%s)) by itself; use a variable of your own",
				setting, name)
		}
		if vars == nil {
			vars = scenario.Vars{}
		}
		vars[name] = value
	}
	return vars, nil
}

func completeFrom(of func(*scenario.Scenario) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, names []string, _ string) ([]string, cobra.ShellCompDirective) {
		root, _ := cmd.Flags().GetString("root")
		scenarios, _ := catalogue.Select(names, nil, load.Options{Root: root}) // a mistake leaves nothing to offer
		return catalogue.WordsOf(scenarios, of), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeScenario(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return catalogue.Names(), cobra.ShellCompDirectiveDefault
}

// load checks all that needs no engine.
func (s *selection) load(ctx context.Context, names []string) error {
	for _, image := range s.images {
		s.Releases = append(s.Releases, run.ImageRelease(image))
	}
	warnLeftOut(ctx, names)
	options, err := s.loadOptions()
	if err != nil {
		return err
	}
	scenarios, err := catalogue.Select(names, s.tags, options)
	if err != nil {
		return errors.Join(err, run.CheckReleases(s.Releases...))
	}
	s.cases, err = s.Cases(scenarios)
	learnSecrets(ctx, s.cases...)
	return err
}

// learnSecrets is for a command that may speak of a scenario before it runs it.
func learnSecrets(ctx context.Context, scenarios ...*scenario.Scenario) {
	for _, s := range scenarios {
		redact.FromContext(ctx).LearnScenario(s)
	}
}

func warnLeftOut(ctx context.Context, names []string) {
	for _, warning := range catalogue.LeftOut(names) {
		progress.Sayf(ctx, "warning: %s", warning)
	}
}

func (s *selection) jobs(ctx context.Context, resolver run.Resolver) ([]run.Job, error) {
	jobs, err := s.Jobs(ctx, resolver, s.cases)
	return jobs, failure.AsInfrastructure(err)
}
