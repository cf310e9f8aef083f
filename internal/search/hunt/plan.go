package hunt

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Injection is a fault at a step's boundary.
type Injection struct {
	// After counts the steps before it.
	After int `json:"after"`
	// Into, for a fault that strikes while the user's own command runs, counts from the last step.
	Into time.Duration `json:"into,omitempty"`
	// Fault is the inside of its mapping, as YAML.
	Fault string `json:"fault"`
	// Cause is set for one that is aimed at what the controller did in a clean run.
	Cause Cause `json:"cause,omitempty"`
	// Hurries, if above After, counts to the step up to which nothing waits for things to settle.
	Hurries int `json:"hurries,omitempty"`
}

func (i Injection) String() string {
	if i.Into > 0 {
		return fmt.Sprintf("{%s} %s into the command", i.Fault, i.Into)
	} else if i.After == 0 {
		return "{" + i.Fault + "} before step 1"
	}
	return fmt.Sprintf("{%s} after step %d", i.Fault, i.After)
}

// inject words a fault as File stores it.
func inject(after int, fault scenario.Fault) Injection {
	text, _ := load.Marshal(scenario.Encode(fault)) // it is made of plain values
	return Injection{After: after, Fault: strings.TrimSuffix(strings.TrimPrefix(string(text), "{"), "}\n")}
}

func (i Injection) step() (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte("fault: {"+i.Fault+"}"), &document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// kind is the fault's key.
func (i Injection) kind() string {
	kind, _, _ := strings.Cut(i.Fault, ":")
	return kind
}

// Candidate is faults to try together.
type Candidate []Injection

// Strings words each fault.
func (c Candidate) Strings() (texts []string) {
	for _, injection := range c {
		texts = append(texts, injection.String())
	}
	return texts
}

func (c Candidate) String() string { return strings.Join(c.Strings(), " and ") }

// Kind is its cause, its sort of fault, or "pairs".
func (c Candidate) Kind() string {
	if c[0].Cause != "" {
		return string(c[0].Cause)
	} else if len(c) == 1 {
		return c[0].kind()
	}
	return "pairs"
}

// Check says why a candidate that was read from a file cannot be one of the scenario's.
func (c Candidate) Check(s *scenario.Scenario) error {
	if len(c) == 0 {
		return errors.New("a candidate has no fault")
	}
	for _, injection := range c {
		last := len(s.Steps)
		if injection.Cause == OldView {
			last++ // it may follow the settle step that Watched adds
		}
		if _, err := injection.step(); err != nil || injection.After < 0 || injection.After > last {
			return fmt.Errorf("the scenario cannot have the fault %s", injection)
		}
	}
	return nil
}

// draw is a number that depends on the candidate and the seed alone, so that two plans agree on all that they have in
// common.
func (c Candidate) draw(seed uint64) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, seed, c.String()))
	return binary.BigEndian.Uint64(sum[:])
}

// Kinds are the faults that a plan can have.
var Kinds = strings.Fields("restart kill stop reboot drain drop dns api")

// outage is how long a fault lasts that does not end by itself.
const outage = scenario.Duration(10 * time.Second)

// maxPairs bounds a plan. At a few runs a minute, it is more than a day's work.
const maxPairs = 5000

// Plan lists what to try, in order: each plain fault at each boundary, then faults on API writes, and then pairs.
// kinds, if set, leaves the other faults out.
func Plan(s *scenario.Scenario, a Activity, seed uint64, kinds []string) []Candidate {
	inOrder := func(group []Candidate) []Candidate { return shuffled(ofKinds(group, kinds), seed) }
	var plain []Candidate
	addAt := func(after int, into time.Duration, b Boundary) {
		var here []Candidate
		for _, fault := range plainFaults(s, a, b) {
			if s.HasCommand() && after > s.CommandAt() && cutsOffCommand(fault) {
				continue
			}
			injection := inject(after, fault)
			injection.Into = into
			here = append(here, Candidate{injection})
		}
		plain = append(plain, inOrder(here)...)
	}
	for _, moment := range a.Moments {
		addAt(len(s.Steps), moment.Into, moment.Boundary)
	}
	// Late boundaries come first, since more has been built up by then.
	for step, boundary := range slices.Backward(a.Boundaries) {
		addAt(step+1, 0, boundary)
	}
	single := slices.Clone(plain)
	for _, group := range apiFaults(a) {
		single = append(single, inOrder(group)...)
	}
	var pairs []Candidate
	for i, first := range plain {
		for _, second := range single[i+1:] {
			// A reboot would end the other fault before its time.
			if first[0].kind() != "reboot" && second[0].kind() != "reboot" {
				pairs = append(pairs, Candidate{second[0], first[0]})
			}
		}
	}
	return append(single, shuffled(pairs, seed)[:min(len(pairs), maxPairs)]...)
}

// shuffled sorts candidates by their draws, each of which it makes only once.
func shuffled(plan []Candidate, seed uint64) []Candidate {
	draws := map[*Injection]uint64{}
	for _, c := range plan {
		draws[&c[0]] = c.draw(seed)
	}
	slices.SortFunc(plan, func(a, b Candidate) int { return cmp.Compare(draws[&a[0]], draws[&b[0]]) })
	return plan
}

// ofKinds drops the candidates that have a fault of another kind. With no kinds, it keeps all.
func ofKinds(plan []Candidate, kinds []string) []Candidate {
	unwanted := func(i Injection) bool { return len(kinds) > 0 && !slices.Contains(kinds, i.kind()) }
	return slices.DeleteFunc(plan, func(c Candidate) bool { return slices.ContainsFunc(c, unwanted) })
}

// cutsOffCommand says whether a fault takes the API server from the user's command. A test that then fails has found
// nothing but that.
func cutsOffCommand(f scenario.Fault) bool {
	return f.Restart == "apiserver" || f.Kill == "etcd" || f.Reboot == "node/"+scenario.NodeName(0, 1)
}

// writers has all who wrote.
func (a Activity) writers() sets.Set[Target] {
	all := sets.New[Target]()
	for write := range a.Writes {
		all.Insert(write.Client)
	}
	return all
}

// plainFaults are those that Kubernetes and its workloads are meant to come through.
func plainFaults(s *scenario.Scenario, a Activity, b Boundary) []scenario.Fault {
	faults := []scenario.Fault{{Restart: "apiserver"}, {Kill: "etcd"}}
	writers := a.writers()
	add := func(fault scenario.Fault) { faults = append(faults, fault) }
	for _, component := range []string{"controller-manager", "scheduler"} {
		if writers.Has(Target{Name: component}) {
			add(scenario.Fault{Kill: component})
		}
	}
	if writers.Has(Target{Name: "controller-manager"}) {
		add(scenario.Fault{Stop: "controller-manager", For: outage})
	}
	several := len(s.Cluster.NodeNames()) > 1
	hasBarePod := slices.ContainsFunc(s.Manifests(), func(m scenario.Manifest) bool { return m.Kind == "Pod" })
	for _, node := range a.Nodes {
		on := ""
		if several {
			on = node
		}
		add(scenario.Fault{Restart: "kubelet", Node: on})
		add(scenario.Fault{Restart: "runtime", Node: on})
		if !b.Fragile {
			add(scenario.Fault{Reboot: "node/" + node})
		}
		if several && !b.Fragile && !hasBarePod {
			add(scenario.Fault{Drain: "node/" + node, For: outage})
		}
	}
	for _, pods := range b.Restartable {
		add(scenario.Fault{Kill: pods.Name, Namespace: pods.Namespace})
		if writers.Has(pods) {
			add(scenario.Fault{
				Drop: &scenario.Traffic{From: pods.Name, To: "apiserver"}, Namespace: pods.Namespace, For: outage,
			})
		}
	}
	if s.NeedsServices() && len(b.Restartable) > 0 {
		add(scenario.Fault{DNS: &scenario.DNSFault{Name: "*", Answer: "servfail"}, For: outage})
	}
	return faults
}

// repeats is how many of a pod's writes of one sort are each tried. Of a component's, only the first is.
const repeats = 3

// faultsAt has the ways to strike the write that follows so many of its sort.
func faultsAt(write Write, after int) (crash, lost, refused scenario.APIFault) {
	which := scenario.APIFault{Verb: write.Verb, Resource: write.Resource, Times: 1, After: after}
	crash, lost, refused = which, which, which
	crash.Crash, lost.LoseReply, refused.Error = true, true, http.StatusInternalServerError
	return crash, lost, refused
}

// apiFaults returns groups of candidates, the most promising first.
func apiFaults(a Activity) (groups [5][]Candidate) {
	add := func(group int, client Target, fault scenario.APIFault, lasting scenario.Duration) {
		fault.Client = client.Name
		candidate := Candidate{inject(0, scenario.Fault{API: &fault, Namespace: client.Namespace, For: lasting})}
		if !slices.ContainsFunc(groups[group], func(other Candidate) bool { return other[0] == candidate[0] }) {
			groups[group] = append(groups[group], candidate)
		}
	}
	for write, count := range a.Writes {
		crashes, others, stale, tried := 0, 1, 2, min(count, repeats)
		if !scenario.IsPods(write.Client.Name) {
			crashes, others, stale, tried = 3, 4, 4, 1
		}
		for after := range tried {
			crash, lost, refused := faultsAt(write, after)
			if write.Client.Name != scenario.KubeProxy {
				add(crashes, write.Client, crash, 0)
			}
			add(others, write.Client, lost, 0)
			add(others, write.Client, refused, 0)
		}
		if write.Client.Name != "kubelet" {
			add(stale, write.Client, scenario.APIFault{Resource: write.resource(), Stale: true}, outage)
		}
	}
	return groups
}

// Shard returns part index, from 1, of count. Parts are disjoint even if their plans differ a little.
func Shard(plan []Candidate, index, count int) []Candidate {
	return slices.DeleteFunc(slices.Clone(plan),
		func(c Candidate) bool { return int(c.draw(0)%uint64(count)) != index-1 })
}

// Alike says whether two plans answer the same question: most of their single faults are the same, and in the
// same order. Two clean runs may differ in a write or two.
func Alike(a, b []Candidate) bool {
	singles := func(plan []Candidate) (texts []string) {
		for _, c := range plan {
			if len(c) == 1 {
				texts = append(texts, c.String())
			}
		}
		return texts
	}
	within := func(texts, others []string) []string {
		return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !slices.Contains(others, text) })
	}
	first, second := singles(a), singles(b)
	common := within(first, second)
	return slices.Equal(common, within(second, first)) && 3*len(common) >= 2*max(len(first), len(second))
}
