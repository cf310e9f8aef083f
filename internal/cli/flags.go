package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/scenario"
)

// addApplicationFlags adds what means the same in each command that takes an application. watch has its default.
func addApplicationFlags(cmd *cobra.Command, source *app.Source, watch *time.Duration) {
	addSourceFlags(cmd, source)
	cmd.Flags().DurationVar(watch, "watch", *watch, "how long to watch the application on each release")
}

func addSourceFlags(cmd *cobra.Command, source *app.Source) {
	f := cmd.Flags()
	f.StringToStringVar(&source.Images, "image", nil,
		"replace an image: FROM=TO, where FROM may lack its tag, or be * for all")
	f.StringArrayVar(&source.ValuesFiles, "values", nil, "a `file` of values for a chart")
	f.StringVarP(&source.Namespace, "namespace", "n", "",
		"the `namespace` to install a chart in (default: the run's own)")
}

// choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("it is not one of the choices" + scenario.Suggest(word, c.words))
	}
	*c.value = word
	return nil
}

func choiceFlag(cmd *cobra.Command, value *string, name, short, usage string, words ...string) {
	cmd.Flags().VarP(choice{value, words}, name, short, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// runtimeName is a choice that also takes an exact version.
type runtimeName struct{ choice }

func (r runtimeName) Set(name string) error {
	*r.value = name
	return scenario.CheckRuntime(name)
}

func runtimeFlag(cmd *cobra.Command, value *string, usage string) {
	cmd.Flags().Var(runtimeName{choice{value, scenario.Runtimes}}, "runtime", usage)
	completeFlag(cmd, "runtime", cobra.FixedCompletions(scenario.Runtimes, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // the flag is there
}

// formatFlag adds -o, whose default is the first format.
func formatFlag(cmd *cobra.Command, formats ...string) *string {
	format := formats[0]
	choiceFlag(cmd, &format, "output", "o", "the format of the answer", formats...)
	return &format
}
