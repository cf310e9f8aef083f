package hunt

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Cause is why a candidate may do harm.
type Cause string

// The causes, in the order of a plan.
const (
	CrashAfterWrite Cause = "crash after a write"
	CrashUnaware    Cause = "crash before it sees a change"
	OldView         Cause = "old view"
	MissedState     Cause = "missed state"
	LostReply       Cause = "lost reply"
	RefusedWrite    Cause = "refused write"
)

var causeOrder = []Cause{CrashAfterWrite, CrashUnaware, OldView, MissedState, LostReply, RefusedWrite}

// covered words how many of each have been tried.
var covered = map[Cause]string{
	CrashAfterWrite: "crashed after %d of %d writes",
	CrashUnaware:    "crashed before it saw %d of %d changes",
	OldView:         "gave it %d of %d old views",
	MissedState:     "hid %d of %d brief states",
	LostReply:       "lost the reply to %d of %d writes",
	RefusedWrite:    "refused %d of %d writes",
}

// How long a view lasts. An old one must outlast the controller's start, and its wait for a lease if it has one.
const (
	heldView  = scenario.Duration(4 * time.Second)
	oldView   = scenario.Duration(8 * time.Second)
	leaseTime = scenario.Duration(20 * time.Second)
)

// Controllers lists the scenario's pods that write. With names, it lists only those, and each must be one.
func (a Activity) Controllers(names []string) ([]Target, error) {
	targets := slices.DeleteFunc(a.writers().UnsortedList(), func(t Target) bool { return !scenario.IsPods(t.Name) })
	slices.SortFunc(targets, func(a, b Target) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	if len(names) == 0 {
		return targets, nil
	}
	var known []string
	for _, target := range targets {
		known = append(known, target.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(targets, func(t Target) bool { return t.goesBy(name) }) {
			return nil, failure.Inputf("--target %s wrote nothing to the API server in a run with no fault; "+
				"those that did: %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return slices.DeleteFunc(targets, func(t Target) bool { return !slices.ContainsFunc(names, t.goesBy) }), nil
}

// goesBy also takes the name of a workload whose pods a plan names one by one.
func (t Target) goesBy(name string) bool {
	ref := scenario.ParseRef(name)
	if ref.IsKind("Deployment") || ref.IsKind("Pod") {
		return t.Name == strings.TrimSuffix(ref.Kind, "s")+"/"+ref.Name
	}
	rest, found := strings.CutPrefix(t.Name, "pod/"+ref.Name+"-")
	return found && !strings.Contains(rest, "-")
}

// aiming plans the candidates for one controller.
type aiming struct {
	*scenario.Scenario
	Activity
	// others has the other clean runs.
	others []Activity
	target Target
	plan   []Candidate
}

// Causes lists the faults that strike where a controller acted in each of the clean runs. kinds is as for Plan.
// Views need a scenario that Watched has made.
func Causes(s *scenario.Scenario, clean []Activity, targets []Target, kinds []string) []Candidate {
	a := aiming{Scenario: s, Activity: clean[0], others: clean[1:]}
	for _, a.target = range targets {
		for i := range a.Phases {
			a.atWrites(i)
			for _, resource := range slices.Sorted(slices.Values(a.Watches[a.target])) {
				a.atViews(i, resource)
			}
		}
	}
	slices.SortStableFunc(a.plan, func(x, y Candidate) int {
		return slices.Index(causeOrder, x[0].Cause) - slices.Index(causeOrder, y[0].Cause)
	})
	return ofKinds(a.plan, kinds)
}

func (a *aiming) fault(cause Cause, after int, api scenario.APIFault, lasting scenario.Duration) Injection {
	api.Client = a.target.Name
	injection := inject(after, scenario.Fault{API: &api, Namespace: a.target.Namespace, For: lasting})
	injection.Cause = cause
	return injection
}

func (a *aiming) add(injections ...Injection) { a.plan = append(a.plan, injections) }

// acts says whether the controller wrote in a phase.
func (a *aiming) acts(phase *Phase) bool {
	return slices.ContainsFunc(phase.Writes, func(w Write) bool { return w.Client == a.target })
}

// repeatsEarlier says whether a phase does just what an earlier one did, which was undone in between.
func (a *aiming) repeatsEarlier(i int) bool {
	if i < 2 {
		return false
	}
	phase, earlier, between := a.Phases[i], a.Phases[i-2], a.Phases[i-1]
	kept := func(made Change) bool {
		return !slices.ContainsFunc(between.Changes, func(c Change) bool { return c.UID == made.UID && c.Gone })
	}
	sameFile := func(x, y scenario.Step) bool { return x.Apply != nil && reflect.DeepEqual(x.Apply, y.Apply) }
	return len(a.Cluster.Record) > 0 && slices.Equal(phase.Writes, earlier.Writes) &&
		!slices.ContainsFunc(earlier.Changes, kept) &&
		slices.EqualFunc(a.Steps[phase.From:phase.To], a.Steps[earlier.From:earlier.To], sameFile)
}

// atWrites leaves out a write that not all clean runs made, and those that changed nothing.
func (a *aiming) atWrites(i int) {
	if a.repeatsEarlier(i) {
		return
	}
	phase, seen := a.Phases[i], map[Write]int{}
	for _, write := range phase.Writes {
		most := repeats
		if len(a.Cluster.Record) > 0 {
			most, _ = phase.states(write.resource())
		}
		for _, other := range a.others {
			most = min(most, other.Phases[i].count(write))
		}
		if write.Client != a.target || seen[write] >= most {
			continue
		}
		crash, lost, refused := faultsAt(write, seen[write])
		a.add(a.fault(CrashAfterWrite, phase.From, crash, 0))
		a.add(a.fault(LostReply, phase.From, lost, 0))
		a.add(a.fault(RefusedWrite, phase.From, refused, 0))
		seen[write]++
	}
}

// atViews disturbs what the controller sees of a resource, from a phase on in which it acted on that.
func (a *aiming) atViews(i int, resource string) {
	phase := a.Phases[i]
	running := phase.From > 0 && slices.Contains(a.Boundaries[phase.From-1].Restartable, a.target)
	if !running || !a.acts(phase) || len(a.Cluster.Record) == 0 {
		return
	}
	miss := scenario.APIFault{Resource: resource, MissChanges: true}
	_, most := phase.states(resource)
	own := slices.DeleteFunc(slices.Clone(phase.Writes), func(w Write) bool { return w.resource() != resource })
	if most-len(own) >= 2 && !a.repeatsEarlier(i) {
		a.add(a.fault(MissedState, phase.From, miss, outage))
	}
	step := phase.toucher(a.Scenario, resource)
	if step < 0 {
		return
	}
	if !a.repeatsEarlier(i) {
		kill := inject(phase.To, scenario.Fault{Kill: a.target.Name, Namespace: a.target.Namespace})
		a.add(a.fault(CrashUnaware, phase.From, scenario.APIFault{Resource: resource, Stale: true}, heldView), kill)
	}
	a.oldViews(i, resource, a.Steps[step].Name)
	// What a finalizer keeps cannot be missed, and the next step would meet the old object.
	leaving := func(c Change) bool { return c.isOf(resource) && c.Leaving }
	if i+1 < len(a.Phases) && !slices.ContainsFunc(phase.Changes, leaving) {
		next := a.Phases[i+1]
		if next.From == phase.To+1 && phase.settledAt(a.Scenario) == next.From &&
			next.toucher(a.Scenario, resource) >= 0 {
			both := a.fault(MissedState, phase.From, miss, heldView)
			both.Hurries = next.To
			a.add(both)
		}
	}
}

// oldViews shows what a step left, at each later time of quiet that a deletion has come before.
func (a *aiming) oldViews(i int, resource, step string) {
	lasting := oldView
	if a.Leaders[a.target] {
		lasting += leaseTime
	}
	deleted := false
	for j, later := range a.Phases[i:] {
		deleted = deleted || slices.ContainsFunc(later.Changes, func(c Change) bool { return c.Gone })
		if after := later.settledAt(a.Scenario); j > 0 && deleted && after > 0 {
			a.add(a.fault(OldView, after, scenario.APIFault{Resource: resource, ViewFrom: step}, lasting))
		}
	}
}

// Join puts the candidates that have a cause ahead of the others, and drops those of the others that they cover.
func Join(causes, others []Candidate) []Candidate {
	aimedAt := sets.New[string]()
	for _, c := range causes {
		if client, _, isWrite := strings.Cut(c[0].Fault, " verb: "); isWrite {
			aimedAt.Insert(client)
		}
	}
	covers := func(c Candidate) bool {
		client, _, isWrite := strings.Cut(c[0].Fault, " verb: ")
		return len(c) == 1 && isWrite && aimedAt.Has(client)
	}
	return slices.Concat(causes, slices.DeleteFunc(slices.Clone(others), covers))
}

// AfterWork keeps the plain faults that follow the steps of a phase, other than the install.
func AfterWork(plan []Candidate, a Activity) []Candidate {
	return slices.DeleteFunc(plan, func(c Candidate) bool {
		return len(c) > 1 || !slices.ContainsFunc(a.Phases[1:], func(p *Phase) bool { return p.To == c[0].After })
	})
}
