package behaviour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Oracle is a way to tell that a run has gone wrong.
type Oracle string

// The oracles. All but the first compare the run with clean ones.
const (
	Signature    Oracle = "signature"
	Crash        Oracle = "crash"
	NeverSettles Oracle = "never-settles"
	EndState     Oracle = "end-state"
	Writes       Oracle = "writes"
)

// Baseline is some runs with no fault. It expects only what all of them agree on.
type Baseline struct {
	Clean []Conduct
	// Since names the scenario's first step.
	Since string
}

// Deviation is one way in which a run differs from the clean ones.
type Deviation struct {
	Oracle Oracle
	// Step is the checkpoint that shows it.
	Step string
	// Symptom is the same for the same damage in any run, and has no values in it.
	Symptom string
	// Was says how it is in the clean runs, and Is how in this one.
	Was, Is string
	// Final is set if waiting cannot undo it.
	Final bool
	// shown holds on this run, and not on the clean ones. It is nil if no line can show it.
	shown *scenario.Observation
}

// Signatures tells this run from the clean ones, once the named settle step has ended. Both are nil if no line can.
func (d Deviation) Signatures(step string) (bug, fixed []scenario.Observation) {
	if d.Oracle == NeverSettles {
		gaveUp := scenario.Observation{Step: &scenario.StepMatch{Name: step, ExitCode: new(1)}}
		return []scenario.Observation{gaveUp}, []scenario.Observation{probe.Succeeded(step)}
	} else if d.shown == nil {
		return nil, nil
	}
	lines := func(line scenario.Observation) []scenario.Observation {
		if line.Absent || !line.Ever {
			line.For = scenario.Duration(2 * time.Second)
		}
		return []scenario.Observation{probe.Ended(step), line}
	}
	return lines(*d.shown), lines(not(*d.shown))
}

// At returns the deviations of one checkpoint of a run, the most serious first.
func (b Baseline) At(run Conduct, c *Checkpoint) []Deviation {
	check := checking{Checkpoint: c, since: b.Since}
	for _, clean := range b.Clean {
		at := slices.IndexFunc(clean, func(other *Checkpoint) bool { return other.Step == c.point() })
		if at < 0 {
			return nil
		}
		check.clean = append(check.clean, clean[at])
		// A controller that is not given the time for a piece of work may leave it out.
		check.hurried = check.hurried || slices.ContainsFunc(clean[:at], func(earlier *Checkpoint) bool {
			return !slices.ContainsFunc(run, func(taken *Checkpoint) bool { return taken.Step == earlier.Step })
		})
	}
	check.crashes()
	if c.Unsettled != "" {
		check.add(Deviation{Oracle: NeverSettles, Symptom: "it does not settle", Was: "it settles", Is: c.Unsettled})
		return check.found
	}
	check.presence()
	check.fields()
	check.writes()
	return putFirst(check.found, func(d Deviation) bool { return d.shown != nil })
}

// checking compares a checkpoint with the same of the clean runs.
type checking struct {
	*Checkpoint
	clean   []*Checkpoint
	since   string
	hurried bool
	found   []Deviation
}

func (c *checking) add(d Deviation) {
	d.Step = c.Step
	c.found = append(c.found, d)
}

// agreed returns what all clean runs say, if they say the same.
func agreed[T comparable](clean []*Checkpoint, of func(*Checkpoint) T) (value T, same bool) {
	value = of(clean[0])
	return value, !slices.ContainsFunc(clean, func(other *Checkpoint) bool { return of(other) != value })
}

// line is about the objects of a name or a pattern.
func (c *checking) line(n name, cel string) scenario.Observation {
	ref := scenario.Ref{Kind: n.kind()}
	for _, known := range append([]*Checkpoint{c.Checkpoint}, c.clean...) {
		for other, found := range known.refs {
			if other.sameSort(n) && !found.BuiltIn() {
				ref = found
			}
		}
	}
	match := &scenario.ObjectMatch{Ref: ref.KindName() + "/" + n.own(), Namespace: n.namespace, CEL: cel}
	return scenario.Observation{Object: match}
}

func atLeast(line scenario.Observation, count int) scenario.Observation {
	if count > 1 {
		line.Count = count
	}
	return line
}

func (c *checking) crashes() {
	for _, n := range keysOf(c.Checkpoint.crashes) {
		if slices.ContainsFunc(c.clean, func(clean *Checkpoint) bool { return clean.crashes[n] != "" }) {
			continue
		}
		shown := scenario.Observation{
			Object: &scenario.ObjectMatch{Ref: podPattern(n), Namespace: n.namespace, CEL: crashedItself},
			Ever:   true, Since: c.since,
		}
		c.add(Deviation{
			Oracle: Crash, Symptom: fmt.Sprint(n, " crashes by itself"), Final: true, shown: &shown,
			Was: fmt.Sprint(n, " keeps running"), Is: fmt.Sprint(n, ": ", c.Checkpoint.crashes[n]),
		})
	}
}

// madeUp lists the names that only some clean runs have. Others of their sort are taken to be made up too.
func (c *checking) madeUp() (names []name) {
	for _, clean := range c.clean {
		for n := range clean.objects {
			if _, same := agreed(c.clean, func(other *Checkpoint) bool { return other.objects[n] != nil }); !same {
				names = append(names, n)
			}
		}
	}
	return namesOf(names)
}

func (c *checking) presence() {
	madeUp := c.madeUp()
	isMadeUp := func(n name) bool {
		return slices.Contains(madeUp, n) || c.clean[0].objects[n] == nil && slices.ContainsFunc(madeUp, n.sameSort)
	}
	all := namesOf(keysOf(c.objects), keysOf(c.clean[0].objects), madeUp)
	var pooled []name
	for _, n := range all {
		if !isMadeUp(n) {
			c.count(n, func(other name) bool { return other == n })
			continue
		} else if slices.ContainsFunc(pooled, n.sameSort) {
			continue
		}
		inPool := func(other name) bool { return n.sameSort(other) && isMadeUp(other) }
		pattern := n.own()
		for _, other := range all {
			if inPool(other) {
				pattern = commonPattern(pattern, other.own())
			}
		}
		pooled = append(pooled, n)
		c.count(name{n.kind() + "/" + pattern, n.namespace}, inPool)
	}
}

// count compares how many objects there are under the names that go by a pattern.
func (c *checking) count(pattern name, includes func(name) bool) {
	of := func(at *Checkpoint) (count int) {
		for n, objects := range at.objects {
			if includes(n) {
				count += len(objects)
			}
		}
		return count
	}
	was, same := agreed(c.clean, of)
	is := of(c.Checkpoint)
	if !same || is == was {
		return
	}
	// A pattern may match others too, which a line then counts.
	expected := was
	if strings.Contains(pattern.own(), "*") {
		expected += len(slices.DeleteFunc(slices.Clone(c.recorded), func(n name) bool {
			return !n.sameSort(pattern) || !scenario.MatchName(pattern.own(), n.own())
		})) - is
	}
	describe := func(count int) string {
		if was+is > 1 {
			return fmt.Sprintf("%s: there are %d", pattern, count)
		}
		return fmt.Sprint(pattern, map[int]string{0: " does not exist", 1: " exists"}[count])
	}
	d := Deviation{Oracle: EndState, Was: describe(was), Is: describe(is)}
	if is > was {
		d.Symptom, d.shown = fmt.Sprint(pattern, " is one too many"), new(atLeast(c.line(pattern, ""), expected+1))
	} else {
		d.Symptom, d.shown = fmt.Sprint(pattern, " is missing"), new(not(atLeast(c.line(pattern, ""), expected)))
	}
	c.add(d)
}

// writes does not mind an object that is made once more on the way, since any work may be begun twice. It minds the
// loss of one that was in use, and work that is left out.
func (c *checking) writes() {
	for _, n := range keysOf(c.clean[0].made) {
		made, sameMade := agreed(c.clean, func(clean *Checkpoint) int { return clean.made[n] })
		lost, sameLost := agreed(c.clean, func(clean *Checkpoint) int { return clean.lost[n] })
		line := c.line(n, "")
		line.Ever, line.Since = true, c.since
		describe := func(made int) string { return fmt.Sprintf("%s was created %s", n, times(made)) }
		d := Deviation{Oracle: Writes, Was: describe(made), Is: describe(c.made[n])}
		switch {
		case !sameMade || !sameLost:
		case c.lost[n] > lost && c.made[n] > made && !strings.HasSuffix(n.object, "*"):
			d.Symptom, d.shown = fmt.Sprint(n, " is deleted while in use, and made again"), new(atLeast(line, made+1))
			d.Final = true
			c.add(d)
		case c.made[n] < made && !c.hurried && !c.missed && len(c.objects[n]) == len(c.clean[0].objects[n]):
			d.Symptom, d.shown = fmt.Sprint(n, " is created too seldom"), new(not(atLeast(line, made)))
			c.add(d)
		}
	}
}

func times(n int) string {
	return cmp.Or(map[int]string{1: "once", 2: "twice"}[n], fmt.Sprint(n, " times"))
}
