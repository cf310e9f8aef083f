package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/result"
)

// maxGaps is how many of a Service's gaps are put into words.
const maxGaps = 5

// trafficView is the traffic of a comparison, laid along its stages.
type trafficView struct {
	Services []serviceView
	Stages   []band
}

type serviceView struct {
	result.Traffic
	Name  string
	Bands []band
}

// band is a stretch of the chart. Left and Width are in percent.
type band struct {
	Left, Width float64
	Text        string
}

// viewTraffic is nil if no request was sent.
func viewTraffic(c *result.Comparison) *trafficView {
	if len(c.Traffic) == 0 || len(c.Stages) == 0 {
		return nil
	}
	first, last := c.Stages[0], c.Stages[len(c.Stages)-1]
	length := max(1, last.StartSeconds+last.Seconds-first.StartSeconds)
	bandOf := func(start, seconds float64, text string) band {
		return band{100 * (start - first.StartSeconds) / length, 100 * seconds / length, text}
	}
	view := &trafficView{}
	for _, stage := range c.Stages {
		view.Stages = append(view.Stages,
			bandOf(stage.StartSeconds, stage.Seconds, fmt.Sprintf("%s, %.0fs", stage.Text, stage.Seconds)))
	}
	for _, traffic := range c.Traffic {
		service := serviceView{Traffic: traffic, Name: result.Place("service/"+traffic.Service, traffic.Namespace)}
		for _, gap := range traffic.Gaps {
			service.Bands = append(service.Bands, bandOf(gap.StartSeconds, gap.Seconds, describeGap(gap)))
		}
		view.Services = append(view.Services, service)
	}
	// Where not all fit, those with failures are shown.
	slices.SortStableFunc(view.Services, func(a, b serviceView) int {
		return cmp.Compare(min(1, b.Failed), min(1, a.Failed))
	})
	return view
}

func describeGap(gap result.Gap) string {
	return fmt.Sprintf("%.1fs in the %s (port %d: %s)", gap.Seconds, gap.During, gap.Port, gap.Error)
}

// Summary has its figures in words.
func (s serviceView) Summary() string {
	if s.Failed == 0 {
		return count(s.Requests, "request") + ", none failed"
	}
	text := fmt.Sprintf("%s, %d failed, longest gap %.1fs", count(s.Requests, "request"), s.Failed, s.LongestGapSeconds)
	if s.OneReplica {
		text += ", with one replica"
	}
	return text
}

// Longest has the longest gaps, in the order in which they came.
func (s serviceView) Longest() []result.Gap {
	longest := slices.SortedStableFunc(slices.Values(s.Gaps),
		func(a, b result.Gap) int { return cmp.Compare(b.Seconds, a.Seconds) })
	longest = longest[:min(len(longest), maxGaps)]
	return slices.DeleteFunc(slices.Clone(s.Gaps), func(gap result.Gap) bool { return !slices.Contains(longest, gap) })
}

// Shorter counts the others in words, or is empty.
func (s serviceView) Shorter() string {
	if len(s.Gaps) <= maxGaps {
		return ""
	}
	return "and " + count(len(s.Gaps)-maxGaps, "shorter gap")
}

func (s serviceView) lines() string {
	lines := []string{s.Name + ": " + s.Summary()}
	for _, gap := range s.Longest() {
		lines = append(lines, describeGap(gap))
	}
	return strings.TrimSpace(strings.Join(append(lines, s.Shorter()), "\n"))
}

func (v *trafficView) items() []item {
	if v == nil {
		return nil
	}
	var lines []string
	services, more := listed(v.Services)
	for _, s := range services {
		lines = append(lines, s.lines())
	}
	return []item{{"Traffic", append(lines, more...)}}
}

func (v *trafficView) markdown() string {
	if v == nil {
		return ""
	}
	table := "\n### Traffic\n\n| Service | requests | failed | longest gap |\n| --- | --: | --: | --- |\n"
	services, more := listed(v.Services)
	for _, s := range services {
		gap := "none"
		if len(s.Gaps) > 0 {
			longest := slices.MaxFunc(s.Gaps, func(a, b result.Gap) int { return cmp.Compare(a.Seconds, b.Seconds) })
			gap = fmt.Sprintf("%.1fs in the %.80s", longest.Seconds, longest.During)
		}
		if s.OneReplica && len(s.Gaps) > 0 {
			gap += ", with one replica"
		}
		table += fmt.Sprintf("| %s | %d | %d | %s |\n", inline(s.Name), s.Requests, s.Failed, inline(gap))
	}
	for _, line := range more {
		table += "\n" + line + "\n"
	}
	return table
}
