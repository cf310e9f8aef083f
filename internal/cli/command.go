package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/imageref"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/suite"
)

// commandFlags are about the user's own command, which follows -- and is then the judge.
type commandFlags struct {
	images  []string
	timeout time.Duration
	// command is nil if there is none.
	command *suite.Command
}

func (f *commandFlags) addCommandFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.images, "load", nil, "give the command's cluster these `images` of the host's engine")
	flags.DurationVar(&f.timeout, "timeout", time.Hour, "how long the command may take on each cluster")
}

// takeCommand returns the scenario that a search names before --, which is optional if a command follows.
func (f *commandFlags) takeCommand(cmd *cobra.Command, args []string) (word string, err error) {
	if err := f.takeWords(cmd, args); err != nil {
		return "", err
	}
	if f.command != nil {
		args = args[:cmd.ArgsLenAtDash()]
	}
	switch {
	case len(args) == 1:
		return args[0], nil
	case len(args) == 0 && f.command != nil:
		return "", nil
	}
	return "", fmt.Errorf("%s takes one scenario, a command after --, or both", cmd.Name())
}

// takeWords takes what follows --.
func (f *commandFlags) takeWords(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash == len(args):
		return errors.New("a command must follow --, like -- ./check.sh")
	case dash >= 0:
		f.command = &suite.Command{Words: args[dash:], Timeout: f.timeout}
		redact.FromContext(cmd.Context()).LearnCommand(f.command.Words, os.Environ())
	case cmd.Flags().Changed("load") || cmd.Flags().Changed("timeout"):
		return errors.New("--load and --timeout are for a command, which follows --")
	}
	return nil
}

// findScenario loads the one that word names, or makes one for the command alone.
func (f *commandFlags) findScenario(word, caseName string, options load.Options) (*scenario.Scenario, error) {
	var err error
	options.Command, err = f.loadCommand(options.Vars)
	switch {
	case err != nil:
		return nil, err
	case word != "" || f.command == nil:
		return catalogue.FindTriggered(word, caseName, options)
	case caseName != "":
		return nil, errors.New("--case needs a scenario; name one")
	}
	return options.Bare()
}

// loadCommand checks the command and its images. It returns nil if there is no command.
func (f *commandFlags) loadCommand(vars scenario.Vars) (command *load.Command, err error) {
	if f.command != nil {
		command, err = &load.Command{Images: f.images}, errors.Join(f.command.Check(vars), f.checkImages(vars))
	}
	return command, err
}

func (f *commandFlags) checkImages(vars scenario.Vars) error {
	for _, image := range f.images {
		if _, err := imageref.Parse(vars.Expand(image)); err != nil {
			return fmt.Errorf("--load: %w", err)
		}
	}
	return nil
}

// searchFlags are those that the searches and export have in common.
type searchFlags struct {
	caseName string
	loadFlags
	commandFlags
	options run.Options
}

func (f *searchFlags) add(cmd *cobra.Command) {
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), completeScenario
	addRunnerFlags(cmd, &f.options)
	f.addLoadFlags(cmd)
	cmd.Flags().StringVar(&f.caseName, "case", "", "use this case's variables (default: the first case's)")
}

// load checks all that needs no engine.
func (f *searchFlags) load(word string, releases ...string) (*scenario.Scenario, error) {
	options, err := f.loadOptions()
	if err != nil {
		return nil, err
	}
	s, err := f.findScenario(word, f.caseName, options)
	if err != nil {
		return nil, err
	}
	return s, f.prepare(releases...)
}

func (f *searchFlags) prepare(releases ...string) error {
	f.options.Dir = cmp.Or(f.options.Dir, run.NewResultsDir())
	return run.CheckReleases(slices.DeleteFunc(releases, func(word string) bool { return word == "" })...)
}
