package report

import (
	"cmp"
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/result"
)

// sides has the words for a comparison as a whole, and for each of its sides.
type sides struct{ where, from, to, both string }

func sidesOf(c *result.Comparison) sides {
	switch {
	case c.Next != "":
		return sides{fmt.Sprintf("in the move from %s to %s on %s", c.From, c.To, c.Next), "before", "after",
			"Before the move too"}
	case c.Upgrade:
		return sides{fmt.Sprintf("in the upgrade from %s to %s", c.From, c.To), "before", "after", "On both releases"}
	}
	return sides{fmt.Sprintf("between %s and %s", c.From, c.To), "on " + c.From, "on " + c.To, "On both releases"}
}

func compareAnswer(c *result.Comparison) *answer {
	words := sidesOf(c)
	a := &answer{
		Headline: count(len(c.Differences), "difference") + " " + words.where, Failed: len(c.Differences) > 0,
		Traffic: viewTraffic(c),
	}
	switch {
	case c.Problem != "":
		a.Headline, a.Unknown = "No answer: "+c.Problem, true
	case !a.Failed && len(c.Broken) > 0:
		a.Headline = "No answer: nothing differs " + words.where + ", but the application does not work on either"
		a.Unknown = true
	case !a.Failed:
		a.Headline = "No difference " + words.where
	}
	for _, d := range c.Differences {
		title := d.Title()
		if d.Normal {
			title += " (normal)"
		}
		a.Items = append(a.Items, item{title,
			[]string{words.from + ": " + d.From, cmp.Or(d.When, words.to) + ": " + d.To}})
	}
	var once []string
	for _, d := range c.SeenOnce {
		once = append(once, fmt.Sprintf("%s (%s: %s; %s: %s)", d.Title(), words.from, d.From, cmp.Or(d.When, words.to),
			d.To))
	}
	a.list("Seen in only one of two rounds", once)
	a.list("Tried", c.Tried)
	a.list("Not tried", c.Untried)
	a.Notes = compareNotes(c, words)
	return a
}

func compareNotes(c *result.Comparison, words sides) (notes []string) {
	for _, broken := range c.Broken {
		notes = append(notes, words.both+", "+broken)
	}
	if c.Normal > 0 {
		notes = append(notes, fmt.Sprintf("Left out as normal between releases: %s. Add --all to see everything.",
			count(c.Normal, "difference")))
	}
	if c.Unconfirmed > len(c.SeenOnce) {
		notes = append(notes, fmt.Sprintf("Left out because a second run did not show it: %s.",
			count(c.Unconfirmed, "difference")))
	}
	switch folder := shellescape.Quote(c.Scenario); {
	case c.Scenario == "":
	case c.Upgrade || c.Next != "": // its scenario makes the move itself, so From is no good end for a bisect
		notes = append(notes, "To see it again, run: relapse run "+folder)
	default:
		notes = append(notes, fmt.Sprintf("To find the release, run: relapse bisect %s --good %s --bad %s", folder,
			c.From, c.To))
	}
	return notes
}
