package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/kube"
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
	// observation holds on the new release and not on the old. It is empty if there is none.
	observation string
}

// Releases compares the timelines of a probe on two releases. They must have their secrets still in them.
func Releases(s *scenario.Scenario, fromPath, toPath string) (Findings, error) {
	from, err := read(fromPath, s)
	if err != nil {
		return Findings{}, err
	}
	to, err := read(toPath, s)
	if err != nil {
		return Findings{}, err
	}
	return (&comparison{from: from.side(installStep), to: to.side(installStep), step: installStep}).run(s), nil
}

// Upgrade compares a probe's timeline before and after its upgrade.
func Upgrade(s *scenario.Scenario, path string) (Findings, error) {
	r, err := read(path, s)
	if err != nil {
		return Findings{}, err
	}
	if r.beforeUpgrade == nil {
		return Findings{}, fmt.Errorf("%s has no upgrade", path)
	}
	c := &comparison{from: r.beforeUpgrade, to: r.side(checkAfterStep), step: checkAfterStep, upgrade: true}
	return c.run(s), nil
}

type comparison struct {
	from, to *side
	// step is the one whose answers `to` has.
	step    string
	upgrade bool
	// anyRejected is set if one side alone has refused an object, which explains why others are missing there.
	anyRejected bool
	Findings
}

func (c *comparison) run(s *scenario.Scenario) Findings {
	matchNames(c.from, c.to)
	c.names = namesOf(c.from.names(), c.to.names())
	for _, check := range []func(){
		c.rejections, c.workloads, c.replacements, c.restarts, c.presence, c.warnings, c.events, c.conditions, c.fields,
	} {
		check()
	}
	c.coverage(s)
	return c.Findings
}

// add enters a difference, and returns it to be filled in.
func (c *comparison) add(n name, what, detail, from, to string) *Difference {
	c.Differences = append(c.Differences, Difference{
		Difference: result.Difference{Object: n.object, Namespace: n.namespace, What: what, From: from, To: to},
		name:       n, detail: detail,
	})
	return &c.Differences[len(c.Differences)-1]
}

func (c *comparison) rejections() {
	for _, n := range namesOf(keysOf(c.from.answers), keysOf(c.to.answers)) {
		switch from, to := c.from.answers[n].Rejected, c.to.answers[n].Rejected; {
		case from != "" && to != "":
			c.Broken = append(c.Broken, fmt.Sprintf("%s is rejected: %s", n, to))
		case to != "":
			d := c.add(n, "rejected", "", "accepted", to)
			d.observation = fmt.Sprintf("step: {name: %s, output: %s}", c.step, draft.Mask(to))
			d.failure, c.anyRejected = true, true
		case from != "":
			c.add(n, "no longer rejected", "", from, "accepted").failure, c.anyRejected = true, true
		}
	}
}

func (c *comparison) warnings() {
	for _, n := range keysOf(c.to.answers) {
		from, to := c.from.answers[n], c.to.answers[n]
		for _, text := range to.Warnings {
			if !slices.Contains(from.Warnings, text) && from.Rejected == "" {
				d := c.add(n, "new API warning", draft.Mask(text), "none", text)
				d.observation = fmt.Sprintf("step: {name: %s, warning: %s}", c.step, draft.Mask(text))
			}
		}
	}
}

// passingReasons come of the order in which things start or restart. They are normal if the object ends up well.
var passingReasons = strings.Fields(`FailedScheduling FailedMount FailedAttachVolume Unhealthy NodeNotReady NetworkNotReady
	FailedCreatePodSandBox FailedToUpdateEndpoint FailedToUpdateEndpointSlices FailedToCreateEndpoint ProvisioningFailed
	FailedToRetrieveImagePullSecret CalculateExpectedPodCountFailed NoPods`)

func (c *comparison) events() {
	for _, n := range keysOf(c.to.warnings) {
		for _, reason := range slices.Sorted(maps.Keys(c.to.warnings[n])) {
			if _, known := c.from.warnings[n][reason]; known {
				continue
			}
			event, ran := c.to.warnings[n][reason], c.to.fates[n].outcome != idle || c.to.ownsPods(n)
			d := c.add(n, "new warning event", reason, "none", reason+": "+event.message)
			d.Normal = !c.to.fates[n].bad() && (slices.Contains(passingReasons, reason) || reason == "FailedCreate" && ran)
			d.observation = fmt.Sprintf("event: {object: %s%s, type: Warning, reason: %q}", event.about, draft.In(n.namespace), reason)
			if c.upgrade {
				d.observation += "\n    since: " + upgradeStep
			}
		}
	}
}

func describeCondition(c kube.Condition) string {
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
				d.observation = objectLine(object.ref().KindName()+"/"+n.own(), n,
					fmt.Sprintf("self.status.conditions.exists(c, c.type == %q && c.status == %q)", kind, to[kind].Status))
			}
		}
	}
}
