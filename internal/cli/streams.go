package cli

import (
	"cmp"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
)

// streams are standard output and error, on which no text acts as a command. Standard error is all prose, so secrets
// are hidden as it is written. Standard output has a format, so those of an answer are hidden before it is rendered.
type streams struct{ out, err *printable.Writer }

func newStreams(secrets *redact.Redactor) streams {
	s := streams{out: printable.NewWriter(os.Stdout, nil), err: printable.NewWriter(os.Stderr, secrets.Text)}
	// Helm, kustomize and client-go print warnings that quote their input.
	log.SetOutput(s.err)
	klog.LogToStderr(false)
	klog.SetOutputBySeverity("INFO", s.err)
	for _, severity := range []string{"WARNING", "ERROR", "FATAL"} { // each line also goes to INFO
		klog.SetOutputBySeverity(severity, io.Discard)
	}
	return s
}

// showProgress gives each run a live line on a terminal, and plain lines anywhere else.
func showProgress(cmd *cobra.Command) {
	ctx, terminal := cmd.Context(), int(os.Stderr.Fd())
	ctx = progress.WithFilter(ctx, redact.FromContext(ctx).Text)
	if !term.IsTerminal(terminal) || os.Getenv("CI") != "" || os.Getenv("TERM") == "dumb" {
		cmd.SetContext(progress.WithSink(ctx, progress.Printer(os.Stderr)))
		return
	}
	ctx, board := progress.WithBoard(ctx, os.Stderr, func() (width, height int) {
		width, height, _ = term.GetSize(terminal) // one that has no size gets the usual
		return cmp.Or(width, 80), cmp.Or(height, 24)
	})
	cmd.SetContext(ctx)
	cmd.SetOut(board.Above(cmd.OutOrStdout()))
	cmd.SetErr(board.Above(cmd.ErrOrStderr()))
}

func isQuiet(cmd *cobra.Command) bool {
	quiet, _ := cmd.Flags().GetBool("quiet") // every command has it
	return quiet
}
