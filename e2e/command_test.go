//go:build e2e

package e2e_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/cli"
)

// asCommand makes the test binary the relapse command, so that its real streams can be read.
const asCommand = "RELAPSE_TEST_AS_COMMAND"

func init() {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main(os.Args[1:]))
	}
}

var (
	// leak matches the scenarios' secrets: whole, wrapped, in base64 at each alignment, and in hex.
	leak = regexp.MustCompile(`MARKER|PLAIN-9c1d|TUFSS0VSLTdm|1BUktFUi03Zj|NQVJLRVItN2Yz|4d ?41 ?52 ?4b ?45 ?52`)
	// ciCommand matches what a CI system or a terminal would obey.
	ciCommand = regexp.MustCompile(`(?m)^\s*::\w+.*::|##\w*\[|\x1b`)
)

// relapseSays runs a command that must exit with code, checks both of its streams, and returns its standard output.
func relapseSays(t *testing.T, code int, args ...string) string {
	t.Helper()
	self, err := os.Executable()
	assert.NilError(t, err)
	var stdout, stderr strings.Builder
	child := exec.CommandContext(t.Context(), self, args...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), asCommand+"=1"), &stdout, &stderr
	child.Cancel = func() error { return child.Process.Signal(os.Interrupt) }
	err = child.Run()
	both := stderr.String() + stdout.String()
	assert.Equal(t, child.ProcessState.ExitCode(), code, "%v: %s", err, both)
	assert.Check(t, !leak.MatchString(both), "%s in what %s printed", leak.FindString(both), args)
	assert.Check(t, !ciCommand.MatchString(both), "%q in what %s printed", ciCommand.FindString(both), args)
	return stdout.String()
}
