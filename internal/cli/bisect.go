package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

type bisectFlags struct {
	good, bad, caseName, runtime string
	component, controlPlane      string
	versions                     []string
	repeat                       int
	confidence                   float64
	fresh                        bool
	options                      run.Options
}

func bisectCommand() *cobra.Command {
	f := &bisectFlags{}
	cmd := &cobra.Command{
		Use:   "bisect NAME-or-DIR --good VERSION --bad VERSION",
		Short: "Find the release that brought a bug, or its fix",
		Long:  "Find the two neighbouring releases between which a verdict changes. With --bad below --good, that is the fix.",
		Example: `  relapse bisect env-multibyte --good 1.29.4 --bad 1.34.3
  relapse bisect succeeded-pod-readmitted --bad 1.29.4 --good 1.32.3 --component kubelet`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeScenario,
	}
	format := formatFlag(cmd, report.Formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.load(args[0])
		if err != nil {
			return err
		}
		f.options.Saved, f.options.Dir = !f.fresh, cmp.Or(f.options.Dir, run.NewResultsDir())
		results, err := f.run(cmd.Context(), s)
		if status := (*exit)(nil); errors.As(err, &status) {
			results = &report.Report{Version: report.Version, Results: []run.Result{}, Bisect: &report.Bisect{Scenario: s.Name, Problem: status.err.Error()}}
		} else if err != nil {
			return err
		}
		return finish(results, errors.Join(results.Save(f.options.Dir), results.Write(cmd.OutOrStdout(), *format)))
	}
	addRunnerFlags(cmd, &f.options)
	flags := cmd.Flags()
	flags.StringVar(&f.good, "good", "", "a `release` without the bug: a version, a folder of binaries or a ready image")
	flags.StringVar(&f.bad, "bad", "", "a `release` with the bug")
	flags.StringSliceVar(&f.versions, "versions", []string{"all"}, "the `releases` to search between the two")
	flags.StringVar(&f.caseName, "case", "", "use this case's variables (default: the first case's)")
	flags.StringVar(&f.controlPlane, "control-plane", "", "with --component, the `release` that stays (default: the newer end)")
	flags.IntVar(&f.repeat, "repeat", 1, "for a flaky bug: measure its rate in at least this many runs")
	flags.Float64Var(&f.confidence, "confidence", 0.95, "for a flaky bug: how sure to be")
	flags.BoolVar(&f.fresh, "fresh", false, "use no saved verdicts")
	choiceFlag(cmd, &f.component, "component", "", "move only this, on a worker, under one control plane", "kubelet")
	choiceFlag(cmd, &f.runtime, "runtime", "", "the runtime of nodes that name none", scenario.Containerd, scenario.CRIO)
	return cmd
}

// findOne returns the named case, or else the first, of the one scenario that word names.
func findOne(word, caseName string) (*scenario.Scenario, error) {
	found, err := catalogue.Find(word)
	switch {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, fmt.Errorf("%s holds %d scenarios; name one of them", word, len(found))
	case caseName != "":
		return found[0].Variant(caseName)
	}
	return found[0], nil
}

func (f *bisectFlags) load(word string) (*scenario.Scenario, error) {
	s, err := findOne(word, f.caseName)
	switch {
	case err != nil:
		return nil, err
	case f.good == "" || f.bad == "":
		return nil, errors.New("bisect needs both ends, like --good 1.29.4 --bad 1.34.3")
	case s.Case.IsControl():
		return nil, fmt.Errorf("%s:%d: a control case leaves the trigger out; name another with --case", s.Source, s.Case.Line)
	case f.confidence <= 0 || f.confidence >= 1 || f.repeat < 1:
		return nil, errors.New("--confidence must be between 0 and 1, like 0.95, and --repeat at least 1")
	case f.controlPlane != "" && f.component == "":
		return nil, errors.New("--control-plane goes with --component kubelet")
	}
	return s, checkReleaseWords(append([]string{f.good, f.bad, cmp.Or(f.controlPlane, f.good)}, f.versions...)...)
}

func (f *bisectFlags) run(ctx context.Context, s *scenario.Scenario) (*report.Report, error) {
	runner, err := run.Open(ctx, f.options)
	if err != nil {
		return nil, broken(err)
	}
	ends, err := goodAndBad(ctx, runner, f.good, f.bad)
	if err != nil {
		return nil, err
	}
	candidates, err := runner.ReleaseList(ctx, f.versions)
	if err != nil {
		return nil, resolveError(err)
	}
	b := &bisection{runner: runner, findFix: ends[1].Version.Compare(ends[0].Version) < 0, repeat: f.repeat, confidence: f.confidence}
	if b.findFix {
		slices.Reverse(ends)
	}
	b.releases = between(ends[0], ends[1], candidates)
	if s.Attempts > 1 {
		// Each run is one attempt: the rate says how many it takes, not the scenario.
		single := *s
		single.Attempts, b.repeat, s = 1, max(f.repeat, s.Attempts), &single
	}
	b.template = run.Job{Scenario: s, Runtime: f.runtime}
	if f.component != "" {
		if b.template.Release, err = runner.Release(ctx, cmp.Or(f.controlPlane, ends[1].Origin, ends[1].Version.String())); err != nil {
			return nil, resolveError(err)
		}
		for _, end := range ends {
			if err := release.CheckSkew(b.template.Release.Version, end.Version); err != nil {
				return nil, fmt.Errorf("%w; move that end, or set --control-plane", err)
			}
		}
		b.moveKubelet = true
	}
	return b.run(ctx), nil
}

// between lists the ends and the candidates from one to the other, in order. Builds of one version keep the order given.
func between(oldest, newest release.Release, candidates []release.Release) []release.Release {
	inside := slices.DeleteFunc(slices.Clone(candidates), func(r release.Release) bool {
		from, to := r.Version.Compare(oldest.Version), r.Version.Compare(newest.Version)
		return from < 0 || to > 0 || r.Same(oldest) || r.Same(newest) || (r.Origin == "" && from*to == 0)
	})
	slices.SortStableFunc(inside, func(a, b release.Release) int { return a.Version.Compare(b.Version) })
	return slices.Concat([]release.Release{oldest}, inside, []release.Release{newest})
}

func goodAndBad(ctx context.Context, runner *run.Runner, good, bad string) ([]release.Release, error) {
	ends, err := runner.ReleaseList(ctx, []string{good, bad})
	if err != nil {
		return nil, resolveError(err)
	} else if len(ends) != 2 {
		return nil, errors.New("--good and --bad must be two different releases")
	}
	return ends, nil
}
