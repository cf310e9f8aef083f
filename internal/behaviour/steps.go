package behaviour

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// moves has the kinds of step that take a running application elsewhere, each with the words for what follows it.
var moves = map[string]string{
	probe.UpgradeStep: "after the upgrade", probe.NextStep: "on the next release",
	probe.RollbackStep: "after the rollback",
}

// deliveryOf is the kind of a step. Any deployment after the install is of one kind.
func deliveryOf(step string) string {
	if kind := probe.KindOf(step); kind != probe.NextStep && kind != probe.RollbackStep {
		return kind
	}
	return probe.DeployStep
}

func (r *reader) beginStep(step *timeline.Step) {
	if r.upgrading && step.Name == "" {
		return // a wait belongs to the upgrade
	}
	var last string
	if r.step != nil {
		last = probe.KindOf(r.step.Name)
	}
	kind := probe.KindOf(step.Name)
	// A deployment may repair what an upgrade has broken, so the state between the two counts too.
	if moves[kind] != "" || last == probe.UpgradeStep {
		moment := r.behaviour()
		moment.interim, r.moments = last == probe.UpgradeStep, append(r.moments, moment)
	}
	if moves[kind] != "" {
		if r.move == "" {
			r.events, r.upsets = nil, map[name]upset{}
		}
		r.move, r.when = kind, moves[kind]
	}
	if kind == probe.NextStep || kind == probe.RollbackStep { // that release may have none
		delete(r.answers, probe.TestStep)
		delete(r.answers, probe.CronJobsStep)
	}
	r.step, r.upgrading = step, kind == probe.UpgradeStep
	if kind != last && kind != probe.UpgradeStep {
		delete(r.sent, deliveryOf(step.Name))
		delete(r.answers, deliveryOf(step.Name))
	}
}

func (r *reader) observeUpgrade(part *timeline.Upgrade) {
	if part.Stage != "" {
		r.stage, r.when = "the "+part.Stage, "on "+part.To
	}
	for _, n := range keysOf(r.states) {
		if state := r.states[n]; state.Kind == "Pod" && slices.Contains(part.Evicts, string(podOf(state).UID)) {
			r.evicted = append(r.evicted, podOf(state))
		}
	}
}

// endStep counts a failure that names no object, such as that of a chart's template, against the whole step.
func (r *reader) endStep(step *timeline.Step) {
	kind, answers := deliveryOf(step.Name), step.Answers
	if step.ExitCode != 0 && !slices.ContainsFunc(answers, func(a timeline.Answer) bool { return a.Rejected != "" }) {
		answers = append(answers, timeline.Answer{Object: "step/" + probe.KindOf(step.Name), Rejected: step.Output})
	}
	if r.answers[kind] == nil {
		r.answers[kind] = map[name]answer{}
	}
	for _, one := range answers {
		objectKind, own, _ := strings.Cut(one.Object, "/")
		n, _ := r.nameOf(objectKind, cmp.Or(own, "*"), one.Namespace)
		if objectKind == "pod" && kind == probe.UpgradeStep {
			n = cmp.Or(r.groups[n], n)
		}
		if kind == probe.CronJobsStep {
			n.object = runOf + own
		}
		if _, known := r.answers[kind][n]; !known {
			r.answers[kind][n] = answer{one, step.Name}
		}
	}
}

// runOf starts the name under which the run of a CronJob is answered for. Its manifest has an answer of its own.
const runOf = "run/"

// latestAnswers has the latest word on each object. On one release, the install's comes first.
func (r *reader) latestAnswers() map[name]answer {
	all := map[name]answer{}
	maps.Copy(all, r.answers[probe.InstallStep])
	if r.move != "" {
		for n := range r.manifests(probe.DeployStep) {
			delete(all, n)
		}
	}
	for _, kind := range []string{probe.DeployStep, probe.TestStep, probe.CronJobsStep} {
		for n, latest := range r.answers[kind] {
			if first, known := all[n]; !known || first.Rejected == "" && latest.Rejected != "" {
				latest.Warnings = append(slices.Clip(first.Warnings), latest.Warnings...)
				all[n] = latest
			}
		}
	}
	return all
}

// latestManifests has what the release would be given now. Where moments of one run are compared, that leaves out
// what only an install sends.
func (r *reader) latestManifests() map[name]*object {
	all, latest := r.manifests(probe.InstallStep), r.manifests(probe.DeployStep)
	hasMove := slices.ContainsFunc(r.probe.Steps,
		func(s scenario.Step) bool { return moves[probe.KindOf(s.Name)] != "" })
	switch {
	case r.move == probe.RollbackStep:
		return maps.Clone(r.moments[0].sent) // Helm sends what it has stored
	case hasMove && len(latest) > 0:
		return latest
	}
	maps.Copy(latest, all)
	return latest
}
