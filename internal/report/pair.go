package report

import (
	"regexp"
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// pair is a bug run lined up with a fixed one, around the first thing that only one of them did.
type pair struct {
	Bug, Fixed *runView
	// Title says which they are.
	Title string
	Rows  []pairRow
	// Later counts the rows after those, which are not shown.
	Later int
}

// pairRow has an index into each run's rows, or -1.
type pairRow struct {
	Bug, Fixed int
	// First marks the first difference, and Skipped counts the rows before this one that are not shown.
	First   bool
	Skipped int
}

// The rows that are shown before and after the first difference, a fault's strike and each piece of evidence.
const rowsBefore, rowsAfter = 4, 8

var generatedSuffix = regexp.MustCompile(`(` + scenario.GeneratedSuffix + `)+$`)

func lastingName(name string) string { return generatedSuffix.ReplaceAllString(name, "") }

// pairs picks, for each scenario, the bug run and the fixed run that are nearest each other.
func pairs(runs []*runView) (found []*pair) {
	sorted := slices.DeleteFunc(slices.Clone(runs), func(r *runView) bool {
		return r.Verdict != judge.Bug && r.Verdict != judge.Fixed
	})
	slices.SortStableFunc(sorted, func(a, b *runView) int { return release.CompareText(a.Kubernetes, b.Kubernetes) })
	last, paired := map[string]*runView{}, map[string]bool{}
	for _, view := range sorted {
		if before := last[view.Scenario]; before != nil && before.Verdict != view.Verdict && !paired[view.Scenario] {
			found, paired[view.Scenario] = append(found, pairOf(before, view)), true
		}
		last[view.Scenario] = view
	}
	return found
}

func pairOf(a, b *runView) *pair {
	if a.Verdict != judge.Bug {
		a, b = b, a
	}
	return &pair{Bug: a, Fixed: b, Title: a.Scenario + ": " + a.Target() + " beside " + b.Target()}
}

// firstRows returns the row at which each happening first came, in order and by its key. The order has those of
// also too.
func firstRows(t *trace, also ...int) (order []int, byKey map[string]int) {
	byKey = map[string]int{}
	for i, row := range t.Rows {
		if _, seen := byKey[row.key]; row.key != "" && !seen {
			order, byKey[row.key] = append(order, i), i
		} else if slices.Contains(also, i) {
			order = append(order, i)
		}
	}
	return order, byKey
}

// lineUp goes by what happened and not by when, since things that happen side by side come in any order.
func (p *pair) lineUp() {
	telling := append([]int{p.Bug.Trace.strike}, p.Bug.Trace.Moments...)
	bug, inBug := firstRows(p.Bug.Trace, telling...)
	fixed, inFixed := firstRows(p.Fixed.Trace)
	onlyFixed := slices.DeleteFunc(fixed, func(i int) bool {
		_, both := inBug[p.Fixed.Trace.Rows[i].key]
		return both
	})
	var rows []pairRow
	for _, i := range bug {
		key := p.Bug.Trace.Rows[i].key
		other, both := inFixed[key]
		both = both && inBug[key] == i
		for ; both && len(onlyFixed) > 0 && onlyFixed[0] < other; onlyFixed = onlyFixed[1:] {
			rows = append(rows, pairRow{Bug: -1, Fixed: onlyFixed[0]})
		}
		if !both {
			other = -1
		}
		rows = append(rows, pairRow{Bug: i, Fixed: other})
	}
	for _, i := range onlyFixed {
		rows = append(rows, pairRow{Bug: -1, Fixed: i})
	}
	first := slices.IndexFunc(rows, func(row pairRow) bool { return row.Bug < 0 || row.Fixed < 0 })
	if first < 0 || len(inBug) == 0 || len(inFixed) == 0 {
		return
	}
	rows[first].First = true
	shown := make([]bool, len(rows))
	for i, row := range rows {
		if i == first || row.Bug >= 0 && slices.Contains(telling, row.Bug) {
			for near := max(0, i-rowsBefore); near < min(len(rows), i+rowsAfter); near++ {
				shown[near] = true
			}
		}
	}
	for i, row := range rows {
		if !shown[i] {
			p.Later++
			continue
		}
		row.Skipped, p.Later = p.Later, 0
		p.Rows = append(p.Rows, row)
	}
}
