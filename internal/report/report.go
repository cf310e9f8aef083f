// Package report renders results: for a terminal, a script, a CI system, a bug tracker and a browser.
package report

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
)

// Version is the version of the JSON format.
const Version = 1

// File is the name of the JSON report in a results folder.
const File = "results.json"

// Report is what one command found, or several shards together.
type Report struct {
	Version int             `json:"version"`
	Results []result.Result `json:"results"`
	// Problems has the mistakes for which the scenarios were not run.
	Problems []result.Problem `json:"problems,omitempty"`
	Shard    *Shard           `json:"shard,omitempty"`
	// Missing lists the shards that a merge did not find, such as 2/3.
	Missing []string           `json:"missingShards,omitempty"`
	Bisect  *result.Bisect     `json:"bisect,omitempty"`
	Compare *result.Comparison `json:"comparison,omitempty"`
	Hunt    *result.Hunt       `json:"hunt,omitempty"`
	// Searches is set for a merge of a bisect, a comparison or a hunt with anything else. Each keeps its own runs,
	// whose verdicts are not answers by themselves.
	Searches []*Report `json:"searches,omitempty"`
	// MergedFrom lists the files that a merge has read.
	MergedFrom []string `json:"mergedFrom,omitempty"`
}

// Shard says which part of a larger run a report is.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Plan is the same for all shards of one run.
	Plan string `json:"plan"`
}

// The exit codes.
const (
	ExitContradicted = 1
	ExitBadInput     = 2
	ExitUndecided    = 3
	ExitInterrupted  = 130
)

// ExitCode is the design's exit code for these results.
func (r *Report) ExitCode() int {
	if len(r.Searches) > 0 {
		return r.mergedExitCode()
	}
	if a := r.answer(); a != nil {
		return a.exitCode()
	}
	if r.Bisect != nil && r.Bisect.Problem == "" {
		if slices.ContainsFunc(r.Bisect.Untried, result.Result.Undecided) {
			return ExitUndecided // the range is wider than it need be
		}
		return 0
	}
	count := r.tally()
	// One shard may have nothing to run; the merged report has the last word.
	nothingRan := count.verdicts[judge.Skipped] == len(r.Results) && r.Shard == nil
	switch {
	case count.contradicted > 0:
		return ExitContradicted
	case count.undecided > 0 || nothingRan || len(r.Missing) > 0 || r.Bisect != nil:
		return ExitUndecided
	}
	return 0
}

// CommandExitCode is the exit code of `relapse exec`: that of its one command or, of several, 1 if any failed.
func (r *Report) CommandExitCode() int {
	if len(r.Results) == 1 && r.Results[0].ExitCode != nil {
		return *r.Results[0].ExitCode
	}
	var passed, unknown bool
	for _, run := range r.Results {
		switch {
		case run.Verdict == judge.Skipped:
		case run.ExitCode == nil:
			unknown = true
		case *run.ExitCode != 0:
			return ExitContradicted
		default:
			passed = true
		}
	}
	if unknown || !passed {
		return ExitUndecided
	}
	return 0
}

// What `git bisect run` takes an exit code for.
const (
	gitGood = 0
	gitBad  = 1
	// ExitGitSkip is for anything but an answer. git would take most other codes for a bad commit.
	ExitGitSkip = 125
)

// GitBisectCode is the exit code that tells `git bisect run` these results.
func (r *Report) GitBisectCode() int {
	switch count := r.tally().verdicts; {
	case count[judge.Bug] > 0:
		return gitBad
	case count[judge.Fixed] > 0 && count[judge.Fixed] == len(r.Results):
		return gitGood
	}
	return ExitGitSkip
}

// Formats are the names that Write takes.
var Formats = []string{"text", "json", "junit", "markdown", "html"}

// Write renders the report.
func (r *Report) Write(out io.Writer, format string) error {
	switch format {
	case "json":
		return r.writeJSON(out)
	case "junit":
		return r.writeJUnit(out)
	case "markdown":
		return r.writeMarkdown(out)
	case "html":
		return r.writeHTML(out)
	}
	if len(r.Searches) > 0 {
		return r.writeParts(out, "text")
	}
	for _, run := range r.Results {
		// A search's runs are shown only if they kept it from an answer.
		if a := r.answer(); r.Bisect == nil && (a == nil || a.Unknown && run.Verdict != judge.Fixed) {
			WriteResult(out, run)
		}
	}
	r.WriteSummary(out)
	return nil
}

// WriteJSON writes any of the commands' answers.
func WriteJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.Write(printable.JSON(encoded.Bytes()))
	return err
}

func (r *Report) writeJSON(out io.Writer) error {
	switch {
	case r.Compare != nil:
		return WriteJSON(out, struct {
			Version int `json:"version"`
			*result.Comparison
			Results []result.Result `json:"results"`
		}{r.Version, r.Compare, r.Results})
	case r.Hunt != nil:
		return WriteJSON(out, struct {
			Version int `json:"version"`
			*result.Hunt
		}{r.Version, r.Hunt})
	case r.Bisect == nil:
		return WriteJSON(out, r)
	}
	return WriteJSON(out, struct {
		Version int `json:"version"`
		*result.Bisect
		Runs []result.Result `json:"runs"`
	}{r.Version, r.Bisect, r.Results})
}
