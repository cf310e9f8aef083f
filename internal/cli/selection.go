package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// selection is the flags that say which jobs there are.
type selection struct {
	releases, images, runtimes, tags []string
	caseName                         string
	repeat                           int

	// variants has each case that is run.
	variants []*scenario.Scenario
}

func (s *selection) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringSliceVarP(&s.releases, "kubernetes", "k", nil, "run on these `releases` instead of the cases': a version, a minor, all or, for run, a folder of binaries")
	f.StringSliceVar(&s.runtimes, "runtime", nil, "the `runtimes` of nodes that name none: containerd, cri-o")
	f.StringSliceVar(&s.tags, "tag", nil, "only scenarios with all of these `tags`; a fidelity counts as one")
	f.StringVar(&s.caseName, "case", "", "only this case or, with -k, its variables")
	cmd.ValidArgsFunction = completeScenario
	completeFlag(cmd, "runtime", cobra.FixedCompletions(runtimes, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "tag", completeFrom(catalogue.TagsOf))
	completeFlag(cmd, "case", completeFrom(caseLabels))
}

var runtimes = []string{scenario.Containerd, scenario.CRIO}

func caseLabels(s *scenario.Scenario) (labels []string) {
	for _, c := range s.Cases {
		labels = append(labels, c.Label())
	}
	return labels
}

// wordsOf gathers the distinct words of several scenarios.
func wordsOf(scenarios []*scenario.Scenario, of func(*scenario.Scenario) []string) (words []string) {
	for _, s := range scenarios {
		words = append(words, of(s)...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func completeFrom(of func(*scenario.Scenario) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, names []string, _ string) ([]string, cobra.ShellCompDirective) {
		scenarios, _ := catalogue.Select(names, nil) // a mistake leaves nothing to offer
		return wordsOf(scenarios, of), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeScenario(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return catalogue.Names(), cobra.ShellCompDirectiveDefault
}

func checkReleaseWords(words ...string) (err error) {
	for _, word := range words {
		if _, problem := release.Classify(word); word != "all" {
			err = errors.Join(err, problem)
		}
	}
	return err
}

// load checks all that needs no engine.
func (s *selection) load(names []string) error {
	scenarios, err := catalogue.Select(names, s.tags)
	if err = errors.Join(err, checkReleaseWords(s.releases...)); err != nil {
		return err
	}
	for _, runtime := range s.runtimes {
		if !slices.Contains(runtimes, runtime) {
			return fmt.Errorf("--runtime cannot be %q%s", runtime, scenario.Suggest(runtime, runtimes))
		}
	}
	for _, image := range s.images {
		if !strings.ContainsAny(image, ":/") {
			image += ":latest"
		}
		s.releases = append(s.releases, image)
	}
	for _, found := range scenarios {
		variants := found.Variants()
		if s.caseName != "" {
			variants = slices.DeleteFunc(slices.Clone(variants), func(v *scenario.Scenario) bool { return !v.Case.Is(s.caseName) })
		}
		if len(s.releases) > 0 {
			variants = variants[:min(1, len(variants))]
		}
		s.variants = append(s.variants, variants...)
	}
	if len(s.variants) == 0 {
		return fmt.Errorf("there is no case %q%s", s.caseName, scenario.Suggest(s.caseName, wordsOf(scenarios, caseLabels)))
	}
	return nil
}

// jobs lists the work release by release, so that few images are in use at a time.
func (s *selection) jobs(ctx context.Context, resolver run.Resolver) ([]run.Job, error) {
	jobs, err := resolver.Jobs(ctx, s.variants, s.releases)
	if err != nil {
		return nil, resolveError(err)
	}
	var all []run.Job
	for _, job := range jobs {
		for i := range max(1, len(s.runtimes)) {
			if len(s.runtimes) > 0 {
				job.Runtime = s.runtimes[i]
			}
			for job.Repeat = range max(1, s.repeat) {
				all = append(all, job)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b run.Job) int { return a.Release.Version.Compare(b.Release.Version) })
	return all, nil
}

// resolveError tells a release that does not exist from one that could not be looked up.
func resolveError(err error) error {
	if errors.Is(err, release.ErrUnknown) {
		return err
	}
	return broken(err)
}
