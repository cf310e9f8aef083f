package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/result"
)

// Merge joins reports, with shards in their order, and notes the shards that are missing. A search keeps its
// answer. What several reports have, as an earlier merge and its sources do, counts once.
func Merge(reports []*Report) (*Report, error) {
	merged, seen := &Report{Version: Version, Results: []result.Result{}}, map[string]bool{}
	var plain []*Report
	for _, report := range reports {
		for _, part := range report.parts() {
			if !part.isSearch() {
				plain = append(plain, part)
				continue
			}
			if key := part.identity(); !seen[key] {
				search := *part
				search.MergedFrom = nil
				seen[key], merged.Searches = true, append(merged.Searches, &search)
			}
			for _, run := range part.Results {
				seen[identity(run)] = true
			}
		}
	}
	slices.SortStableFunc(plain, func(a, b *Report) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, report := range plain {
		for _, run := range report.Results {
			// Two commands may have the same to say of a run that never started.
			if !seen[identity(run)] || run.Dir == "" && report.MergedFrom == nil {
				merged.Results = append(merged.Results, run)
			}
		}
		for _, run := range report.Results {
			seen[identity(run)] = true
		}
	}
	var err error
	if merged.Missing, err = missingShards(plain); err != nil {
		return nil, err
	}
	if parts := merged.parts(); len(parts) == 1 {
		return parts[0], nil
	}
	return merged, nil
}

// rank puts shards in their order, and earlier merges last.
func (r *Report) rank() int {
	if r.MergedFrom != nil {
		return math.MaxInt
	}
	return cmp.Or(r.Shard, &Shard{}).Index
}

// identity is the same for copies of a run, wherever its folder now is. Its times tell it from a repeat.
func identity(run result.Result) string {
	run.Dir = filepath.Base(run.Dir)
	text, _ := json.Marshal(run) // plain data
	return string(text)
}

func (r *Report) identity() string {
	text, _ := json.Marshal(Report{Compare: r.Compare, Hunt: r.Hunt}) // plain data
	if r.Bisect != nil {
		text = append(text, bisectAnswer(r.Bisect)...)
	}
	for _, run := range r.Results {
		text = append(text, identity(run)...)
	}
	return string(text)
}

func missingShards(reports []*Report) (missing []string, err error) {
	seen := map[Shard]bool{}
	var plans []Shard
	var present []string
	for _, report := range reports {
		if report.Shard == nil {
			continue
		}
		shard := *report.Shard
		if seen[shard] {
			return nil, fmt.Errorf("shard %s is there twice; leave one out", shard.label())
		}
		seen[shard], present = true, append(present, shard.label())
		if shard.Index = 0; !slices.Contains(plans, shard) {
			plans = append(plans, shard)
		}
	}
	for _, shard := range plans {
		for shard.Index = 1; shard.Index <= shard.Count; shard.Index++ {
			if !seen[shard] {
				missing = append(missing, shard.label())
			}
		}
	}
	// What an earlier merge lacked may have come since.
	for _, report := range reports {
		for _, label := range report.Missing {
			if !slices.Contains(present, label) && !slices.Contains(missing, label) {
				missing = append(missing, label)
			}
		}
	}
	return missing, nil
}

func (s Shard) label() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func (r *Report) isSearch() bool { return r.Bisect != nil || r.Compare != nil || r.Hunt != nil }

// parts splits a merge into reports that each have one answer: its plain runs, if it has any, and each search.
func (r *Report) parts() []*Report {
	if len(r.Searches) == 0 {
		return []*Report{r}
	}
	if len(r.Results)+len(r.Missing) == 0 {
		return r.Searches
	}
	plain := *r
	plain.Searches = nil
	return append([]*Report{&plain}, r.Searches...)
}

func (r *Report) mergedExitCode() (code int) {
	for _, part := range r.parts() {
		if code = max(code, part.ExitCode()); part.ExitCode() == ExitContradicted {
			return ExitContradicted
		}
	}
	return code
}

func (r *Report) writeParts(out io.Writer, format string) error {
	for i, part := range r.parts() {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := part.Write(out, format); err != nil {
			return err
		}
	}
	return nil
}

// mergedAnswer counts the parts.
func (r *Report) mergedAnswer() *answer {
	code, parts := r.ExitCode(), r.parts()
	merged := &answer{Failed: code == ExitContradicted, Unknown: code == ExitUndecided}
	unwell := countFunc(parts, func(part *Report) bool { return part.ExitCode() != 0 })
	merged.Headline = fmt.Sprintf("%d reports, %d of them in need of a look", len(parts), unwell)
	return merged
}
