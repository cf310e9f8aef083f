package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/result"
)

// Load reads JSON reports, and those anywhere under folders, and merges them.
func Load(paths ...string) (*Report, error) {
	var files []string
	for _, root := range paths {
		before, start := len(files), root
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			start += string(filepath.Separator) // so that a link to a folder is followed
		}
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == root || entry.Name() == File) {
				files = append(files, filepath.Clean(path))
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if len(files) == before {
			return nil, fmt.Errorf("%s holds no %s; name a folder that `relapse run` wrote", root, File)
		}
	}
	slices.Sort(files)
	var reports []*Report
	var seen []fs.FileInfo
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		report, err := read(path)
		if err != nil {
			return nil, err
		}
		reports, seen = append(reports, report), append(seen, info)
	}
	return Merge(reports)
}

func read(path string) (*Report, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Report
		// A bisect's standard output has these instead.
		Runs []result.Result `json:"runs"`
		// A comparison's has these, and its runs must not pass for verdicts.
		Differences []result.Difference `json:"differences"`
	}
	if err := json.Unmarshal(content, &file); err != nil || (file.Results == nil && file.Runs == nil) {
		return nil, fmt.Errorf("%s is not a relapse report; name the %s of a run, or its `-o json` output", path, File)
	}
	if file.Version > Version {
		return nil, fmt.Errorf("%s has format version %d and this relapse reads %d; upgrade relapse", path, file.Version, Version)
	}
	if file.Differences != nil {
		if err := json.Unmarshal(content, &file.Compare); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if file.Runs != nil {
		file.Results, file.Bisect = file.Runs, &result.Bisect{}
		if err := json.Unmarshal(content, file.Bisect); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	unknown := slices.ContainsFunc(file.Results, func(r result.Result) bool { return !r.Verdict.Known() })
	if unknown || file.Bisect != nil && file.Bisect.Problem == "" && (file.Bisect.Before == nil || file.Bisect.After == nil) {
		return nil, fmt.Errorf("%s is damaged: a result has no verdict; run it again", path)
	}
	relocate := func(run *result.Result) {
		// The folder may have come from another machine, as an artifact.
		if run != nil && run.Dir != "" {
			beside := filepath.Join(filepath.Dir(path), filepath.Base(run.Dir))
			if _, err := os.Stat(beside); err == nil && !run.Saved {
				run.Dir = beside
			}
		}
	}
	for i := range file.Results {
		relocate(&file.Results[i])
	}
	if file.Bisect != nil {
		relocate(file.Bisect.Before)
		relocate(file.Bisect.After)
	}
	return &file.Report, nil
}

// Merge joins reports, with shards in their order, and notes the shards that are missing.
func Merge(reports []*Report) (*Report, error) {
	merged := &Report{Version: Version, Results: []result.Result{}}
	if len(reports) == 1 {
		merged.Bisect, merged.Compare, merged.Hunt = reports[0].Bisect, reports[0].Compare, reports[0].Hunt
	}
	shardOf := func(r *Report) Shard { return *cmp.Or(r.Shard, &Shard{}) }
	slices.SortStableFunc(reports, func(a, b *Report) int { return shardOf(a).Index - shardOf(b).Index })
	seen := map[Shard]bool{}
	var plans []Shard
	for _, report := range reports {
		merged.Results, merged.Missing = append(merged.Results, report.Results...), append(merged.Missing, report.Missing...)
		if report.Shard == nil {
			continue
		}
		shard := *report.Shard
		if seen[shard] {
			return nil, fmt.Errorf("shard %d/%d is there twice; leave one out", shard.Index, shard.Count)
		}
		if seen[shard], shard.Index = true, 0; !slices.Contains(plans, shard) {
			plans = append(plans, shard)
		}
	}
	for _, shard := range plans {
		for shard.Index = 1; shard.Index <= shard.Count; shard.Index++ {
			if !seen[shard] {
				merged.Missing = append(merged.Missing, fmt.Sprintf("%d/%d", shard.Index, shard.Count))
			}
		}
	}
	return merged, nil
}
