package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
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
			judged, err := run.Rejudge(dir, append(args, word)[1])
			if err != nil {
				return err
			}
			results.Results = append(results.Results, judged)
		}
		return finish(results, results.Write(cmd.OutOrStdout(), *format))
	}
	return cmd
}

func savedRuns(path string) (dirs []string, err error) {
	if slices.Contains([]string{result.TimelineFile, result.File, report.File}, filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	candidates := []string{path}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		candidates = append(candidates, filepath.Join(path, entry.Name()))
	}
	dirs = slices.DeleteFunc(candidates, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, result.TimelineFile))
		return err != nil
	})
	if len(dirs) == 0 && !errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%s holds no %s; name the folder that `relapse run` printed", path, result.TimelineFile)
	}
	return dirs, err
}
