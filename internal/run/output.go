package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// The files of a saved run.
const (
	TimelineFile = "timeline.jsonl"
	ResultFile   = "result.json"
	logsDir      = "logs"
)

// SavedVersion is the version of ResultFile's format.
const SavedVersion = 1

// SavedRun is the content of ResultFile.
type SavedRun struct {
	Version int `json:"version"`
	// Source is the path of the scenario file that was run.
	Source string `json:"source"`
	Result Result `json:"result"`
}

// output gathers a run's files in the private cache, and saves them with secrets taken out.
type output struct {
	scratch, dir, source string
	discard              func()
	redactor             *redact.Redactor
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func newOutput(r *Runner, result Result, s *scenario.Scenario) (*output, error) {
	out := &output{redactor: &redact.Redactor{}, source: s.Source}
	if _, err := os.Stat(s.Source); err == nil {
		out.source, _ = filepath.Abs(s.Source) // so that `relapse judge` finds it from anywhere
	}
	for _, variant := range s.Variants() {
		for _, m := range variant.Manifests() {
			if body, err := m.Body.JSON(); err == nil && m.Kind == "Secret" {
				out.redactor.Learn(body)
			}
		}
	}
	name := filepath.Join(r.Dir, unsafeInName.ReplaceAllString(result.Label(), "_"))
	err := os.MkdirAll(r.Dir, 0o755)
	for n := 1; err == nil && out.dir == ""; n++ {
		candidate := name
		if n > 1 {
			candidate = fmt.Sprint(name, "-", n)
		}
		if err = os.Mkdir(candidate, 0o755); err == nil {
			out.dir = candidate
		} else if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("making a folder for the results: %w; name another with --results", err)
	}
	out.scratch, out.discard, err = r.Engine.Cache.TempDir()
	return out, err
}

func (o *output) save(result *Result) error {
	defer o.discard()
	// A value may be in the timeline before the Secret that holds it. Rewrite reports a failure to read.
	_ = timeline.Scan(filepath.Join(o.scratch, TimelineFile), func(e *timeline.Entry) {
		if e.Object != nil && e.Object.Kind == "Secret" {
			o.redactor.Learn(e.Object.State)
		}
	})
	err := timeline.Rewrite(filepath.Join(o.scratch, TimelineFile), filepath.Join(o.dir, TimelineFile), func(e *timeline.Entry) bool {
		o.redactor.Entry(e)
		return true
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Remove(filepath.Join(o.dir, TimelineFile)) // the cluster never started
	}
	_ = fs.WalkDir(os.DirFS(o.scratch), logsDir, func(path string, entry fs.DirEntry, walkErr error) error {
		if walkErr == nil && !entry.IsDir() {
			err = errors.Join(err, o.saveLog(path))
		}
		return nil
	})
	result.Dir, result.Reason = o.dir, o.redactor.Text(result.Reason)
	o.redactor.Texts(result.Evidence)
	content, jsonErr := json.MarshalIndent(SavedRun{Version: SavedVersion, Source: o.source, Result: *result}, "", "  ")
	return errors.Join(err, jsonErr, os.WriteFile(filepath.Join(o.dir, ResultFile), append(content, '\n'), 0o644))
}

func (o *output) saveLog(path string) error {
	from, err := os.Open(filepath.Join(o.scratch, path))
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Join(o.dir, filepath.Dir(path)), 0o755); err != nil {
		return err
	}
	to, err := os.Create(filepath.Join(o.dir, path))
	if err != nil {
		return err
	}
	return errors.Join(o.redactor.Copy(to, from), to.Close())
}

// ReadSaved reads a ResultFile.
func ReadSaved(path string) (SavedRun, error) {
	var saved SavedRun
	content, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(content, &saved); err != nil || saved.Version == 0 {
		return saved, fmt.Errorf("%s is not a saved run", path)
	}
	if saved.Version > SavedVersion {
		return saved, fmt.Errorf("%s has format version %d and this relapse reads %d; upgrade relapse", path, saved.Version, SavedVersion)
	}
	return saved, nil
}

// verdictRules is part of each saved verdict's key. Raise it when a change could alter a verdict.
const verdictRules = "1"

func (r *Runner) verdictPath(p *plan) string {
	inputs := []string{verdictRules, p.Scenario.Hash, fmt.Sprint(p.Scenario.Case.Vars, p.Scenario.Case.IsControl(), p.Repeat, p.Scenario.Attempts), p.shape.Key()}
	for _, side := range p.sidecars {
		inputs = append(inputs, side.ImageID())
	}
	for _, folder := range p.workloads {
		inputs = append(inputs, filepath.Base(folder))
	}
	if p.Scenario.Case.IsControl() {
		inputs = append(inputs, p.Scenario.Case.Label())
	}
	return r.Engine.Cache.Path("verdicts", cache.Key(inputs...)+".json")
}

// saveVerdict keeps an answer, so that an interrupted bisect or sweep need not ask again.
func (r *Runner) saveVerdict(p *plan, result Result) (err error) {
	if !result.Verdict.Decided() {
		return nil
	}
	if result.Dir, err = filepath.Abs(result.Dir); err != nil {
		return err
	}
	result.Kept = nil
	content, err := json.Marshal(SavedRun{Version: SavedVersion, Result: result})
	if err != nil {
		return err
	}
	return cache.WriteFile(r.verdictPath(p), content)
}

func (r *Runner) savedVerdict(p *plan) (Result, bool) {
	if !r.Saved {
		return Result{}, false
	}
	saved, err := ReadSaved(r.verdictPath(p))
	saved.Result.Saved, saved.Result.Expected, saved.Result.Case = true, p.Expected, p.Scenario.Case.Name
	return saved.Result, err == nil
}
