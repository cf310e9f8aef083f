// Package behaviour folds the timeline of a probe into what an application did, says how two such behaviours
// differ, and learns from a second round what varies by itself. It starts nothing.
package behaviour

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/timeline"
)

// Behaviour is how an application stood on one release.
type Behaviour struct {
	// Sightings has the lines of text that the run showed.
	Sightings []Sighting

	// move is the kind of step that has led here on the same cluster, if any. when says so to a person.
	move, when string
	// interim is set for the moment after an upgrade, when a status may not have caught up with its pods.
	interim bool
	// minor is that of the release on which an upgrade began.
	minor int
	// hooksLeftOut has the hooks of its chart that no step ran, and inert a line for each object that nothing acts on.
	hooksLeftOut, inert []string
	// answers has what the latest deployment, tests and CronJobs have said of each object.
	answers map[name]answer
	// commands has how each named kubectl step ended.
	commands []timeline.Step
	// deployed and tested say whether there has been a step for that.
	deployed, tested bool
	// obstacles has what has kept a drain from its end, and evicted the pods that drains were to move.
	obstacles map[name]answer
	evicted   []*corev1.Pod
	// upsets has what has befallen each workload's pods since the first move or, before that, since the start.
	upsets map[name]upset
	// traffic is the same for all moments of a run.
	traffic *traffic
	// installed has the manifests that made the objects, and sent those that the release would be given now.
	// They differ only in an upgrade.
	installed, sent map[name]*object
	// objects has the last state of all but pods, and that of Jobs which are gone.
	objects map[name]*object
	// pods are by the workload that they stand for, unless they have a lasting name of their own.
	// ended has those that ran to their end, and are gone.
	pods, ended map[name][]*corev1.Pod
	// fates says how each workload that had pods, or should have had, has fared.
	fates map[name]fate
	// wasReady has the workloads that had a pod that was well at some time.
	wasReady map[name]bool
	events   map[name]map[eventKind]event
	// settled is how long after the first step a pod last changed.
	settled time.Duration
}

// answer is what a step has said of an object.
type answer struct {
	timeline.Answer
	step string
}

type eventKind struct{ severity, reason string }

type event struct {
	message string
	// about is the object as an observation would name it.
	about string
}

func (s *Behaviour) names() sets.Set[name] {
	return sets.New(slices.Concat(keysOf(s.sent), keysOf(s.objects), keysOf(s.fates), keysOf(s.answers))...)
}

// allPods has a workload's pods, with those that have ended and are gone.
func (s *Behaviour) allPods(n name) []*corev1.Pod { return slices.Concat(s.pods[n], s.ended[n]) }

// rename gives objects other names. Where several get the same, the worst fate stands for all, and
// their fields are not compared, since it is not known which is which.
func (s *Behaviour) rename(to map[name]name) {
	ambiguous := func(first, _ *object) *object { return &object{first.Unstructured, true} }
	both := func(first, second []*corev1.Pod) []*corev1.Pod { return slices.Concat(first, second) }
	s.installed, s.sent = renamed(s.installed, to, ambiguous), renamed(s.sent, to, ambiguous)
	s.objects = renamed(s.objects, to, ambiguous)
	s.pods, s.ended = renamed(s.pods, to, both), renamed(s.ended, to, both)
	s.fates = renamed(s.fates, to, worse)
	s.answers = renamed(s.answers, to, func(first, second answer) answer {
		first.Rejected = cmp.Or(first.Rejected, second.Rejected)
		first.Warnings = slices.Concat(first.Warnings, second.Warnings)
		return first
	})
	s.upsets = renamed(s.upsets, to, func(first, _ upset) upset { return first })
	s.wasReady = renamed(s.wasReady, to, func(first, second bool) bool { return first || second })
	s.events = renamed(s.events, to, func(first, second map[eventKind]event) map[eventKind]event {
		maps.Copy(first, second)
		return first
	})
}

func renamed[V any](old map[name]V, to map[name]name, merge func(first, second V) V) map[name]V {
	now := map[name]V{}
	for _, n := range keysOf(old) {
		value, key := old[n], cmp.Or(to[n], n)
		if first, taken := now[key]; taken {
			value = merge(first, value)
		}
		now[key] = value
	}
	return now
}
