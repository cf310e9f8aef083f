//go:build e2e

package e2e_test

import (
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"mvdan.cc/sh/v3/shell"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
)

// suggested returns the arguments of the command that a results folder's page tells its reader to run.
// Wherever the page does that, it must be the same command.
func suggested(t *testing.T, results string) []string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(results, "report.html"))
	assert.NilError(t, err)
	commands := regexp.MustCompile(`run: relapse [^<]*`).FindAllString(string(page), -1)
	assert.Assert(t, cmp.Len(slices.Compact(commands), 1))
	command := strings.NewReplacer("=VALUE", "=MARKER-7f3a", "[redacted]", "MARKER-7f3a").
		Replace(html.UnescapeString(commands[0]))
	words, err := shell.Fields(command, nil)
	assert.NilError(t, err)
	return append(words[2:], "--results", t.TempDir())
}

func TestSearchSuggestsARunThatTimesOutAgain(t *testing.T) {
	dir := t.TempDir()
	first := answerOf[report.Report](t, 1, "run", searches+"never-ready", "-k", release, "--var", "password=MARKER-7f3a",
		"--results", dir).Results[0]
	assert.Assert(t, cmp.Len(first.Problems, 1))
	assert.Check(t, cmp.Equal(first.Problems[0].Line, 10))
	assert.Check(t, cmp.Contains(first.Problems[0].Nearest, "pod/web is Failed"))
	again := answerOf[report.Report](t, 1, suggested(t, dir)...).Results[0]
	assert.Assert(t, again.Kept != nil)
	relapseSays(t, 0, "clean", again.Kept.Name)
	assert.Check(t, cmp.Equal(again.Symptom(), first.Symptom()))
}

func TestSearchSuggestsABisectThatFindsTheDifference(t *testing.T) {
	dir := t.TempDir()
	answerOf[result.Comparison](t, 1, "compare", "scenarios/env-multibyte/pod.yaml", "--from", "1.33.4", "--to", "1.34.0",
		"--watch", "2s", "--timeout", "10s", "--out", filepath.Join(t.TempDir(), "differs"), "--results", dir)
	found := answerOf[result.Bisect](t, 0, suggested(t, dir)...)
	assert.Check(t, found.Before.Verdict == judge.Fixed && found.After.Verdict == judge.Bug)
	assert.Check(t, cmp.Equal(found.After.Kubernetes, "1.34.0"))
}

func TestRehearsalSuggestsARunThatShowsItAgain(t *testing.T) {
	dir := t.TempDir()
	rehearse(t, 1, "cannot-restart",
		slices.Concat(oneMinor, []string{"--out", filepath.Join(t.TempDir(), "saved"), "--results", dir})...)
	again := answerOf[report.Report](t, 0, suggested(t, dir)...).Results[0]
	assert.Check(t, cmp.Equal(again.Verdict, judge.Bug))
}
