package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

func judgeCommand() *cobra.Command {
	var word string
	cmd := &cobra.Command{
		Use: "judge SAVED-RUN [NAME or DIR]", Short: "Judge a saved run again, with no cluster", Args: cobra.RangeArgs(1, 2),
		Long: "Judge a run's folder, or each run in a results folder, against its scenario as it is now, or against the one named.",
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.Flags().StringVar(&word, "scenario", "", "the scenario, as the second argument names it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 && word != "" {
			return errors.New("name the scenario once: as the second argument, or with --scenario")
		}
		dirs, err := savedRuns(args[0])
		if err != nil {
			return err
		}
		results := &report.Report{Version: report.Version}
		for _, dir := range dirs {
			result, err := rejudge(dir, append(args, word)[1])
			if err != nil {
				return err
			}
			results.Results = append(results.Results, result)
		}
		return finish(results, results.Write(cmd.OutOrStdout(), *format))
	}
	return cmd
}

func savedRuns(path string) (dirs []string, err error) {
	if slices.Contains([]string{run.TimelineFile, run.ResultFile, report.File}, filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	candidates := []string{path}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		candidates = append(candidates, filepath.Join(path, entry.Name()))
	}
	dirs = slices.DeleteFunc(candidates, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, run.TimelineFile))
		return err != nil
	})
	if len(dirs) == 0 && !errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%s holds no %s; name the folder that `relapse run` printed", path, run.TimelineFile)
	}
	return dirs, err
}

func rejudge(dir, word string) (run.Result, error) {
	saved, err := run.ReadSaved(filepath.Join(dir, run.ResultFile))
	if err != nil {
		return run.Result{}, err
	}
	result := saved.Result
	if _, err := os.Stat(saved.Source); err != nil && slices.Contains(catalogue.Names(), result.Scenario) {
		saved.Source = result.Scenario
	}
	s, err := findOne(cmp.Or(word, saved.Source), result.Case)
	if err != nil {
		return result, err
	}
	if result.Case == "" {
		// Cases without a name differ only in their release, and in whether they are controls.
		at := slices.IndexFunc(s.Variants(), func(v *scenario.Scenario) bool {
			return v.Case.Name == "" && v.Case.IsControl() == (result.Expected == judge.Healthy)
		})
		s = s.Variants()[max(0, at)]
	}
	outcome, err := replay(s, filepath.Join(dir, run.TimelineFile), &result)
	if version, err := release.ParseVersion(result.Kubernetes); err == nil && result.ControlPlane == "" {
		result.Expected = run.Expectation(s, release.Release{Version: version, Origin: result.Origin}, func(string) bool {
			return saved.Result.Expected != "" // it did when it ran
		})
	}
	result.SetOutcome(outcome)
	result.Dir, result.Kept, result.Seconds, result.Phases = dir, nil, 0, nil
	return result, err
}

func replay(s *scenario.Scenario, path string, result *run.Result) (judge.Outcome, error) {
	var coverage judge.Coverage
	if err := timeline.Scan(path, coverage.Observe); err != nil {
		return judge.Outcome{}, err
	}
	if lacks := coverage.Lacks(s); len(lacks) > 0 {
		return judge.Outcome{Verdict: judge.Inconclusive, Reason: "the recording cannot answer this scenario; run it again", Evidence: lacks}, nil
	}
	outcome, err := judge.Replay(s, path)
	if short := coverage.TooShort(s); outcome.Verdict == judge.Inconclusive && short != "" {
		outcome.Evidence = append(outcome.Evidence, short)
	}
	clean := outcome.Verdict == judge.Fixed || outcome.Verdict == judge.Healthy
	if clean && s.Attempts > 1 && (result.Attempts < s.Attempts || result.Verdict != outcome.Verdict) {
		outcome = judge.Outcome{Verdict: judge.Inconclusive, Reason: fmt.Sprintf("%s takes %d clean attempts, which the run did not have", outcome.Verdict, s.Attempts)}
	} else if result.Attempts > 1 {
		result.Notes = append(result.Notes, "only the last attempt was saved, and so judged again")
	}
	result.Notes = append(result.Notes, coverage.ChangedSteps(s)...)
	if coverage.Masked {
		result.Notes = append(result.Notes, "secrets were taken out of the recording, so a line that asks for one cannot match")
	}
	return outcome, err
}
