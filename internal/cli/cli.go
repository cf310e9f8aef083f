// Package cli is the command line. Progress goes to standard error and results to standard output.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
)

// exit ends a command with a code, and with a message if err is set.
type exit struct {
	code int
	err  error
}

func (e *exit) Error() string { return fmt.Sprint("exit status ", e.code) }

// finish ends a command with its results' exit code, unless they could not be written.
func finish(results *report.Report, writeErr error) error {
	return cmp.Or[error](failure.AsInfrastructure(writeErr), &exit{code: results.ExitCode()})
}

// exitOf gives an error its code. One that is not marked as the host's or the engine's is bad input.
func exitOf(err error) exit {
	if status, ok := errors.AsType[*exit](err); ok {
		return *status
	}
	switch {
	case err == nil:
		return exit{}
	case failure.Is[*failure.Infrastructure](err):
		return exit{report.ExitUndecided, err}
	}
	return exit{report.ExitBadInput, err}
}

// forGitBisect reads the flag by hand, since a mistake may have stopped the parsing before it.
func forGitBisect(args []string) (set bool) {
	for _, arg := range args {
		if arg == "--" {
			break // the rest is the user's own command
		}
		if name, value, hasValue := strings.Cut(arg, "="); name == "--git-bisect" {
			parsed, err := strconv.ParseBool(value)
			set = !hasValue || err != nil || parsed
		}
	}
	return set
}

// learnVars reads --var by hand too, so that not even a message about a mistake can quote a secret.
func learnVars(secrets *redact.Redactor, args []string) {
	for i, arg := range args {
		setting, joined := strings.CutPrefix(arg, "--var=")
		if name, value, _ := strings.Cut(setting, "="); value != "" && (joined || i > 0 && args[i-1] == "--var") {
			secrets.LearnSetting(name, value)
		}
	}
}

// Main runs a command and returns its exit code.
func Main(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := interrupt.Notify(context.Background(), signals...)
	defer stop()
	// A reader that has gone, such as head, must not end the process before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	secrets := redact.New()
	streams := newStreams(secrets)
	interrupted := context.AfterFunc(ctx, func() { fmt.Fprintln(streams.err, "interrupted; cleaning up") })
	defer interrupted()
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(streams.out)
	root.SetErr(streams.err)
	learnVars(secrets, args)
	if local.StartsASpare() {
		return exitOf(local.TendSpares(ctx, func() { _ = root.ExecuteContext(redact.NewContext(ctx, secrets)) })).code
	}
	status := exitOf(interrupt.Run(redact.NewContext(ctx, secrets), root.ExecuteContext))
	_, _ = streams.out.Flush(), streams.err.Flush() // each answer ends its last line, and reports its own failure
	if ctx.Err() != nil {
		return report.ExitInterrupted
	}
	if status.err == nil {
		return status.code
	}
	if forGitBisect(args) {
		status = exit{report.ExitGitSkip, fmt.Errorf("skipping this commit: %w", status.err)}
	}
	fmt.Fprintln(streams.err, status.err)
	return status.code
}

func newRoot() *cobra.Command {
	var quiet bool
	root := &cobra.Command{
		Use: "relapse", Short: "Reproduce Kubernetes bugs on real kind clusters, and bisect releases",
		SilenceUsage: true, SilenceErrors: true, Version: version(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if !quiet {
				showProgress(cmd)
			}
			_, err := cache.Limit()
			return err
		},
	}
	if filepath.Base(os.Args[0]) == "kubectl-relapse" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl relapse"}
	}
	root.PersistentFlags().BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(execCommand(), exportCommand())
	root.AddCommand(runCommand(), bisectCommand(), compareCommand(), huntCommand(), shrinkCommand(), loadCommand(),
		listCommand(), validateCommand(), identifyCommand(), newCommand(), judgeCommand(),
		reportCommand(), matrixCommand(), imageCommand(), doctorCommand(), cleanCommand(), schemaCommand(),
		versionCommand())
	// Without a run of its own, it would answer an unknown shell with help, and exit 0.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args, completion.RunE = nil, func(*cobra.Command, []string) error {
			return errors.New("completion takes one of bash, zsh, fish and powershell")
		}
	}
	return root
}
