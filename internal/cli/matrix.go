package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
)

// githubJobLimit is the most jobs that one matrix may have.
const githubJobLimit = 256

func parseShard(text string) (*report.Shard, error) {
	if text == "" {
		return nil, nil //nolint:nilnil // no shard
	}
	var s report.Shard
	_, _ = fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count) // checked by printing it back
	if fmt.Sprintf("%d/%d", s.Index, s.Count) != text || s.Index < 1 || s.Index > s.Count {
		return nil, fmt.Errorf("--shard %s is not I/N with I from 1 to N; write it like 2/4", text)
	}
	return &s, nil
}

func matrixCommand() *cobra.Command {
	var s selection
	var limit int
	cmd := &cobra.Command{
		Use:   "matrix [NAME or DIR]...",
		Short: "Print a GitHub Actions matrix that divides a run into shards",
		RunE: func(cmd *cobra.Command, names []string) error {
			if limit < 1 || limit > githubJobLimit {
				return errors.New("--max-jobs must be from 1 to 256, which is GitHub's limit")
			}
			if err := s.load(cmd.Context(), names); err != nil {
				return err
			}
			c, err := cache.Open(cmd.Context())
			if err != nil {
				return failure.AsInfrastructure(err)
			}
			jobs, err := s.jobs(cmd.Context(), run.Resolver{Releases: release.NewCatalogue(c, "amd64")})
			if err != nil {
				return err
			}
			if slices.ContainsFunc(jobs, func(j run.Job) bool { return j.Release.Version.Minor < 19 }) {
				progress.Sayf(cmd.Context(),
					"of %s, those before 1.19 will be skipped on hosted runners, which use cgroup v2",
					strings.Join(run.Versions(jobs), ", "))
			}
			matrix := run.Matrix(jobs, s.args(names, jobs), limit)
			return report.WriteJSON(cmd.OutOrStdout(), map[string][]run.MatrixJob{"include": matrix})
		},
	}
	s.addFlags(cmd)
	formatFlag(cmd, "json")
	cmd.Flags().IntVar(&limit, "max-jobs", githubJobLimit,
		"the most jobs to print; by default, as many as there are releases")
	return cmd
}

// args writes the selection as arguments of `relapse run`.
func (s *selection) args(names []string, jobs []run.Job) []string {
	args := slices.Clone(names)
	add := func(flag string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			args = append(args, "--"+flag+"="+value)
		}
	}
	if len(s.Releases) > 0 {
		add("kubernetes", run.Versions(jobs)...)
	}
	add("runtime", s.Runtimes...)
	add("tag", s.tags...)
	add("case", s.Case)
	add("root", s.root)
	return args
}
