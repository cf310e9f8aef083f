package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/run"
)

type newFlags struct {
	draft.Options
	overlays []string
	runner   run.Options
}

func newCommand() *cobra.Command {
	f := &newFlags{Options: draft.Options{Watch: 20 * time.Second}}
	cmd := &cobra.Command{
		Use:   "new NAME [-f PATH]... [--good VERSION --bad VERSION]",
		Short: "Draft a scenario in the new folder NAME",
		Long: "Write a first scenario for manifests, a kustomize folder, a Helm chart or a bug report.\n" +
			"With --good and --bad, run it on both releases, and write what differs as its signatures.",
		Example: `  relapse new my-bug -f pod.yaml --good 1.33.4 --bad 1.34.3 --image nginx=busybox
  relapse new shop -k overlays/prod
  relapse new my-bug --report issue.md`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	addRunnerFlags(cmd, &f.runner)
	addApplicationFlags(cmd, &f.Source, &f.Watch)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.Source.Paths, "filename", "f", nil,
		"a `file` or folder of manifests, a Helm chart, or - for standard input")
	flags.StringArrayVarP(&f.overlays, "kustomize", "k", nil, "a kustomize `folder`")
	flags.StringVar(&f.Good, "good", "", "a `release` without the bug")
	flags.StringVar(&f.Bad, "bad", "", "a `release` with the bug")
	flags.StringVar(&f.Report, "report", "",
		"draft from this Markdown `file` of a bug report, and run it on the reported release")
	flags.BoolVar(&f.NoRun, "no-run", false, "with --report: only write the draft")
	return cmd
}

func (f *newFlags) run(cmd *cobra.Command, args []string) error {
	f.Dir, f.Out = args[0], cmd.OutOrStdout()
	f.Source.Paths, f.Source.Stdin = append(f.Source.Paths, f.overlays...), cmd.InOrStdin()
	drafter, runs, err := draft.Start(f.Options)
	if err != nil || !runs {
		return err
	}
	runner, err := local.Open(cmd.Context(), f.runner)
	if err != nil {
		return err
	}
	defer runner.Close()
	results, err := drafter.Run(cmd.Context(), runner.Runner)
	if err != nil {
		return err
	}
	return finish(results, results.Save(runner.Dir))
}
