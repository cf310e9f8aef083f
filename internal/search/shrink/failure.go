package shrink

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// failure is how a run came to give bug, as facts that are worded alike in every run.
//
// The verdict alone will not do. What never came true also never does if its subject is removed or broken.
type failure struct {
	// facts has all that a run shows, and needed those without which it would be another failure.
	facts, needed sets.Set[string]
}

// like says whether a candidate's run has all that makes this failure what it is.
func (f failure) like(candidate failure) bool { return candidate.facts.IsSuperset(f.needed) }

func (f failure) note(needed bool, format string, args ...any) {
	fact := fmt.Sprintf(format, args...)
	f.facts.Insert(fact)
	if needed {
		f.needed.Insert(fact)
	}
}

// failureOf reads a run of s that gave bug. controlled says that each candidate must also give fixed somewhere,
// which shows that it still has all that `fixed` needs.
func failureOf(s *scenario.Scenario, made result.Result, controlled bool) (failure, error) {
	f := failure{facts: sets.New[string](), needed: sets.New[string]()}
	f.note(true, "%s", made.Symptom())
	if made.Recording == "" {
		return f, nil
	}
	run := &scene{scenario: s, objects: map[string]*sighting{}}
	if err := judge.File(made.Recording)(run.observe); err != nil {
		return f, err
	}
	unmet := func(o scenario.Observation) bool { return made.Unmet(scenario.Filled(o, run.vars)) }
	named, explained := slices.ContainsFunc(s.Fixed, unmet), true
	for i, o := range slices.Concat(s.Bug, s.Fixed) {
		fails := unmet(o) || made.Timeout && !named
		// A state that lasts is part of the failure. Any other may still be changing when the run ends.
		lasts := fails || o.For > 0 && i < len(s.Bug)
		troubled := false
		for _, line := range append([]scenario.Observation{o}, o.AnyOf...) {
			troubled = run.noteSubject(f, scenario.Filled(line, run.vars), made, lasts) || troubled
		}
		explained = explained && (troubled || !fails)
	}
	run.noteActors(f, made, made.Timeout && !controlled && !explained)
	return f, nil
}

// scene is what a run had.
type scene struct {
	scenario *scenario.Scenario
	own      string
	vars     scenario.Vars
	// objects has the last state of each that ever existed.
	objects map[string]*sighting
	// steps has the end of each.
	steps []timeline.Step
}

type sighting struct {
	timeline.Object
	gone bool
}

func (sc *scene) observe(e *timeline.Entry) {
	switch {
	case e.Start != nil:
		sc.own = e.Start.Namespace
	case e.Judging != nil:
		sc.vars = e.Judging.Vars
	case e.Step != nil && e.Step.Ended:
		sc.steps = append(sc.steps, *e.Step)
	case e.Object != nil:
		key := e.Object.Namespace + "/" + e.Object.Kind + "/" + e.Object.Name
		if e.Object.State != nil {
			sc.objects[key] = &sighting{Object: *e.Object}
		} else if seen := sc.objects[key]; seen != nil {
			seen.gone = true
		}
	}
}

func (sc *scene) find(ref scenario.Ref, namespace string, selector labels.Selector) (found []*sighting) {
	for _, seen := range sc.objects {
		here := seen.Namespace == "" || seen.Namespace == cmp.Or(namespace, sc.own)
		if here && ref.Means(seen.APIVersion, seen.Kind) && scenario.MatchName(ref.Name, seen.Name) &&
			selector.Matches(labels.Set(judge.ViewPod(seen.State).Metadata.Labels)) {
			found = append(found, seen)
		}
	}
	return found
}

// noteSubject notes that a line's subject existed, and how its pods fare. It says whether one of those is unwell.
func (sc *scene) noteSubject(f failure, o scenario.Observation, made result.Result, lasts bool) (troubled bool) {
	need := o.Need()
	for _, step := range sc.steps {
		if step.Name != "" && step.Name == need.Step {
			f.note(lasts, "step %s exits with %d and prints %s", step.Name, step.ExitCode, mask(step.Output))
		}
	}
	selector, err := labels.Parse(need.Selector)
	if err != nil {
		return false // the run has refused it
	}
	for _, subject := range sc.find(cmp.Or(need.Owner, need.Ref), need.Namespace, selector) {
		f.note(true, "%s existed", need.Subject)
		pods := []*sighting{subject}
		if subject.Kind != "Pod" {
			if selector, err = scenario.PodSelector(subject.State); err != nil {
				continue // its spec.selector is of another sort
			}
			pods = sc.find(scenario.Ref{Kind: "pod"}, need.Namespace, selector)
		}
		for _, pod := range pods {
			if state, well := stateOf(pod, made); !pod.gone {
				f.note(lasts, "a pod of %s %s", need.Subject, state)
				troubled = troubled || !well
			}
		}
	}
	return troubled
}

// noteActors notes all that could have made `fixed` come true: the steps that act, the custom objects, and the pods.
// They are needed if the subject's own pods do not explain the failure, since any of them may then be what is broken.
func (sc *scene) noteActors(f failure, made result.Result, needed bool) {
	for _, step := range sc.scenario.AllSteps() {
		if len(step.Manifests) == 0 && step.Wait == nil && step.Sleep+step.Settle == 0 && step.Fault == nil {
			f.note(needed, "step %s", step)
		}
	}
	accounts := sc.boundAccounts()
	for _, seen := range sc.objects {
		if seen.Namespace != "" && seen.Namespace != sc.own &&
			!slices.Contains(sc.scenario.KeptNamespaces(), seen.Namespace) {
			continue
		}
		ref := scenario.Ref{Kind: strings.ToLower(seen.Kind), Group: scenario.GroupOf(seen.APIVersion)}
		if !ref.BuiltIn() {
			f.note(needed, "%s/%s existed", ref.Kind, mask(seen.Name))
		} else if seen.Kind == "Pod" && !seen.gone {
			pod := podOf(seen)
			state, _ := stateOf(seen, made)
			// Where the lines are about objects, only a pod with a role can have changed them.
			acts := len(accounts) == 0 || !sc.onlyAboutObjects() ||
				slices.Contains(accounts, cmp.Or(pod.Spec.ServiceAccountName, "default"))
			f.note(needed && acts, "pod/%s %s", mask(seen.Name), state)
		}
	}
}

func (sc *scene) onlyAboutObjects() bool {
	return !slices.ContainsFunc(sc.scenario.Fixed, func(o scenario.Observation) bool { return o.Object == nil })
}

// boundAccounts lists the service accounts that a binding names. It is empty if one names a group or a user.
func (sc *scene) boundAccounts() (names []string) {
	for _, seen := range sc.objects {
		var binding rbacv1.RoleBinding
		written := func(m scenario.Manifest) bool { return m.Kind == seen.Kind && m.Name == seen.Name }
		if !strings.HasSuffix(seen.Kind, "RoleBinding") || !slices.ContainsFunc(sc.scenario.Manifests(), written) ||
			json.Unmarshal(seen.State, &binding) != nil {
			continue
		}
		for _, subject := range binding.Subjects {
			if subject.Kind != rbacv1.ServiceAccountKind {
				return nil
			}
			names = append(names, subject.Name)
		}
	}
	return names
}
