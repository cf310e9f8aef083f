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

// makeRunDir makes a new folder for one run, and leaves those of earlier runs as they are.
func makeRunDir(parent, label string) (string, error) {
	name := filepath.Join(parent, unsafeInName.ReplaceAllString(label, "_"))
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
func saveRun(scratch, dir string, s *scenario.Scenario, r *result.Result) error {
	redactor := redact.ForScenario(s)
	problems := redactor.Timeline(filepath.Join(scratch, result.TimelineFile), filepath.Join(dir, result.TimelineFile), s)
	if errors.Is(problems, fs.ErrNotExist) {
		problems = nil // the cluster never started
	}
	_ = fs.WalkDir(os.DirFS(scratch), result.LogsDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			problems = errors.Join(problems, saveLog(filepath.Join(scratch, path), filepath.Join(dir, path), redactor))
		}
		return nil
	})
	r.Dir, r.Reason = dir, redactor.Text(r.Reason)
	redactor.Texts(r.Evidence)
	for i, workload := range r.Workloads {
		r.Workloads[i].State = redactor.Text(workload.State)
		redactor.Texts(workload.Events)
		redactor.Texts(workload.Log)
	}
	source := s.Source
	if _, err := os.Stat(source); err == nil {
		source, _ = filepath.Abs(source) // so that `relapse judge` finds it from anywhere
	}
	content, err := json.MarshalIndent(result.Saved{Version: result.SavedVersion, Source: source, Result: *r}, "", "  ")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, result.File), append(content, '\n'), 0o644)
	}
	return errors.Join(problems, err)
}

func saveLog(fromPath, toPath string, redactor *redact.Redactor) error {
	from, err := os.Open(fromPath)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(toPath), 0o755); err != nil {
		return err
	}
	to, err := os.Create(toPath)
	if err != nil {
		return err
	}
	err = redactor.Copy(to, from)
	return errors.Join(err, to.Close())
}
