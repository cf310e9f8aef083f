package hunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// cleanRuns is how many runs show what varies by itself.
const cleanRuns = 3

func (h *hunting) width() int { return min(h.runner.Width(), 3) }

// openLanes has all further runs go through lanes, which keep their clusters.
func (h *hunting) openLanes(ctx context.Context) {
	if h.lanes != nil {
		return
	}
	h.ahead.Stop()
	h.lanes = make(chan *run.Lane, h.width())
	for range cap(h.lanes) {
		h.lanes <- h.runner.NewLane(ctx)
	}
}

func (h *hunting) closeLanes(ctx context.Context) {
	var closing sync.WaitGroup
	for range cap(h.lanes) {
		lane := <-h.lanes
		closing.Go(func() { lane.Close(ctx) })
	}
	closing.Wait()
	h.lanes = nil
}

// job skips idle time, since most of a candidate's run is a wait for recovery.
func (h *hunting) job(s *scenario.Scenario) run.Job {
	if s.NeedsRealClock() != "" { // nobody has asked to skip, so this needs no note
		return run.Job{Scenario: s, Release: h.release}
	}
	return run.Job{Scenario: s, Release: h.release, DefaultClock: scenario.SkipClock}
}

// run makes one run. Without fresh, its cluster may be one that an earlier run has put back.
func (h *hunting) run(ctx context.Context, s *scenario.Scenario, fresh bool) result.Result {
	if h.application {
		generated := *s
		generated.Generated, s = true, &generated
	}
	h.mu.Lock()
	job := h.job(s)
	job.Repeat = h.runs
	h.runs++
	h.mu.Unlock()
	if h.lanes == nil {
		return h.runner.Run(progress.Hushed(ctx), h.ahead.Repeating(job))
	}
	lane := <-h.lanes
	defer func() { h.lanes <- lane }()
	if job.Repeat == 0 { // the first run mostly waits
		job.Underway = sync.OnceFunc(func() { h.warmLanes(progress.Hushed(ctx), h.job(s)) })
	}
	return lane.Run(progress.Hushed(ctx), job, fresh)
}

// warmLanes starts a cluster in each idle lane, one after another. closeLanes waits for them.
func (h *hunting) warmLanes(ctx context.Context, job run.Job) {
	var idle []*run.Lane
	for range len(h.lanes) {
		idle = append(idle, <-h.lanes)
	}
	go func() {
		for _, lane := range idle {
			lane.Warm(ctx, job)
			h.lanes <- lane
		}
	}()
}

// discard removes a run's files. An hour of those would take gigabytes, and tell nothing.
func discard(made result.Result) {
	_ = os.RemoveAll(made.Dir)
	_ = os.Remove(made.Recording)
}

// makePlan makes the clean runs, for the plan and for the oracles.
func (h *hunting) makePlan(ctx context.Context) error {
	first, err := h.firstRun(ctx)
	if err != nil {
		return err
	}
	targets, err := first.Controllers(h.Targets)
	if err != nil {
		return err
	}
	general, clean := Plan(h.scenario, first, h.Seed, h.Kinds), []Activity{first}
	if h.application {
		if !slices.ContainsFunc(first.Phases[1:], func(p *Phase) bool { return len(p.Writes) > 0 }) {
			clean := h.shown[len(h.shown)-1]
			return noController(judge.File(clean.Recording), clean.Dir)
		}
		general = AfterWork(general, first)
	}
	h.Compared, h.Uncompared = nil, nil
	if len(targets) > 0 && !h.scenario.HasCommand() {
		switch watched, err := h.learn(ctx, first); {
		case err == nil:
			clean = watched
		case h.application || ctx.Err() != nil:
			return err
		default:
			h.Uncompared = []string{"anything but the signatures: " + err.Error()}
		}
	}
	if h.Ready == nil {
		if err := h.takePlan(Causes(h.scenario, clean, targets, h.Kinds), general); err != nil {
			return err
		}
	}
	if h.oracles == nil && slices.ContainsFunc(h.Plan, func(c Candidate) bool { return c[0].Cause == OldView }) {
		return errors.New("the clean runs could not be compared this time; run the same command again")
	}
	h.Ready = first.Ready
	h.save()
	return nil
}

// takePlan keeps a plan that has been begun. One from before there were causes gets those put ahead of it.
func (h *hunting) takePlan(causes, general []Candidate) error {
	own := func(plan []Candidate) []Candidate { return Shard(plan, h.Shard, h.Shards) }
	switch plan := own(Join(causes, general)); {
	case len(h.Plan) == 0 && len(plan) == 0:
		return errors.New("the clean run gives no fault to try; leave out --faults or --shard")
	case len(h.Plan) == 0:
		h.Plan = plan
	case h.Plan[0][0].Cause != "":
	case Alike(h.Plan, own(general)), Alike(h.Plan, plan):
		h.Plan = slices.Concat(own(causes), slices.DeleteFunc(h.Plan, func(old Candidate) bool {
			return slices.ContainsFunc(causes, func(c Candidate) bool { return c.String() == old.String() })
		}))
	default:
		return h.otherQuestion()
	}
	return nil
}

func (h *hunting) firstRun(ctx context.Context) (Activity, error) {
	defer progress.Busyf(ctx, "running with no fault, to see who acts and when")()
	recording, err := Recording(h.scenario)
	if err != nil {
		return Activity{}, err
	}
	if h.application {
		h.openLanes(ctx)
	}
	clean := h.run(ctx, recording, false)
	h.shown = append(h.shown, clean)
	switch {
	case clean.Verdict != judge.Fixed && h.application:
		return Activity{}, unwell(recording, clean)
	case clean.Verdict != judge.Fixed:
		return Activity{}, fmt.Errorf("with no fault, the scenario gives %s on %s, and a hunt starts from fixed",
			clean.Verdict, h.release)
	case clean.Command != "" && clean.Connections == 0:
		return Activity{}, errors.New("the command never connected to the cluster, so no fault could make it fail")
	}
	return Observe(h.scenario, judge.File(clean.Recording))
}

// unwell says why a run with no fault is of no use.
func unwell(s *scenario.Scenario, made result.Result) error {
	run, _ := behaviour.ReadConduct(s, judge.File(made.Recording)) // it may have none
	for _, c := range run {
		if c.Unsettled != "" {
			return fmt.Errorf("even with no fault, the application never settles at the step %s: %s", c.Step,
				strings.ReplaceAll(c.Unsettled, "\n", "; "))
		}
	}
	switch {
	case made.Verdict == judge.Fixed:
		return nil
	case made.UnmetStep > 0 && len(made.Workloads) > 0:
		w := made.Workloads[0]
		return fmt.Errorf("even with no fault, the application does not come up: %s %s", w.Object, w.State)
	}
	return fmt.Errorf("a run with no fault gives %s: %s", made.Verdict, made.Reason)
}

// learn sets the oracles, and the scenario that they need. It returns what happened in each clean run.
func (h *hunting) learn(ctx context.Context, first Activity) (activities []Activity, err error) {
	defer progress.Busyf(ctx, "running %d more times with no fault, to see what varies by itself", cleanRuns)()
	watched, err := Watched(h.scenario, first)
	if err != nil {
		return nil, err
	}
	h.openLanes(ctx)
	runs := make([]result.Result, cleanRuns)
	var running sync.WaitGroup
	for i := range runs {
		running.Go(func() { runs[i] = h.run(ctx, watched, false) })
	}
	running.Wait()
	baseline := behaviour.Baseline{Since: watched.Steps[0].Name}
	for _, made := range runs {
		if err := unwell(watched, made); err != nil {
			h.shown = append(h.shown, made)
			return nil, err
		}
		conduct, conductErr := behaviour.ReadConduct(watched, judge.File(made.Recording))
		activity, activityErr := Observe(watched, judge.File(made.Recording))
		if err := errors.Join(conductErr, activityErr); err != nil {
			return nil, err
		}
		baseline.Clean, activities = append(baseline.Clean, conduct), append(activities, activity)
	}
	if h.scenario, err = Paced(watched, baseline.Clean); err != nil {
		return nil, err
	}
	secrets := redact.FromContext(ctx)
	h.oracles = &Oracles{
		Baseline: baseline, Discard: discard,
		Screen:    func(ctx context.Context, s *scenario.Scenario) result.Result { return h.run(ctx, s, false) },
		Recording: func(made result.Result) judge.Recording { return judge.File(made.Recording) },
		IsSecret:  func(text string) bool { return secrets.Text(text) != text },
	}
	h.Compared = []string{fmt.Sprintf("compared each run with %d clean ones, in: %s", cleanRuns,
		strings.Join(watched.Cluster.Record, ", "))}
	if masked := baseline.Masked(); len(masked) > 0 {
		h.Uncompared = []string{secrets.Text("what varies by itself: " + strings.Join(masked, ", "))}
	}
	return activities, nil
}

// noController quotes a pod that RBAC has refused, which is the likeliest cause.
func noController(recording judge.Recording, dir string) error {
	advice := "check the sample, and the logs in " + dir
	_ = recording(func(e *timeline.Entry) { // it has been read before
		if e.Log != nil && strings.Contains(e.Log.Message, " is forbidden: ") {
			advice = fmt.Sprintf("check its roles, since pod/%s logs: %.400s", e.Log.Pod, e.Log.Message)
		}
	})
	return errors.New("the application has no controller to hunt in: none of its pods wrote to the API server when " +
		"the sample was created or deleted; " + advice)
}
