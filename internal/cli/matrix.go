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

// shardOf cuts the jobs, which are in order of release, into even runs, so that each needs few images.
func shardOf(jobs []run.Job, index, count int) []run.Job {
	return jobs[len(jobs)*(index-1)/count : len(jobs)*index/count]
}

func planKey(jobs []run.Job) string {
	var labels []string
	for _, job := range jobs {
		labels = append(labels, job.Label())
	}
	return cache.Key(labels...)
}

type matrixJob struct {
	Shard string `json:"shard"`
	// Kubernetes lists the releases that the shard runs, for its name and its cache's key.
	Kubernetes string `json:"kubernetes"`
	Runs       int    `json:"runs"`
	// Args goes after `relapse run`. It names each release, so that all shards agree on the work.
	Args []string `json:"args"`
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
			if versions := versionsOf(jobs); slices.ContainsFunc(jobs, func(j run.Job) bool { return j.Release.Version.Minor < 19 }) {
				progress.Sayf(cmd.Context(), "of %s, those before 1.19 will be skipped on hosted runners, which use cgroup v2", strings.Join(versions, ", "))
			}
			return report.WriteJSON(cmd.OutOrStdout(), map[string][]matrixJob{"include": s.matrix(names, jobs, limit)})
		},
	}
	s.addFlags(cmd)
	formatFlag(cmd, "json")
	cmd.Flags().IntVar(&limit, "max-jobs", githubJobLimit, "the most jobs to print; by default, as many as there are releases")
	return cmd
}

func versionsOf(jobs []run.Job) (versions []string) {
	for _, job := range jobs {
		versions = append(versions, job.Release.Version.String())
	}
	return slices.Compact(versions)
}

func (s *selection) matrix(names []string, jobs []run.Job, limit int) []matrixJob {
	args := slices.Clone(names)
	add := func(flag string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			args = append(args, "--"+flag+"="+value)
		}
	}
	if len(s.Releases) > 0 {
		add("kubernetes", versionsOf(jobs)...)
	}
	add("runtime", s.Runtimes...)
	add("tag", s.tags...)
	add("case", s.Case)
	matrix := make([]matrixJob, min(limit, len(versionsOf(jobs))))
	for i := range matrix {
		part, shard := shardOf(jobs, i+1, len(matrix)), fmt.Sprintf("%d/%d", i+1, len(matrix))
		matrix[i] = matrixJob{shard, strings.Join(versionsOf(part), " "), len(part), append(slices.Clone(args), "--shard="+shard)}
	}
	return matrix
}
