package behaviour

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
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

// Diff says what is different on `to`. It gives the objects of both that have random names a common one.
func Diff(from, to *Behaviour) Findings {
	c := &comparison{from: from, to: to, upgrade: to.step == probe.CheckAfterStep}
	matchNames(from, to)
	c.names = namesOf(from.names(), to.names())
	for _, check := range []func(){
		c.rejections, c.workloads, c.replacements, c.restarts, c.presence, c.warnings, c.events, c.conditions, c.fields,
		c.coverage,
	} {
		check()
	}
	return c.Findings
}

type comparison struct {
	from, to *Behaviour
	upgrade  bool
	// anyRejected is set if one side alone has refused an object, which explains why others are missing there.
	anyRejected bool
	Findings
}

// add enters a difference, and returns it to be filled in.
func (c *comparison) add(n name, what, detail, from, to string) *Difference {
	c.Differences = append(c.Differences, Difference{
		Difference: result.Difference{Object: n.object, Namespace: n.namespace, What: what, From: from, To: to},
		name:       n, detail: detail,
	})
	return &c.Differences[len(c.Differences)-1]
}

func isRejection(a timeline.Answer) bool { return a.Rejected != "" }

func (c *comparison) rejections() {
	for _, n := range namesOf(keysOf(c.from.answers), keysOf(c.to.answers)) {
		switch from, to := c.from.answers[n].Rejected, c.to.answers[n].Rejected; {
		case from != "" && to != "":
			c.Broken = append(c.Broken, fmt.Sprintf("%s is rejected: %s", n, to))
		case to != "":
			d := c.add(n, "rejected", "", "accepted", to)
			d.sign = stepSign(scenario.StepMatch{Name: c.to.step, Output: Mask(to)})
			d.failure, c.anyRejected = true, true
		case from != "":
			d := c.add(n, "no longer rejected", "", from, "accepted")
			d.failure, c.anyRejected = true, true
			if !slices.ContainsFunc(slices.Collect(maps.Values(c.to.answers)), isRejection) {
				d.sign = &sign{shown: probe.Succeeded(c.to.step), good: true}
			}
		}
	}
}

func (c *comparison) warnings() {
	for _, n := range keysOf(c.to.answers) {
		from, to := c.from.answers[n], c.to.answers[n]
		for _, text := range to.Warnings {
			if !slices.Contains(from.Warnings, text) && from.Rejected == "" {
				d := c.add(n, "new API warning", Mask(text), "none", text)
				d.sign = stepSign(scenario.StepMatch{Name: c.to.step, Warning: Mask(text)})
			}
		}
	}
}

// passingReasons come of the order in which things start or restart. They are normal if the object ends up well.
var passingReasons = strings.Fields(`FailedScheduling FailedMount FailedAttachVolume Unhealthy NodeNotReady NetworkNotReady
	FailedCreatePodSandBox FailedToUpdateEndpoint FailedToUpdateEndpointSlices FailedToCreateEndpoint ProvisioningFailed
	FailedToRetrieveImagePullSecret CalculateExpectedPodCountFailed NoPods`)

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
	shown := &sign{shown: scenario.Observation{Event: match}}
	if c.upgrade {
		shown.shown.Since = probe.UpgradeStep
	}
	if kind.severity != corev1.EventTypeWarning {
		if !known {
			c.hints = append(c.hints, shown)
		}
		return
	}
	match.Message = Mask(now.message)
	if known {
		if Mask(before.message) != match.Message {
			c.hints = slices.Insert(c.hints, 0, shown)
		}
		return
	}
	ran := c.to.fates[n].outcome != idle || c.to.ownsPods(n)
	passes := slices.Contains(passingReasons, kind.reason) || kind.reason == "FailedCreate" && ran
	d := c.add(n, "new warning event", kind.reason, "none", kind.reason+": "+now.message)
	d.Normal, d.sign = passes && !c.to.fates[n].bad(), shown
}

func describeCondition(c readiness.Condition) string {
	if c.Type == "" {
		return "none"
	}
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%s (%s: %s)", c.Status, c.Reason, c.Message), " (: )"), " ")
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
		types := slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to)))
		slices.Sort(types)
		for _, kind := range slices.Compact(types) {
			endsJob := n.kind() == "job" && object.ref().BuiltIn() && (kind == "Complete" || kind == "Failed")
			if from[kind].Status == to[kind].Status || endsJob { // that is its fate
				continue
			}
			d := c.add(n, "condition "+kind, "", describeCondition(from[kind]), describeCondition(to[kind]))
			d.Normal = (from[kind].Type == "" || to[kind].Type == "") && object.ref().BuiltIn() &&
				slices.Contains(addedConditions, kind)
			if to[kind].Type != "" {
				d.sign = objectSign(object.ref().KindName()+"/"+n.own(), n,
					fmt.Sprintf("self.status.conditions.exists(c, c.type == %q && c.status == %q)", kind, to[kind].Status))
			}
		}
	}
}
