package behaviour

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// incidental matches a value that another run need not repeat, even if a few have: a UID, a time, an
	// address, a hash.
	incidental = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-|\d{4}-\d\d-\d\d[T ]\d\d|\d+(\.\d+){3}|` +
		`[0-9a-f]{12}|\d{10}`)
	// bookkeeping matches the fields in which a sound controller may note that something went wrong on the way.
	bookkeeping = regexp.MustCompile(`(?i)^(status|metadata\.annotations).*` +
		`(retr(y|ies)|attempt|fail|restart|error|message|reason|generation|revision|(resource|-)version|history|last)|` +
		`^spec\.nodeName$`)
)

const conditionsPath = "status.conditions."

// value is one of those at a path without its indices, so that the order of a list does not count.
type value struct{ path, text string }

// valuesOf has what the objects say, each list of them sorted.
func valuesOf(objects []*object) map[string][]value {
	all := map[string][]value{}
	for _, o := range objects {
		fields := storedFields(o)
		for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"} {
			o.part(fields, "metadata", key)
		}
		if !o.ref().BuiltIn() {
			for kind, condition := range o.conditions() {
				fields[conditionsPath+kind] = condition.Status
			}
		}
		for path, text := range fields {
			if text != "{}" && !allocated.MatchString(path) && !bookkeeping.MatchString(path) {
				all[anyItem(path)] = append(all[anyItem(path)], value{path, text})
			}
		}
	}
	for _, values := range all {
		slices.SortFunc(values, func(a, b value) int { return strings.Compare(a.text+" "+a.path, b.text+" "+b.path) })
	}
	return all
}

func textOf(values []value) string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.text)
	}
	return strings.Join(texts, ", ")
}

// expectation is what the clean runs say of a field.
type expectation struct {
	values []value
	// varies is set if its value does. sometimes is set if it is not there in all.
	varies, sometimes bool
}

// expect is nil unless the clean runs have as many objects of that name.
func expect(clean []*Checkpoint, n name) map[string]expectation {
	if count, same := agreed(clean, func(c *Checkpoint) int { return len(c.objects[n]) }); !same || count == 0 {
		return nil
	}
	var runs []map[string][]value
	for _, c := range clean {
		runs = append(runs, valuesOf(c.objects[n]))
	}
	all := map[string]expectation{}
	for _, run := range runs {
		for path, values := range run {
			e := expectation{values: values, varies: incidental.MatchString(textOf(values))}
			for _, other := range runs {
				e.varies = e.varies || textOf(other[path]) != textOf(values)
				e.sometimes = e.sometimes || other[path] == nil
			}
			all[path] = e
		}
	}
	return all
}

// Masked lists the fields and names that differ between the clean runs, or look as if they could.
func (b Baseline) Masked() (lines []string) {
	for i := range b.Clean[0] {
		c := checking{}
		for _, clean := range b.Clean {
			c.clean = append(c.clean, clean[i])
		}
		for _, n := range c.madeUp() {
			lines = append(lines, "the names of each "+n.kind())
		}
		for n := range c.clean[0].objects {
			for path, e := range expect(c.clean, n) {
				if e.varies {
					lines = append(lines, n.kind()+" "+deepPath.ReplaceAllString(path, "$1…"))
				}
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// deepPath matches one of over five keys. The schema in a definition has hundreds of those.
var deepPath = regexp.MustCompile(`^((?:[^.[]+\.){5})[^[]+$`)

func (c *checking) fields() {
	for _, n := range keysOf(c.objects) {
		expected := expect(c.clean, n)
		if expected == nil || len(c.objects[n]) != len(c.clean[0].objects[n]) {
			continue
		}
		got := valuesOf(c.objects[n])
		for _, path := range keysOfBoth(expected, got) {
			switch e, is := expected[path], got[path]; {
			case e.sometimes, e.varies && is != nil, textOf(e.values) == textOf(is):
			// A status may say more after a fault, and any object may get a time or an id.
			case e.values == nil && (strings.HasPrefix(path, "status.") ||
				incidental.MatchString(textOf(is)) && path != "metadata.deletionTimestamp"):
			default:
				c.field(n, path, e.values, is)
			}
		}
	}
}

func (c *checking) field(n name, path string, was, is []value) {
	secret := n.kind() == "secret" && strings.HasPrefix(path, "data")
	describe := func(values []value, hidden string) string {
		switch {
		case values == nil:
			hidden = notSet
		case !secret:
			hidden = fmt.Sprintf("%.200s", textOf(values))
		}
		return fmt.Sprintf("%s: %s: %s", n, path, hidden)
	}
	d := Deviation{
		Oracle: EndState, Symptom: fmt.Sprintf("%s has another %s", n, path),
		Was: describe(was, "one value"), Is: describe(is, "another value"),
	}
	lacking := func(values, others []value) int {
		return slices.IndexFunc(values, func(v value) bool {
			return !slices.ContainsFunc(others, func(other value) bool { return other.text == v.text })
		})
	}
	switch lost, gained := lacking(was, is), lacking(is, was); {
	case is == nil:
		d.Symptom = fmt.Sprintf("%s has no %s", n, path)
		d.shown = new(not(c.line(n, isSet(was[0]))))
	case was == nil:
		d.shown = new(c.line(n, isSet(is[0])))
	case secret: // a scenario must not hold its value
	case lost >= 0:
		d.shown = new(not(c.line(n, equals(was[lost]))))
	case gained >= 0:
		d.shown = new(c.line(n, equals(is[gained])))
	}
	c.add(d)
}

func equals(v value) string {
	if kind, isCondition := strings.CutPrefix(v.path, conditionsPath); isCondition {
		return hasCondition(kind, v.text)
	} else if v.text == `""` {
		v.text = ""
	}
	return fmt.Sprintf("string(self.%s) == %q", v.path, v.text)
}

var lastKey = regexp.MustCompile(`^(.*)\[(".*"|\d+)\]$`)

func isSet(v value) string {
	switch parts := lastKey.FindStringSubmatch(v.path); {
	case strings.HasPrefix(v.path, conditionsPath):
		return equals(v)
	case parts == nil:
		return "has(self." + v.path + ")"
	case strings.HasPrefix(parts[2], `"`):
		return parts[2] + " in self." + parts[1]
	default:
		return fmt.Sprintf("size(self.%s) > %s", parts[1], parts[2])
	}
}
