package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/cache"
)

// Shard cuts the jobs, which are in order of release, into even runs, so that each needs few images.
func Shard(jobs []Job, index, count int) []Job {
	return jobs[len(jobs)*(index-1)/count : len(jobs)*index/count]
}

// PlanKey is the same for all shards of one run.
func PlanKey(jobs []Job) string {
	var labels []string
	for _, job := range jobs {
		labels = append(labels, job.Label())
	}
	return cache.Key(labels...)
}

// MatrixJob is one job of a GitHub Actions matrix.
type MatrixJob struct {
	Shard string `json:"shard"`
	// Kubernetes lists the releases that the shard runs, for its name and its cache's key.
	Kubernetes string `json:"kubernetes"`
	Runs       int    `json:"runs"`
	// Args goes after `relapse run`. It names each release, so that all shards agree on the work.
	Args []string `json:"args"`
}

// Versions lists the releases of jobs, which are in order of release.
func Versions(jobs []Job) (versions []string) {
	for _, job := range jobs {
		versions = append(versions, job.Release.Version.String())
	}
	return slices.Compact(versions)
}

// Matrix divides jobs into a shard for each release, or into limit shards. args select the jobs on the command line.
func Matrix(jobs []Job, args []string, limit int) []MatrixJob {
	matrix := make([]MatrixJob, min(limit, len(Versions(jobs))))
	for i := range matrix {
		part, shard := Shard(jobs, i+1, len(matrix)), fmt.Sprintf("%d/%d", i+1, len(matrix))
		matrix[i] = MatrixJob{
			Shard: shard, Kubernetes: strings.Join(Versions(part), " "), Runs: len(part),
			Args: append(slices.Clone(args), "--shard="+shard),
		}
	}
	return matrix
}
