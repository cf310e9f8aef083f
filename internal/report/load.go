package report

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/result"
)

// Load reads JSON reports, and those anywhere under folders, and merges them.
// It leaves out an earlier merge of the same folders, whose runs may since have been replaced.
func Load(paths ...string) (*Report, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	var reports []*Report
	for _, path := range files {
		report, err := read(path)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	anyOriginal := slices.ContainsFunc(reports, func(r *Report) bool { return r.MergedFrom == nil })
	var kept []*Report
	var sources []string
	for i, report := range reports {
		own := resolved(files[i])
		elsewhere := func(source string) bool { return source == own || !under(paths, source) }
		if !anyOriginal || report.MergedFrom == nil || slices.ContainsFunc(report.MergedFrom, elsewhere) {
			kept, sources = append(kept, report), append(sources, own)
		}
	}
	merged, err := Merge(kept)
	if err == nil {
		merged.MergedFrom = sources
	}
	return merged, err
}

// resolved is the one name of a file that has been found.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// under says whether a search of the paths would find a file.
func under(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(root string) bool {
		root = resolved(root)
		return file == root || filepath.Base(file) == File && strings.HasPrefix(file, root+string(filepath.Separator))
	})
}

// find lists each file once, in order.
func find(paths []string) (files []string, err error) {
	var seen []fs.FileInfo
	for _, root := range paths {
		found, start := false, root
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			start += string(filepath.Separator) // so that a link to a folder is followed
		}
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || path != root && entry.Name() != File {
				return err
			}
			info, err := os.Stat(path)
			found = true
			if err == nil &&
				!slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				files, seen = append(files, filepath.Clean(path)), append(seen, info)
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if !found {
			return nil, fmt.Errorf("%s holds no %s; name a folder that `relapse run` wrote", root, File)
		}
	}
	slices.Sort(files)
	return files, nil
}

func read(path string) (*Report, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// What a search prints has its answer at the top, and one of these fields.
	var file struct {
		Report
		Runs        json.RawMessage     `json:"runs"`
		Differences []result.Difference `json:"differences"`
		Findings    []result.Finding    `json:"findings"`
	}
	err = json.Unmarshal(content, &file)
	if err == nil && file.Version > Version {
		return nil, fmt.Errorf("%s has format version %d and this relapse reads %d; upgrade relapse",
			path, file.Version, Version)
	}
	switch {
	case err != nil:
	case file.Differences != nil:
		err = json.Unmarshal(content, &file.Compare)
	case file.Findings != nil && file.Runs != nil:
		file.Results, err = []result.Result{}, json.Unmarshal(content, &file.Hunt)
	case file.Runs != nil:
		if err = json.Unmarshal(file.Runs, &file.Results); err == nil {
			err = json.Unmarshal(content, &file.Bisect)
		}
	}
	if err != nil || file.Results == nil {
		return nil, fmt.Errorf("%s is not a relapse report; name the %s of a run, or its `-o json` output", path, File)
	}
	for _, part := range append([]*Report{&file.Report}, file.Searches...) {
		if part == nil || part.damaged() {
			return nil, fmt.Errorf("%s is damaged: a result has no verdict; run it again", path)
		}
		part.relocate(filepath.Dir(path))
	}
	return &file.Report, nil
}

func (r *Report) damaged() bool {
	b := r.Bisect
	return slices.ContainsFunc(r.Results, func(run result.Result) bool { return !run.Verdict.Known() }) ||
		b != nil && b.Problem == "" && (b.Before == nil || b.After == nil)
}

// relocate finds the runs' folders in dir, which may have come from another machine as an artifact.
func (r *Report) relocate(dir string) {
	var runs []*result.Result
	for i := range r.Results {
		runs = append(runs, &r.Results[i])
	}
	if r.Bisect != nil {
		runs = append(runs, r.Bisect.Before, r.Bisect.After)
	}
	for _, run := range runs {
		if run == nil || run.Dir == "" || run.Saved {
			continue
		}
		beside := filepath.Join(dir, filepath.Base(run.Dir))
		if _, err := os.Stat(beside); err == nil {
			run.Dir = beside
		}
	}
}
