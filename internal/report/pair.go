package report

import (
	"regexp"
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
)

// pair is a bug run lined up with a fixed one, around the first thing that only one of them did.
type pair struct {
	Bug, Fixed *runView
	Rows       []pairRow
	// Earlier and Later count the rows that are not shown.
	Earlier, Later int
}

// pairRow has an index into each run's rows, or -1.
type pairRow struct {
	Bug, Fixed int
	First      bool
}

// The rows that are shown before and after the first difference.
const rowsBefore, rowsAfter = 4, 12

var generatedSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2456789]{5,10})+$`)

func lastingName(name string) string { return generatedSuffix.ReplaceAllString(name, "") }

// pairs picks, for each scenario, the bug run and the fixed run that are nearest each other.
func pairs(runs []*runView) (found []*pair) {
	sorted := slices.DeleteFunc(slices.Clone(runs), func(r *runView) bool { return r.Verdict != judge.Bug && r.Verdict != judge.Fixed })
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
	if a.Verdict == judge.Bug {
		return &pair{Bug: a, Fixed: b}
	}
	return &pair{Bug: b, Fixed: a}
}

// firstRows returns the row at which each happening first came, in order and by its key.
func firstRows(t *trace) (order []int, byKey map[string]int) {
	byKey = map[string]int{}
	for i, row := range t.Rows {
		if _, seen := byKey[row.key]; row.key != "" && !seen {
			order, byKey[row.key] = append(order, i), i
		}
	}
	return order, byKey
}

// lineUp goes by what happened and not by when, since things that happen side by side come in any order.
func (p *pair) lineUp() {
	bug, inBug := firstRows(p.Bug.Trace)
	fixed, inFixed := firstRows(p.Fixed.Trace)
	onlyFixed := slices.DeleteFunc(fixed, func(i int) bool {
		_, both := inBug[p.Fixed.Trace.Rows[i].key]
		return both
	})
	var rows []pairRow
	for _, i := range bug {
		other, both := inFixed[p.Bug.Trace.Rows[i].key]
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
	from, to := max(0, first-rowsBefore), min(len(rows), first+rowsAfter)
	rows[first].First = true
	p.Rows, p.Earlier, p.Later = rows[from:to], from, len(rows)-to
}
