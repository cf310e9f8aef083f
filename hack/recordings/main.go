// Command recordings keeps a small copy of one saved run for each scenario and verdict, or for each
// named case, for the replay tests. It takes results folders, and leaves other recordings be.
package main

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

const folder = "internal/catalogue/testdata/recordings"

func main() {
	results, err := report.Load(os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range results.Results {
		found, err := catalogue.Find(run.Scenario, load.Options{})
		if err == nil && run.Verdict.Decided() && !run.Contradicts() {
			err = keep(found[0], run)
		}
		if err != nil {
			log.Printf("%s: %v", run.Label(), err)
		}
	}
}

func keep(s *scenario.Scenario, run result.Result) error {
	plain := filepath.Join(folder, fmt.Sprintf("%s.%s.%s.jsonl", s.Name, cmp.Or(run.Case, "default"), run.Verdict))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	defer os.Remove(plain)
	kept := relevant(s)
	if run.Verdict == judge.Healthy { // it tests that ordinary output looks like no bug, so it is kept whole
		kept = func(*timeline.Entry) bool { return true }
	}
	if err := timeline.Rewrite(filepath.Join(run.Dir, result.TimelineFile), plain, kept); err != nil {
		return err
	}
	content, err := os.ReadFile(plain)
	if err != nil {
		return err
	}
	file, err := os.Create(plain + ".gz")
	if err != nil {
		return err
	}
	packer, _ := gzip.NewWriterLevel(file, gzip.BestCompression) // the level is valid
	_, err = packer.Write(content)
	return errors.Join(err, packer.Close(), file.Close())
}

// relevant drops the journal and log lines that no line of any case matches, and the Node's states if none reads them.
func relevant(s *scenario.Scenario) func(*timeline.Entry) bool {
	var observations []scenario.Observation
	for _, variant := range s.Variants() {
		observations = append(observations, variant.Observations()...)
	}
	matched := func(message string) bool {
		return slices.ContainsFunc(observations, func(o scenario.Observation) bool {
			pattern, err := scenario.CompilePattern(scenario.WithWildcards(o.Need().Pattern))
			return o.Need().Pattern != "" && err == nil && pattern.MatchString(message)
		})
	}
	return func(e *timeline.Entry) bool {
		switch line := cmp.Or(e.Journal, e.Log); {
		case line != nil:
			return matched(line.Message)
		case e.Object != nil && e.Object.Kind == "Node":
			return slices.ContainsFunc(observations, func(o scenario.Observation) bool {
				return o.Object != nil && scenario.ParseRef(o.Object.Ref).IsKind("Node")
			})
		}
		return true
	}
}
