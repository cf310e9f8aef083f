package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Difference is one thing that differs.
type Difference struct {
	result.Difference
	name name
	// detail tells it from others of its object and sort.
	detail string
	// values is set for a field, and written if it differs in the manifests already.
	values  *[2]string
	written bool
	// failure is set if something did not work on one side.
	failure bool
	// sign is nil if no observation shows it.
	sign *sign
}

// Diff says what is different on `to`, which is another run's or a later moment of the same. It gives the objects of
// both that have random names a common one.
func Diff(from, to *Behaviour) Findings {
	c := &comparison{from: from, to: to}
	matchNames(from, to)
	c.names = from.names().Union(to.names())
	checks := []func(){c.obstacles, c.rejections, c.workloads, c.replacements, c.restarts}
	if !to.interim {
		checks = append(checks, c.presence, c.warnings, c.events, c.conditions, c.fields)
	}
	for _, check := range checks {
		check()
	}
	return c.Findings
}

// Compare says how each of the later behaviours differs from the first, what came of the traffic, and what all that
// covers. allowed is the longest gap that is accepted.
func Compare(all []*Behaviour, allowed time.Duration) Findings {
	c := &comparison{from: all[0], to: all[len(all)-1], all: all}
	for _, later := range all[1:] {
		c.merge(Diff(c.from, later), later == c.to)
	}
	c.traffic(allowed)
	c.coverage()
	// What does not work goes ahead of what is only different.
	c.Differences = putFirst(c.Differences, func(d Difference) bool { return d.failure })
	return c.Findings
}

// putFirst keeps the order among those that it moves, and among the others.
func putFirst[T any](list []T, first func(T) bool) []T {
	other := func(item T) bool { return !first(item) }
	return slices.Concat(slices.DeleteFunc(slices.Clone(list), other), slices.DeleteFunc(list, first))
}

// merge keeps a difference as it first showed. A sign of a state holds only if that lasts to the end.
func (f *Findings) merge(later Findings, last bool) {
	for _, d := range later.Differences {
		if d.sign != nil && !last && d.sign.shown.Need().IsState() && !d.sign.shown.Ever {
			d.sign = nil
		}
		same := func(known Difference) bool {
			return known.name == d.name && known.What == d.What && known.detail == d.detail
		}
		if at := slices.IndexFunc(f.Differences, same); at < 0 {
			f.Differences = append(f.Differences, d)
		} else {
			first := &f.Differences[at]
			first.sign, first.Normal = cmp.Or(first.sign, d.sign), first.Normal && d.Normal
		}
	}
	f.names = f.names.Union(later.names)
	if last {
		f.Broken = later.Broken
	}
}

type comparison struct {
	from, to *Behaviour
	// all has those two, and the moments in between.
	all []*Behaviour
	// anyRejected is set if one side alone has refused an object, which explains why others are missing there.
	anyRejected bool
	// requested says of each Service that has answered how it was asked.
	requested map[name]string
	Findings
}

// ownRelease says whether it is the application that has changed, and not Kubernetes.
func (c *comparison) ownRelease() bool {
	return c.to.move == probe.NextStep || c.to.move == probe.RollbackStep
}

// add enters a difference, and returns it to be filled in.
func (c *comparison) add(n name, what, detail, from, to string) *Difference {
	c.Differences = append(c.Differences, Difference{
		Difference: result.Difference{
			Object: n.object, Namespace: n.namespace, What: what, From: from, To: to, When: c.to.when,
		},
		name: n, detail: detail,
	})
	return &c.Differences[len(c.Differences)-1]
}

func isRejection(a answer) bool { return a.Rejected != "" }

// blocksDrains is true of a budget that needs all of its pods.
func (o *object) blocksDrains() bool {
	if o == nil || o.GetKind() != "PodDisruptionBudget" {
		return false
	}
	number := func(key string) int64 {
		value, _, _ := unstructured.NestedInt64(o.Object, "status", key)
		return value
	}
	return number("expectedPods") > 0 && number("desiredHealthy") >= number("expectedPods")
}

func (c *comparison) obstacles() {
	for _, n := range keysOf(c.to.objects) {
		if c.to.move != probe.UpgradeStep && c.to.objects[n].blocksDrains() && !c.from.objects[n].blocksDrains() {
			d := c.add(n, "blocks a drain", "", "it did not", "it needs all of its pods, and so would let none go")
			d.failure = true
		}
	}
	for _, n := range keysOf(c.to.obstacles) {
		found := c.to.obstacles[n]
		d := c.add(n, "blocks a drain", "", "no node was drained", found.Rejected)
		d.failure = true
		d.sign = stepSign(scenario.StepMatch{Name: found.step, Output: Mask(found.Object) + ": the drain"})
	}
}

func (c *comparison) rejections() {
	for _, n := range namesOf(keysOf(c.from.answers), keysOf(c.to.answers)) {
		from, to := c.from.answers[n], c.to.answers[n]
		switch {
		case strings.HasPrefix(n.object, runOf):
			c.cronRun(name{"cronjob/" + n.own(), n.namespace}, from, to)
		case from.Rejected != "" && to.Rejected != "":
			c.Broken = append(c.Broken, fmt.Sprintf("%s is rejected: %s", n, to.Rejected))
		case to.Rejected != "":
			d := c.add(n, "rejected", "", "accepted", to.Rejected)
			if n.kind() == "hook" && probe.KindOf(to.step) == probe.TestStep {
				d.What, d.From = "test fails", "it passed"
			}
			d.sign = stepSign(scenario.StepMatch{Name: to.step, Output: Mask(to.Rejected)})
			d.failure, c.anyRejected = true, c.anyRejected || probe.KindOf(to.step) != probe.TestStep
		case from.Rejected != "":
			d := c.add(n, "no longer rejected", "", from.Rejected, "accepted")
			d.failure, c.anyRejected = true, true
			if !slices.ContainsFunc(slices.Collect(maps.Values(c.to.answers)), isRejection) {
				d.sign = &sign{shown: probe.Succeeded(from.step), good: true}
			}
		}
	}
}

// cronRun has nothing to say of a Job that needs more time than it got on both sides.
func (c *comparison) cronRun(n name, from, to answer) {
	switch {
	case to.step == "", to.Unfinished && (from.Unfinished || from.step == ""):
	case from.Rejected != "" && to.Rejected != "" && !from.Unfinished:
		c.Broken = append(c.Broken, fmt.Sprintf("%s does not complete: %s", n, to.Rejected))
	case to.Rejected != "":
		before := cmp.Or(from.Rejected, "completed")
		if from.step == "" {
			before = "it did not run"
		}
		d := c.add(n, "not completed", "", before, to.Rejected)
		d.failure, d.sign = true, stepSign(scenario.StepMatch{Name: to.step, Output: Mask(n.object) + ": its Job"})
	case from.Rejected != "":
		c.add(n, "now completed", "", from.Rejected, "completed").failure = true
	}
}

func (c *comparison) warnings() {
	for _, n := range keysOf(c.to.answers) {
		from, to := c.from.answers[n], c.to.answers[n]
		for _, text := range slices.Compact(slices.Sorted(slices.Values(to.Warnings))) {
			if !slices.Contains(from.Warnings, text) && from.Rejected == "" {
				d := c.add(n, "new API warning", Mask(text), "none", text)
				d.sign = stepSign(scenario.StepMatch{Name: to.step, Warning: Mask(text)})
			}
		}
	}
}

// passingReasons come of the order in which things start or restart. They are normal if the object ends up well.
// Each older Service gets ClusterIPNotAllocated once, when the API server of 1.33 makes its IPAddress object.
var passingReasons = strings.Fields(
	`FailedScheduling FailedMount FailedAttachVolume Unhealthy NodeNotReady NetworkNotReady
	FailedCreatePodSandBox FailedToUpdateEndpoint FailedToUpdateEndpointSlices FailedToCreateEndpoint ProvisioningFailed
	FailedToRetrieveImagePullSecret CalculateExpectedPodCountFailed NoPods UnexpectedJob ClusterIPNotAllocated`)

func (c *comparison) events() {
	byReason := func(a, b eventKind) int { return strings.Compare(a.reason+a.severity, b.reason+b.severity) }
	for _, n := range keysOf(c.to.events) {
		for _, kind := range slices.SortedFunc(maps.Keys(c.to.events[n]), byReason) {
			c.event(n, kind)
		}
	}
}

// event takes only a new sort of warning for a difference, since releases add ordinary events and reword all.
func (c *comparison) event(n name, kind eventKind) {
	now := c.to.events[n][kind]
	before, known := c.from.events[n][kind]
	match := &scenario.EventMatch{Object: now.about, Namespace: n.namespace, Type: kind.severity, Reason: kind.reason}
	shown := c.sinceMove(&sign{shown: scenario.Observation{Event: match}})
	if kind.severity != corev1.EventTypeWarning {
		if !known {
			c.hints = append(c.hints, shown)
		}
		return
	}
	match.Message = Mask(now.message)
	outgrown := c.to.hasOutgrown(n, kind.reason)
	if known {
		if Mask(before.message) != match.Message && !outgrown {
			c.hints = slices.Insert(c.hints, 0, shown)
		}
		return
	}
	ran := c.to.fates[n].outcome != idle || c.to.ownsPods(n)
	passes := slices.Contains(passingReasons, kind.reason) || kind.reason == "FailedCreate" && ran
	if isBatch(n) && slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.name == n && d.failure }) {
		return // its failure says it all
	}
	d := c.add(n, "new warning event", kind.reason, "none", kind.reason+": "+now.message)
	if d.Normal = outgrown || passes && !c.to.fates[n].bad(); !outgrown {
		d.sign = shown
	}
}

// hasOutgrown says whether each pod of a workload is past the stage that such a warning is about. The warning then
// does not explain their last state, and may not come in the next run.
func (s *Behaviour) hasOutgrown(n name, reason string) bool {
	var held func(*corev1.Pod) bool
	switch reason {
	case "FailedScheduling":
		held = func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }
	case "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady":
		held = lacksSandbox
	default:
		return false
	}
	pods := s.allPods(n)
	return len(pods) > 0 && !slices.ContainsFunc(pods, held)
}

// lacksSandbox is true until the kubelet has tried to start one of a pod's containers.
func lacksSandbox(pod *corev1.Pod) bool {
	tried := func(status corev1.ContainerStatus) bool {
		waiting := status.State.Waiting
		return waiting == nil || waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing"
	}
	return !slices.ContainsFunc(containersOf(pod), tried)
}

func describeCondition(c readiness.Condition) string {
	if c.Type == "" {
		return "none"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (%s: %s)", c.Status, c.Reason, c.Message), " (: )")
}

func hasCondition(kind, status string) string {
	return fmt.Sprintf("self.status.conditions.exists(c, c.type == %q && c.status == %q)", kind, status)
}

// addedConditions are the types that some release added, and that only repeat what an older field says.
var addedConditions = strings.Fields("SuccessCriteriaMet FailureTarget DisruptionAllowed")

func (c *comparison) conditions() {
	for _, n := range keysOf(c.to.objects) {
		object := c.to.objects[n]
		if !paired(c.from.objects[n], object) {
			continue
		}
		from, to := c.from.objects[n].conditions(), object.conditions()
		for _, kind := range keysOfBoth(from, to) {
			endsJob := n.kind() == "job" && object.ref().BuiltIn() && (kind == "Complete" || kind == "Failed")
			if from[kind].Status == to[kind].Status || endsJob { // that is its fate
				continue
			}
			d := c.add(n, "condition "+kind, "", describeCondition(from[kind]), describeCondition(to[kind]))
			d.Normal = (from[kind].Type == "" || to[kind].Type == "") && object.ref().BuiltIn() &&
				slices.Contains(addedConditions, kind)
			if to[kind].Type != "" {
				d.sign = objectSign(object.calledBy(n), n, hasCondition(kind, to[kind].Status))
			}
		}
	}
}
