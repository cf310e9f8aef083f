package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

const (
	// creationLimit is how long a pod may take to be created, with no word of a problem, before that counts as its own
	// doing.
	creationLimit = 150 * time.Second
	// stragglerLimit is how long after the last step a new pod still starts an absence anew.
	stragglerLimit = 30 * time.Second
)

// subject follows the objects that a line is about, whatever state they are in. It knows whether there was anything to
// see.
type subject struct {
	claim
	line scenario.Observation
	need scenario.Need
	// watch is that of its kind. selector is nil until the workload that has it is seen.
	watch    sources
	selector labels.Selector

	members []*object
	known   map[*object]bool
	// named has the last object of its kind that has had each name, whether that is a member or not.
	named map[string]*object
	// mentioned has the names that events or log lines have shown, of objects that may not be recorded.
	mentioned map[string]bool

	// unaccounted caches why a subject with no members is blind, for a world of so many objects.
	unaccounted string
	accountedAt int
}

// newSubject is for a line about objects that are recorded. Another line has a nil subject.
func newSubject(c claim, o scenario.Observation) (s *subject, err error) {
	need := o.Need()
	s = &subject{
		claim: c, line: o, need: need, accountedAt: -1,
		known: map[*object]bool{}, named: map[string]*object{}, mentioned: map[string]bool{},
	}
	s.watch = newSources(c.run,
		scenario.Need{Source: scenario.Objects, Subject: scenario.Subject{Ref: need.Ref, Namespace: need.Namespace}})
	if need.Owner.Kind == "" {
		s.selector, err = labels.Parse(need.Selector)
	}
	return s, err
}

func (s *subject) observe(e *timeline.Entry) {
	if s == nil {
		return
	}
	s.watch.observe(e)
	switch latest := s.run.world.latest; {
	case e.Object == nil || latest == nil || !s.run.inScope(s.need.Namespace, latest.namespace):
	case s.need.Owner.Name == latest.name && s.need.Owner.Means(latest.apiVersion, latest.kind):
		s.selector, _ = scenario.PodSelector(e.Object.State) // one that cannot be read stays unknown
		s.accountedAt = -1
		for _, o := range s.run.world.all {
			s.consider(o)
		}
	default:
		s.consider(latest)
	}
}

func (s *subject) consider(o *object) {
	if !s.need.Ref.Means(o.apiVersion, o.kind) || !s.run.inScope(s.need.Namespace, o.namespace) {
		return
	}
	s.named[o.name] = o
	if s.known[o] || s.selector == nil || !scenario.MatchName(s.need.Ref.Name, o.name) {
		return
	}
	if kind, name := o.controller(); kind != "" && s.need.Disowns(strings.ToLower(kind)+"/"+name) {
		return
	}
	selector := s.selector
	if s.need.Source == scenario.Objects {
		selector = labels.NewSelector().Add(identifying(selector)...)
	}
	if selector.Matches(labels.Set(o.Metadata.Labels)) {
		s.members, s.known[o] = append(s.members, o), true
	}
}

// byLabels says whether a name alone does not make an object a member.
func (s *subject) byLabels() bool { return s != nil && s.need.Selector+s.need.Owner.Kind != "" }

// has says whether the object that an event or a log line names is known to be a member.
func (s *subject) has(name string) bool { return !s.byLabels() || s.known[s.named[name]] }

// hasLost says whether a member no longer has the labels by which a line about text has picked it.
func (s *subject) hasLost(o *object) bool {
	return s.byLabels() && s.known[o] && s.selector != nil && !s.selector.Matches(labels.Set(o.Metadata.Labels))
}

// mention notes an object that an event or a log line has named, where the name alone makes it a member.
func (s *subject) mention(name string) {
	if s != nil && !s.byLabels() {
		s.mentioned[name] = true
	}
}

// witness says in a clause how many things were read of the members. read has that count for each name.
func (s *subject) witness(read map[string]int, things, preposition string) string {
	if s.empty() {
		return fmt.Sprintf("watched for %ss %s a %s, and none came", things, preposition, s.need.Subject)
	}
	total := 0
	for name, count := range read {
		if s.has(name) {
			total += count
		}
	}
	if s == nil {
		return "read " + counted(total, things)
	}
	return fmt.Sprintf("read %s %s %s", counted(total, things), preposition, s)
}

// asksExistence says whether a line asks only whether there is such an object.
func asksExistence(o scenario.Observation) bool {
	return o.Object != nil && o.Object.CEL == "" || o.Pod != nil && o.Pod.Phase+o.Pod.Waiting == "" &&
		o.Pod.Ready == nil
}

// required is the origin that a subject must have, if it is to be evidence that it never came.
func (s *subject) required() origin {
	pod := s.line.Pod
	asksIfItRuns := s.line.Ready != nil ||
		pod != nil && (pod.Phase == "Running" || pod.Phase == "Succeeded" || pod.Ready != nil && *pod.Ready)
	switch {
	case asksExistence(s.line), s.role == awaited:
	case s.role == showsBug && !s.line.Absent:
		return derived
	case s.role != showsBug && s.line.Absent && s.need.Source == scenario.PodLogs:
		return written + 1 // no log was read
	case s.role != showsBug && s.line.Absent && !asksIfItRuns:
		return written
	}
	return possible
}

// missing says why it is no evidence that the subject never existed, or is empty.
func (s *subject) missing() string {
	if s.accountedAt == len(s.run.world.all) || s.selector == nil {
		return s.unaccounted
	}
	s.accountedAt, s.unaccounted = len(s.run.world.all), ""
	switch found, slip := s.run.originOf(s.run.wanted(s.need.Subject, s.selector)); {
	case found >= s.required():
	case slip != "":
		s.unaccounted = fmt.Sprintf("there never was a %s; did you mean %s?", s.need.Subject, slip)
	case !s.watch.listening: // so it may have existed
	case found == unmade:
		s.unaccounted = fmt.Sprintf(
			"there never was a %s, and nothing in the scenario makes one; check its name, labels and namespace",
			s.need.Subject)
	default:
		s.unaccounted = fmt.Sprintf("there never was a %s, so this line has watched nothing; wait for one in a step, "+
			"or ask about the object that makes it", s.need.Subject)
	}
	return s.unaccounted
}

func (s *subject) covers(now time.Duration) (c coverage) {
	switch {
	case s == nil:
	case len(s.members) == 0 && len(s.mentioned) == 0:
		c.blind = s.missing()
	case len(s.members) == 0 || asksExistence(s.line):
	case s.need.Source == scenario.PodLogs:
		c = s.coversLogs(now)
	case s.line.Absent && s.role != awaited:
		c = s.coversStarts(now)
	}
	if s != nil && s.run.hasty {
		c.from = 0 // the run did not wait for it
	}
	return c
}

// beingCreated says whether a pod that has not started still will, as far as anybody has said.
func (s *subject) beingCreated(pod *object, now time.Duration) bool {
	return s.run.world.creating[pod] && !s.expectsWaiting && !s.run.obstructed() && !s.run.hasty &&
		now-pod.born < s.run.scenario.Stretch(creationLimit)
}

func (s *subject) straggles(o *object) bool {
	return o != s.members[0] && s.run.judging && o.born > s.run.from+s.run.scenario.Stretch(stragglerLimit)
}

// replaces says whether a pod has come after the last step, and another like it has been deleted since. So the steps
// did not make it. One of a new template comes of their rollout.
func (s *subject) replaces(pod *object) bool {
	return s.run.judging && pod.born > s.run.from && slices.ContainsFunc(s.members, func(o *object) bool {
		gone := min(o.left, o.ended)
		return gone != never && gone > s.run.from && o.twinOf(pod.PodView)
	})
}

// coversStarts lets an absence begin once its subject is there, and each of its pods has started.
func (s *subject) coversStarts(now time.Duration) (c coverage) {
	if s.required() > possible {
		c.from = s.members[0].born
	}
	for _, o := range s.members {
		switch {
		case !o.isPod() || s.expectsWaiting || s.straggles(o):
		case s.beingCreated(o, now):
			c.blind = fmt.Sprintf("%s is still being created", o)
		case s.initializes(o, now):
			c.blind = fmt.Sprintf("%s still runs its init containers", o)
		default:
			c.from = max(c.from, o.created, o.lastStart())
		}
	}
	return c
}

// initializes says whether a pod is on its way to its containers, with no trouble so far.
func (s *subject) initializes(pod *object, now time.Duration) bool {
	return pod.Status.Phase == "Pending" && len(pod.ran) > 0 && len(pod.Spec.InitContainers) > 0 && pod.lives() &&
		!pod.crashed() && pod.restarts() == 0 && !s.run.world.reported[pod.objectKey] && !s.run.obstructed() &&
		!s.run.hasty && now-pod.born < s.run.scenario.Stretch(creationLimit)
}

// coversLogs needs each container to have run, and one of them to have been there for the trigger.
func (s *subject) coversLogs(now time.Duration) (c coverage) {
	if blind := s.lacksContainer(); blind != "" || s.role == awaited || !s.line.Absent && s.role != showsBug {
		return coverage{blind: blind}
	}
	needsAll := s.line.Absent && s.role != showsBug && !s.expectsWaiting
	var last *object
	for _, pod := range s.members {
		ran, idle := s.ranAt(pod)
		switch {
		case s.straggles(pod):
		case idle == "":
			c.from = max(c.from, ran)
		case s.beingCreated(pod, now), needsAll && pod.ended == never:
			c.blind = fmt.Sprintf("the container %s of %s has not run, so it has no log to read; the pod %s",
				idle, pod, pod.PodView)
		}
		if (idle == "" || len(pod.ran) > 0 || !needsAll) && (last == nil || pod.ended > last.ended) {
			last = pod
		}
	}
	switch {
	case c.blind != "":
	case last == nil:
		c.blind = fmt.Sprintf("no container of %s ever ran, so there is no log to read", s.need.Subject)
	case last.ended < s.run.causeOf(s.line) && !s.run.asksAboutEnds():
		c.blind = fmt.Sprintf("%s had ended before the last step that acts, so its log says nothing of that step; "+
			"keep it running, or mark an earlier step `trigger: true`", last)
	}
	return c
}

func (s *subject) lacksContainer() string {
	var names []string
	for _, pod := range s.members {
		for _, container := range pod.declared() {
			if scenario.MatchName(s.need.Container, container.Name) {
				return ""
			}
			names = append(names, container.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has no container %q%s",
		s.members[0], s.need.Container, scenario.Suggest(s.need.Container, names))
}

// ranAt says when the last of the containers that the line reads had run, or names one that has not.
func (s *subject) ranAt(pod *object) (at time.Duration, idle string) {
	if pod.namespace == "kube-system" && strings.HasSuffix(strings.TrimRight(pod.name, "23"), "-control-plane") {
		return 0, "" // the control plane runs, whatever its mirror pods say so far
	}
	for _, container := range pod.declared() {
		ran, known := pod.ran[container.Name]
		switch {
		case !scenario.MatchName(s.need.Container, container.Name):
		case !known:
			return 0, container.Name
		default:
			at = max(at, ran)
		}
	}
	return at, ""
}

// String says how many members it has had, as in "3 pods".
func (s *subject) String() string {
	names := map[string]bool{}
	for _, o := range s.members {
		names[o.name] = true
	}
	kind := s.need.Ref.Kind
	if len(s.members) > 0 {
		kind = strings.ToLower(s.members[0].kind)
	} else {
		names = s.mentioned
	}
	if len(names) != 1 {
		return counted(len(names), strings.TrimSuffix(kind, "s"))
	}
	for name := range names {
		kind += "/" + name
	}
	return kind
}

func (s *subject) empty() bool { return s != nil && len(s.members)+len(s.mentioned) == 0 }

// remaining counts the members that are not being deleted.
func (s *subject) remaining() (count int) {
	if s == nil {
		return 0
	}
	for _, o := range s.members {
		if o.left == never {
			count++
		}
	}
	return count
}
