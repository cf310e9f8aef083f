package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/export"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
)

func exportCommand() *cobra.Command {
	var f searchFlags
	var options export.Options
	cmd := &cobra.Command{
		Use:   "export NAME-or-DIR -k VERSION --out DIR",
		Short: "Write a reproduction for plain kind, and the text of an issue",
		Long: "Run a scenario once, and write kind.yaml, the manifests, reproduce.sh and issue.md.\n" +
			"Each part of the scenario that the script cannot do is listed.",
		Example: "  relapse export ./my-bug -k 1.34.3 --bisect bisect-results --out report",
	}
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Load, err = f.loadOptions(); err != nil {
			return err
		}
		options.Case, f.options.Dir = f.caseName, cmp.Or(f.options.Dir, run.NewResultsDir())
		prepared, err := export.Prepare(cmd.Context(), args[0], options)
		if err != nil {
			return err
		}
		runner, err := local.Open(cmd.Context(), f.options)
		if err != nil {
			return err
		}
		defer runner.Close()
		answer, err := prepared.Run(cmd.Context(), runner.Runner, runner.PlainCluster)
		if err != nil {
			return failure.AsInfrastructure(err)
		}
		if answer.Run != nil {
			results := &report.Report{Version: report.Version, Results: []result.Result{*answer.Run}}
			err = saveReports(cmd.Context(), results, f.options.Dir)
		}
		if *format == "json" {
			err = errors.Join(err, report.WriteJSON(cmd.OutOrStdout(), answer))
		} else {
			writeExport(cmd.OutOrStdout(), answer)
		}
		return cmp.Or[error](failure.AsInfrastructure(err), &exit{code: answer.ExitCode()})
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&options.Release, "kubernetes", "k", "",
		"the `release` that has the bug (default: the bisect's bad end, or one on which a case expects it)")
	flags.StringVar(&options.Out, "out", "", "the new `folder` for the reproduction (default: NAME-export)")
	flags.StringVar(&options.Bisect, "bisect", "", "the `results` of a bisect, whose boundary goes into the issue")
	flags.BoolVar(&options.NoRun, "no-run", false, "start no cluster, and so leave the evidence out of the issue")
	return cmd
}

func writeExport(out io.Writer, a *export.Answer) {
	if a.Run != nil {
		report.WriteResult(out, *a.Run)
	}
	say := func(text string) { fmt.Fprintln(out, printable.Text(text)) }
	say(fmt.Sprintf("wrote %d files to %s; the text of the issue is in %s", len(a.Files), a.Out, export.IssueFile))
	for _, gap := range a.NotCarriedOver {
		say("  not carried over: " + gap.String())
	}
	for _, note := range a.Notes {
		say("  note: " + note)
	}
	if len(a.MadeUp) > 0 {
		say("  note: these secret variables have made-up values: " + strings.Join(a.MadeUp, ", "))
	}
	if len(a.WithSecrets) > 0 {
		say("  warning: these have secrets, so read them before you publish: " + strings.Join(a.WithSecrets, ", "))
	}
	if a.ExitCode() != 0 {
		say("  warning: the run did not show the bug, and the issue says so")
	}
	script := "sh " + shellescape.Quote(filepath.Join(a.Out, export.ScriptFile))
	say("run it with: DOCKER_HOST=" + shellescape.Quote(a.DockerHost) + " " + script)
}
