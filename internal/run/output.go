package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// makeRunDir makes a new folder for one run, and leaves those of earlier runs, and of others with the same label,
// as they are.
func makeRunDir(parent, label string) (string, error) {
	const longest = 200 // a variable can be longer than a name may be
	name := filepath.Join(parent, fmt.Sprintf("%.*s", longest, unsafeInName.ReplaceAllString(label, "_")))
	dir, err := name, os.MkdirAll(parent, 0o755)
	if err == nil {
		err = os.Mkdir(dir, 0o755)
	}
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		dir = fmt.Sprint(name, "-", n)
		err = os.Mkdir(dir, 0o755)
	}
	if err != nil {
		return "", fmt.Errorf("making a folder for the results: %w; name another with --results", err)
	}
	return dir, nil
}

// saveRun copies a trial's files from the private cache into dir, with secrets taken out of them and of the result.
func saveRun(scratch, dir string, s *scenario.Scenario, r *result.Result, secrets *redact.Redactor) error {
	recording := filepath.Join(scratch, result.TimelineFile)
	problems := secrets.LearnTimeline(recording)
	if errors.Is(problems, fs.ErrNotExist) {
		problems = nil // the cluster never started
	} else if problems == nil {
		problems = secrets.Timeline(recording, filepath.Join(dir, result.TimelineFile), s)
	}
	problems = errors.Join(problems,
		secrets.Widest().CopyLogs(filepath.Join(scratch, result.LogsDir), filepath.Join(dir, result.LogsDir)))
	r.Dir = dir
	secrets.Hide(r)
	secrets.Widest().Hide(r)
	saved := result.Saved{Version: result.SavedVersion, Source: s.Source, Result: *r}
	if _, err := os.Stat(s.Source); err == nil {
		saved.Source, _ = filepath.Abs(s.Source) // so that `relapse judge` finds it from anywhere
	}
	if s.Root() != "" {
		saved.Root, _ = filepath.Abs(s.Root())
	}
	content, err := json.MarshalIndent(saved, "", "  ")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, result.File), append(content, '\n'), 0o644)
	}
	return errors.Join(problems, err)
}
