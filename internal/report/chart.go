package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

// A page holds every run of a sweep, so each chart is bounded. Evidence is always drawn.
const maxMarks, maxPodLanes = 80, 6

// chart is a timeline in lanes.
type chart struct {
	Lanes  []*lane
	Length time.Duration
	// Story lists the steps, faults, events and evidence in order.
	Story []*mark

	evidence, namespace string
	pods                int
}

type lane struct {
	Name  string
	Marks []*mark
}

// mark is a bar, or a point if it has no end.
type mark struct {
	From, To     time.Duration
	Label, Title string
	Class        string
	Evidence     bool
	// Left and Width are percentages.
	Left, Width float64
}

// At is the mark's start, for a person.
func (m *mark) At() string { return fmt.Sprintf("%.1fs", m.From.Seconds()) }

// open is the end of a bar that lasts until another takes over.
const open = time.Duration(-1)

// drawChart returns nil for a run with no timeline to read.
func drawChart(r result.Result) *chart {
	c := &chart{evidence: strings.Join(r.Evidence, "\n")}
	for _, name := range []string{"steps", "faults", "events", "lines"} {
		c.lane(name)
	}
	if r.Dir == "" || timeline.Scan(filepath.Join(r.Dir, result.TimelineFile), c.observe) != nil || c.Length == 0 {
		return nil
	}
	c.Lanes = slices.DeleteFunc(c.Lanes, func(l *lane) bool { return len(l.Marks) == 0 })
	for _, l := range c.Lanes {
		for _, m := range l.Marks {
			if m.To == open {
				m.To = c.Length
			}
			m.Left, m.Width = 100*m.From.Seconds()/c.Length.Seconds(), 100*max(0, m.To-m.From).Seconds()/c.Length.Seconds()
		}
	}
	c.Length = c.Length.Round(100 * time.Millisecond)
	return c
}

func (c *chart) lane(name string) *lane {
	if at := slices.IndexFunc(c.Lanes, func(l *lane) bool { return l.Name == name }); at >= 0 {
		return c.Lanes[at]
	}
	c.Lanes = append(c.Lanes, &lane{Name: name})
	return c.Lanes[len(c.Lanes)-1]
}

func (c *chart) add(laneName string, m *mark) {
	l := c.lane(laneName)
	repeated := m.Evidence && slices.ContainsFunc(l.Marks, func(other *mark) bool { return other.Title == m.Title })
	if len(l.Marks) < maxMarks || (m.Evidence && !repeated) {
		m.Title = fmt.Sprintf("%.600s", m.Title)
		l.Marks, c.Story = append(l.Marks, m), append(c.Story, m)
	}
}

// closeBar ends the open bars of a lane that have that title, or all of them.
func (c *chart) closeBar(laneName, title string, at time.Duration) {
	for _, m := range c.lane(laneName).Marks {
		if m.To == open && (title == "" || m.Title == title) {
			m.To = at
		}
	}
}

func (c *chart) observe(e *timeline.Entry) {
	c.Length = e.At
	switch {
	case e.Start != nil:
		c.namespace = e.Start.Namespace
	case e.Step != nil && e.Step.Ended:
		c.closeBar("steps", "", e.At)
	case e.Step != nil:
		c.add("steps", &mark{From: e.At, To: open, Label: e.Step.Text, Title: e.Step.Text, Class: "step"})
	case e.Fault != nil && e.Fault.Undone:
		c.closeBar("faults", e.Fault.Text, e.At)
	case e.Fault != nil && e.Fault.Momentary:
		c.add("faults", &mark{From: e.At, Title: e.Fault.Text, Class: "point fault"})
	case e.Fault != nil:
		c.add("faults", &mark{From: e.At, To: open, Label: e.Fault.Text, Title: e.Fault.Text, Class: "fault"})
	case e.Event != nil:
		quote := judge.Describe(e)
		c.add("events", &mark{From: e.At, Title: quote, Class: "point " + strings.ToLower(e.Event.Type), Evidence: strings.Contains(c.evidence, quote)})
	case e.Journal != nil || e.Log != nil:
		if quote := judge.Describe(e); strings.Contains(c.evidence+"\n", quote+"\n") {
			c.add("lines", &mark{From: e.At, Title: quote, Class: "point", Evidence: true})
		}
	case e.Object != nil && e.Object.Kind == "Pod" && e.Object.Namespace == c.namespace:
		c.observePod(e.At, e.Object)
	}
}

func (c *chart) observePod(at time.Duration, pod *timeline.Object) {
	name := "pod/" + pod.Name
	if !slices.ContainsFunc(c.Lanes, func(l *lane) bool { return l.Name == name }) {
		if c.pods++; c.pods > maxPodLanes {
			return
		}
	}
	view := judge.ViewPod(pod.State)
	title := name + " " + view.String()
	if marks := c.lane(name).Marks; len(marks) > 0 && marks[len(marks)-1].Title == title {
		return
	}
	if c.closeBar(name, "", at); pod.State != nil {
		c.add(name, &mark{
			From: at, To: open, Label: strings.TrimPrefix(view.String(), "is "), Title: title,
			Class: strings.ToLower(cmp.Or(view.Status.Phase, "Pending")), Evidence: strings.Contains(c.evidence+"\n", title+"\n"),
		})
	}
}
