package inert

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// question is what a line asks, itself or through the step that it reads.
type question struct {
	scenario.Need
	line scenario.Observation
	// text names the fields that it reads. whole is set if it goes by the whole status, as readiness does.
	text  string
	whole bool
	// holds is how it has come out, and lasting is set if it says that something stays so.
	holds, lasting bool
	// inPod is set for the end of a command in a pod.
	inPod bool
}

func (r *Run) questionsOf(line scenario.Observation, holds bool) (all []question) {
	for _, item := range line.AnyOf {
		item.For = line.For
		all = append(all, r.questionsOf(item, holds)...)
	}
	q := question{Need: line.Need(), line: line, holds: holds, lasting: line.For > 0}
	q.Namespace = cmp.Or(q.Namespace, r.namespace)
	switch {
	case line.Object != nil:
		q.text = line.Object.CEL
	case line.Event != nil:
		q.text = line.Event.Reason + " " + line.Event.Message
	case line.Pod != nil && line.Pod.Ready != nil:
		q.text = "status.ready"
	case line.Pod != nil && line.Pod.Phase+line.Pod.Waiting != "":
		q.text = "status"
	case line.Pod == nil:
		q.whole = q.Source == scenario.Objects
	}
	for _, step := range r.scenario.AllSteps() {
		if q.Step != "" && step.Name == q.Step {
			all = append(all, r.questionsOfStep(scenario.Filled(step, r.vars), q)...)
		}
	}
	return append(all, q)
}

// questionsOfStep is for a step that a line q reads.
func (r *Run) questionsOfStep(step scenario.Step, q question) (all []question) {
	switch {
	case step.Wait != nil:
		return r.questionsOf(*step.Wait, false)
	case r.gaveUp[step.Name] && step.Helm != nil:
		return r.questionsOfReadiness(step.Helm.Namespace)
	case r.gaveUp[step.Name] && step.Kubectl.Verb() == "rollout":
		return r.questionsOfReadiness(step.Kubectl.Namespace())
	case step.Exec != nil:
		pod, inPod := step.Exec.Pod()
		q.Subject, q.inPod = pod, inPod
		q.Namespace = cmp.Or(pod.Namespace, r.namespace)
		return []question{q}
	case step.Get != nil:
		q.text = cmp.Or(step.Get.CEL, q.Pattern)
	case step.Kubectl.Verb() == "get", step.Kubectl.Verb() == "wait":
		q.text = strings.Join(step.Kubectl, " ") + " " + q.Pattern
	default:
		return nil
	}
	q.Source = scenario.Objects
	for _, subject := range step.Subjects() {
		q.Subject = subject
		q.Namespace = cmp.Or(subject.Namespace, r.namespace)
		all = append(all, q)
	}
	for i, word := range step.Kubectl {
		if q.Ref = scenario.ParseRef(word); i > 0 && step.Kubectl[i-1] == step.Kubectl.Verb() {
			q.Namespace = cmp.Or(step.Kubectl.Namespace(), r.namespace)
			all = append(all, q)
		}
	}
	return all
}

// questionsOfReadiness is for a step that has waited in vain for the workloads of a namespace.
func (r *Run) questionsOfReadiness(namespace string) (all []question) {
	for _, kind := range []string{"pod", "persistentvolumeclaim"} {
		line := scenario.Observation{Ready: &scenario.ReadyMatch{Ref: kind, Namespace: namespace}}
		all = append(all, r.questionsOf(line, false)...)
	}
	return all
}

func (o *object) is(ref scenario.Ref) bool {
	return ref.IsKind(o.kind) && ref.InGroup(o.ref.Group) && scenario.MatchName(ref.Name, o.ref.Name)
}

func (q question) inPlaceOf(o *object) bool { return o.namespace == "" || o.namespace == q.Namespace }

func (q question) picks(o *object) bool {
	selector, err := labels.Parse(q.Selector)
	named := q.Owner.Kind == "" && o.is(q.Ref) && q.inPlaceOf(o)
	return named && err == nil && selector.Matches(labels.Set(o.Metadata.Labels))
}

func (q question) reads(fields *regexp.Regexp) bool { return q.whole || fields.MatchString(q.text) }

func (q question) matchesWarning(event timeline.Event) bool {
	want := q.line.Event
	matched, _ := regexp.MatchString(want.Message, event.Message) // checked on loading
	isWarning := event.Type == "Warning" && want.Type != "Normal"
	return matched && isWarning && (want.Reason == "" || want.Reason == event.Reason)
}
