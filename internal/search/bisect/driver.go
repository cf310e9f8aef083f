package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Options is the question of a bisect.
type Options struct {
	// Good and Bad name the ends, and Versions the releases that may lie between them.
	Good, Bad string
	Versions  []string
	Runtime   string
	// MoveKubelet moves only a worker's kubelet, under ControlPlane or else the newer end.
	MoveKubelet  bool
	ControlPlane string
	// Repeat and Confidence are for a flaky bug.
	Repeat     int
	Confidence float64
}

// Releases finds the releases between which a case's verdict changes, and returns every run that it made.
func Releases(
	ctx context.Context, r *run.Runner, s *scenario.Scenario, options Options,
) (*result.Bisect, []result.Result, error) {
	ends, err := r.Ends(ctx, options.Good, options.Bad)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := r.ReleaseList(ctx, options.Versions)
	if err != nil {
		return nil, nil, err
	}
	b := &bisection{runner: r, Options: options, findFix: ends[1].Version.Compare(ends[0].Version) < 0}
	if b.findFix {
		slices.Reverse(ends)
	}
	b.releases = between(ends[0], ends[1], candidates)
	if s, err = b.oneAttempt(s); err != nil {
		return nil, nil, err
	}
	b.template = run.Job{Scenario: s, Runtime: options.Runtime}
	if options.MoveKubelet {
		if b.template.Release, err = controlPlaneFor(ctx, r, options.ControlPlane, ends); err != nil {
			return nil, nil, err
		}
	}
	answer := b.search(ctx)
	return answer, b.runs, nil
}

// Variants finds the first of a scenario's variants that has the bug, on one release. The first is good, and the last
// is bad.
func Variants(
	ctx context.Context, r *run.Runner, variants []*scenario.Scenario, on string, options Options,
) (*result.Bisect, []result.Result, error) {
	rel, err := r.Release(ctx, cmp.Or(on, variants[0].Case.Kubernetes))
	if err != nil {
		return nil, nil, err
	}
	b := &bisection{
		runner: r, Options: options, template: run.Job{Scenario: variants[0], Release: rel, Runtime: options.Runtime},
	}
	for _, s := range variants {
		if s, err = b.oneAttempt(s); err != nil {
			return nil, nil, err
		}
		b.variants = append(b.variants, s)
	}
	answer := b.search(ctx)
	return answer, b.runs, nil
}

// oneAttempt makes each run one attempt: the bug's rate says how many it takes, not the scenario.
func (b *bisection) oneAttempt(s *scenario.Scenario) (*scenario.Scenario, error) {
	if s.Attempts <= 1 {
		return s, nil
	}
	b.Repeat = max(b.Repeat, s.Attempts)
	return load.Edit(s, func(files *load.Files) { files.Set("attempts", "1") })
}

func controlPlaneFor(
	ctx context.Context, r *run.Runner, word string, ends []release.Release,
) (release.Release, error) {
	controlPlane, err := r.Release(ctx, cmp.Or(word, ends[1].Origin, ends[1].Version.String()))
	if err != nil {
		return controlPlane, err
	}
	for _, end := range ends {
		if err := release.CheckSkew(controlPlane.Version, end.Version); err != nil {
			return controlPlane, failure.Inputf("%w; move that end, or set --control-plane", err)
		}
	}
	return controlPlane, nil
}

// between lists the ends and the candidates from one to the other, in order. Builds of one version keep the order
// given.
func between(oldest, newest release.Release, candidates []release.Release) []release.Release {
	inside := slices.DeleteFunc(slices.Clone(candidates), func(r release.Release) bool {
		from, to := r.Version.Compare(oldest.Version), r.Version.Compare(newest.Version)
		return from < 0 || to > 0 || r.Same(oldest) || r.Same(newest) || (r.Origin == "" && from*to == 0)
	})
	slices.SortStableFunc(inside, func(a, b release.Release) int { return a.Version.Compare(b.Version) })
	return slices.Concat([]release.Release{oldest}, inside, []release.Release{newest})
}

// bisection gives the pure search real runs, and words its answer.
type bisection struct {
	Options
	runner   *run.Runner
	template run.Job
	// It searches either releases or variants.
	releases []release.Release
	variants []*scenario.Scenario
	findFix  bool

	ahead *run.LookAhead
	// next has the jobs of which one follows the present run.
	next []run.Job

	// goodEnd is the first run of that end, which goes on beside the bad end's. It is nil once it has been asked for.
	goodEnd *earlyRun

	runs []result.Result
	// latest has each release's last run, which is the one that settled it.
	latest map[int]result.Result
	// hit has those that have shown the bug.
	hit map[int]bool
}

func (b *bisection) job(index, repeat int) run.Job {
	job := b.template
	switch job.Repeat = repeat; {
	case b.variants != nil:
		job.Scenario = b.variants[index]
	case b.MoveKubelet:
		job.Kubelet = &b.releases[index]
	default:
		job.Release = b.releases[index]
	}
	return job
}

// guessAfter is how long a verdict must keep us waiting, before it pays to start a cluster that may not be needed.
const guessAfter = 3 * time.Second

func (b *bisection) expect(indexes []int) {
	b.next = nil
	for _, index := range indexes {
		if b.goodEnd == nil || index != b.goodEnd.index {
			b.next = append(b.next, b.job(index, 0))
		}
	}
	b.ahead.Build(b.next...)
}

// test takes a variant for bad also if it stops at a wait, twice over, and fails there as the bad end does.
// A build that crashes never gets to a verdict. One that fails in another way may have another flaw, and is passed
// over.
func (b *bisection) test(ctx context.Context, index, repeat int) judge.Verdict {
	made := b.runOnce(ctx, index, repeat)
	verdict, end := made.Verdict, len(b.variants)-1
	if b.variants != nil && made.StoppedAtWait() && index > 0 && (index == end || made.FailsLike(b.latest[end])) {
		again := b.runOnce(ctx, index, repeat+1)
		if again.Verdict == judge.Bug || again.StoppedAtWait() && again.FailsLike(made) {
			verdict = judge.Bug
		} else {
			b.settleBy(index, made) // the two runs disagree, and this one says why there is no answer
		}
	}
	if made.ExitCode != nil && verdict == judge.Bug && made.Connections == 0 && b.failureConnected() {
		verdict = judge.Inconclusive
		made.SetOutcome(judge.Outcome{Verdict: verdict, Evidence: made.Evidence,
			Reason: "the command failed before it connected to the cluster, which is not how it fails at the bad end"})
		b.runs[len(b.runs)-1] = made
		b.settleBy(index, made)
	}
	b.hit[index] = b.hit[index] || verdict == judge.Bug
	return verdict
}

// settleBy lets a run speak for its release, unless an earlier one has shown the bug.
func (b *bisection) settleBy(index int, made result.Result) {
	if !b.hit[index] {
		b.latest[index] = made
	}
}

// failureConnected says whether the first failure of the user's command, which is the bad end's, used the cluster.
func (b *bisection) failureConnected() bool {
	at := slices.IndexFunc(b.runs, func(r result.Result) bool { return r.Verdict == judge.Bug })
	return b.runs[at].Connections > 0
}

func (b *bisection) runOnce(ctx context.Context, index, repeat int) result.Result {
	job, over := b.job(index, repeat), make(chan struct{})
	defer close(over)
	if next := b.next; b.Repeat > 1 {
		job = b.ahead.Repeating(job)
	} else {
		job.Underway = func() {
			for _, following := range next {
				b.ahead.Start(following, time.Duration(len(next)-1)*guessAfter, over)
			}
		}
	}
	b.next = nil
	var made result.Result
	if early := b.goodEnd; early != nil && index == early.index {
		job.Underway()
		made, b.goodEnd = <-early.answer, nil
	} else {
		made = b.runner.Run(ctx, job)
	}
	b.runs = append(b.runs, made)
	b.settleBy(index, made)
	source := ""
	if made.Saved {
		source = " (a saved verdict)"
	}
	progress.Sayf(progress.WithLabel(ctx, made.Label()), "%s%s %s", made.Verdict, source, made.Reason)
	return made
}

func (b *bisection) search(ctx context.Context) *result.Bisect {
	b.latest, b.hit = map[int]result.Result{}, map[int]bool{}
	b.ahead = b.runner.NewLookAhead(ctx)
	defer b.ahead.Stop()
	config := Config{FindFix: b.findFix, Test: b.test, Repeat: b.Repeat, Confidence: b.Confidence, Ahead: b.expect}
	for _, rel := range b.releases {
		config.Minors = append(config.Minors, rel.Version.Minor)
	}
	for i := range b.variants {
		config.Minors = append(config.Minors, i) // they have no branches
	}
	defer b.startGoodEnd(ctx, len(config.Minors))()
	found, err := Run(ctx, config)
	answer := &result.Bisect{Scenario: b.template.Scenario.Name, Rate: found.Rate}
	switch end, wrongEnd := errors.AsType[*EndError](err); {
	case wrongEnd:
		last := &b.runs[len(b.runs)-1]
		last.Expected = end.Want
		advice := "check --good and --bad, or try every release with `relapse run -k all`"
		if b.variants != nil {
			advice = "list the values from a good one to a bad one"
		} else if b.runner.Command != nil {
			advice = "check --good and --bad, or try every release with `relapse exec -k all`"
		}
		answer.Problem = fmt.Sprintf("%s should be %s, but is %s; %s", last.Tested(), end.Want, end.Got, advice)
	case err != nil && b.runner.Command != nil:
		answer.Problem = result.Interrupted
	case err != nil:
		answer.Problem = "interrupted; the same command goes on from the saved verdicts"
	default:
		b.describe(found, answer)
		b.separate(ctx, found, answer)
	}
	return answer
}

func (b *bisection) describe(found *Result, answer *result.Bisect) {
	answer.Before, answer.After = new(b.latest[found.Before]), new(b.latest[found.After])
	for _, index := range found.Untried {
		answer.Untried = append(answer.Untried, b.latest[index])
	}
	note := func(format string, args ...any) { answer.Notes = append(answer.Notes, fmt.Sprintf(format, args...)) }
	if b.variants != nil {
		if end := b.latest[len(b.variants)-1]; end.StoppedAtWait() && !answer.After.FailsLike(end) {
			note("%s fails in another way: %s", end.Tested(), end.Reason)
		}
		return
	}
	before, after := b.releases[found.Before].Version, b.releases[found.After].Version
	if before.Suffix+after.Suffix == "" && before != after {
		answer.Compare = fmt.Sprintf("https://github.com/kubernetes/kubernetes/compare/v%s...v%s", before, after)
	}
	if unlisted := release.Between(before, after); unlisted != "" {
		note("upstream releases between the two that are not in the list, and so were not tried: %s", unlisted)
	}
	if before.Minor == after.Minor {
		note("the change came in a patch release, so other minors may have had it backported too")
	}
	for _, index := range found.Contrary {
		note("history is not monotonic: the older %s is %s as well, which points to a backport or a relapse",
			b.releases[index], found.Verdicts[index])
	}
	if b.MoveKubelet {
		note("only a worker's kubelet moved, under control plane %s", b.template.Release)
	}
}

// Values returns the variables of each variant, if one of vars lists several values. Otherwise it returns nothing.
func Values(vars scenario.Vars) ([]scenario.Vars, error) {
	lists := slices.DeleteFunc(slices.Sorted(maps.Keys(vars)), func(name string) bool {
		return !strings.Contains(vars[name], ",")
	})
	if len(lists) == 0 {
		return nil, nil
	} else if len(lists) > 1 {
		return nil, fmt.Errorf("both %s and %s have several values; a bisect searches one variable", lists[0], lists[1])
	}
	var all []scenario.Vars
	name, values := lists[0], strings.Split(vars[lists[0]], ",")
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
		if values[i] == "" || slices.Contains(values[:i], values[i]) {
			return nil, fmt.Errorf(
				"--var %s has a value that is empty or repeated; list each once, like %[1]s=v1,v2,v3", name)
		}
		all = append(all, maps.Clone(vars))
		all[i][name] = values[i]
	}
	return all, nil
}
