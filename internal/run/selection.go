package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Selection says which jobs scenarios make.
type Selection struct {
	// Releases, if set, runs each scenario's first case on these instead of each case on its own.
	Releases []string
	// Runtimes are for nodes that name none. Each makes a job.
	Runtimes []string
	// Case, if set, leaves the other cases out.
	Case   string
	Repeat int
}

// CheckReleases refuses a word that can name no release. It needs no engine.
func CheckReleases(words ...string) (err error) {
	for _, word := range words {
		if _, problem := release.Classify(word); !release.IsRange(word) {
			err = errors.Join(err, problem)
		}
	}
	return err
}

// Cases checks all that needs no engine, and returns each case that is to be run.
func (s Selection) Cases(scenarios []*scenario.Scenario) ([]*scenario.Scenario, error) {
	if err := CheckReleases(s.Releases...); err != nil {
		return nil, err
	}
	for _, runtime := range s.Runtimes {
		if err := scenario.CheckRuntime(runtime); err != nil {
			return nil, fmt.Errorf("the %w", err)
		}
	}
	var cases []*scenario.Scenario
	var labels []string
	for _, found := range scenarios {
		variants := slices.DeleteFunc(slices.Clone(found.Variants()),
			func(v *scenario.Scenario) bool { return s.Case != "" && !v.Case.Is(s.Case) })
		// A case that is about another value of a variable is left out, unless no other is left.
		own := slices.DeleteFunc(slices.Clone(variants), func(v *scenario.Scenario) bool { return v.Overridden(v.Case) })
		if len(own) > 0 {
			variants = own
		}
		if len(own) == 0 || len(s.Releases) > 0 {
			variants = variants[:min(1, len(variants))]
		}
		cases, labels = append(cases, variants...), append(labels, found.CaseLabels()...)
	}
	if len(cases) == 0 {
		slices.Sort(labels)
		return nil, fmt.Errorf("there is no case %q%s", s.Case, scenario.Suggest(s.Case, slices.Compact(labels)))
	}
	return cases, nil
}

// FirstCases keeps the first of each scenario's cases, as a release that is named does.
func FirstCases(cases []*scenario.Scenario) []*scenario.Scenario {
	return slices.CompactFunc(cases, func(a, b *scenario.Scenario) bool { return a.Source == b.Source })
}

// Jobs lists the work release by release, so that few images are in use at a time.
func (s Selection) Jobs(ctx context.Context, resolver Resolver, cases []*scenario.Scenario) ([]Job, error) {
	jobs, err := resolver.Jobs(ctx, cases, s.Releases)
	if err != nil {
		return nil, err
	}
	runtimes := s.Runtimes
	if len(runtimes) == 0 {
		runtimes = []string{""}
	}
	var all []Job
	for _, job := range jobs {
		for _, runtime := range runtimes {
			for job.Repeat = range max(1, s.Repeat) {
				all = append(all, job.WithRuntime(runtime))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Job) int { return a.Release.Version.Compare(b.Release.Version) })
	return all, nil
}

// Failed gives each case the error that kept any from running, so that reports show it.
func (s Selection) Failed(cases []*scenario.Scenario, err error) []result.Result {
	var results []result.Result
	for _, c := range cases {
		r := result.Result{Scenario: c.Name, Case: c.Case.Name, Fidelity: c.Fidelity}
		r.SetRuntime(c.Cluster.RuntimeOf(0, ""))
		if len(s.Releases) == 0 {
			r.Kubernetes, r.Expected = c.Case.Kubernetes, judge.Verdict(c.Case.Expect)
		}
		r.Fail(err.Error())
		results = append(results, r)
	}
	return results
}

// ImageRelease makes the name of a node image one that no version or folder has.
func ImageRelease(image string) string {
	if strings.ContainsAny(image, ":/") {
		return image
	}
	return image + ":latest"
}

// CommandJobs is Jobs for the set-up of the user's own command, which is expected to pass whatever the cases say.
func (s Selection) CommandJobs(ctx context.Context, resolver Resolver, setUp *scenario.Scenario) ([]Job, error) {
	jobs, err := s.Jobs(ctx, resolver, []*scenario.Scenario{setUp})
	for i := range jobs {
		jobs[i].Expected = judge.Fixed
	}
	return jobs, err
}
