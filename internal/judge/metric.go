package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// metric tests the series of one scrape.
type metric struct {
	*scenario.MetricMatch
	// condition is nil if the series only has to exist.
	condition cel.Program
	strict    bool
	// ofAll is set for a gauge, an upper limit or an exact value in a pass, which one series of several does not show.
	// takesZero is set if 0 would do.
	ofAll, takesZero bool
	// ofGauges is set where ofAll would be, if only the name were not that of a counter.
	ofGauges bool
}

// counter is how Prometheus names what only grows. One of its series shows that something has happened.
var counter = regexp.MustCompile(`_(?:total|count|sum|bucket)$`)

func newMetric(c claim, o scenario.Observation) (_ matcher, err error) {
	m := metric{MetricMatch: o.Metric, strict: c.run.spelledTwice(o)}
	if m.CEL != "" {
		m.condition, err = scenario.CompileMetricCEL(m.CEL)
	}
	if err == nil && m.condition != nil && c.role == showsPass && !o.Absent && !o.Ever && o.Count == 0 {
		m.takesZero = m.evaluate(timeline.Series{Value: "0"}, "").truth == yes
		m.ofGauges = !strings.Contains(m.CEL, "labels")
		m.ofAll = m.ofGauges && (m.takesZero || strings.Contains(m.CEL, "==") || !counter.MatchString(m.Name))
	}
	// A scenario that names the other metric too means to tell the two apart.
	named := func(name string) bool {
		return slices.ContainsFunc(c.run.scenario.Observations(), func(other scenario.Observation) bool {
			return other.Metric != nil && other.Metric.Name == name
		})
	}
	ofOneNode := (m.Of == "kubelet" || m.Of == scenario.KubeProxy) && m.Node == "" && !c.run.hasty &&
		len(c.run.scenario.Cluster.NodeNames()) > 2 && c.role == showsPass
	return newSamples(c, o, func(e *timeline.Entry) reply {
		if ofOneNode {
			return reply{
				finding: maybef("each worker has a %s of its own; name the `node`", m.Of), unsure: max(1, o.Count),
			}
		}
		if similar := slices.DeleteFunc(slices.Clone(e.Probe.Similar), named); len(similar) > 0 {
			unsure := maybef("there is no %s, but there is %s; check the name", m.Name, strings.Join(similar, ", "))
			return reply{finding: unsure, unsure: max(1, o.Count)}
		}
		return m.test(e.Probe)
	}), err
}

func (m metric) test(scrape *timeline.Probe) (all reply) {
	for i, series := range scrape.Series {
		found := m.weigh(series)
		if all.count(found.truth); i == 0 || found.truth > all.truth {
			all.finding = found
		}
		if found.truth == yes {
			all.matching = append(all.matching, fmt.Sprint(series.Labels))
		}
	}
	over := slices.IndexFunc(scrape.Series, func(series timeline.Series) bool {
		return (m.ofAll || m.ofGauges && scrape.Gauge) && m.like(series) == same && m.weigh(series).truth == no
	})
	switch {
	case all.truth == yes && over >= 0:
		text := fmt.Sprintf("%s matches, and %s does not", all.text, m.Name+scrape.Series[over].String())
		return reply{finding: finding{no, text}, mixed: true}
	case m.ofAll && m.takesZero && all.truth == no && over < 0:
		return reply{unsure: 1, finding: maybef("there is no such series of %s, which may mean 0; "+
			"ask for the absence of a value that is too high", m.Name)}
	case all.truth == yes:
		all.text = fmt.Sprintf("metric of %s: %s", m.Of, all.text)
	case len(scrape.Series) == 0:
		all.text = "there is no " + scrape.Name
	case all.truth == no:
		all.text = fmt.Sprintf("%d other series, such as %s", len(scrape.Series), all.text)
	}
	return all
}

func (m metric) like(series timeline.Series) likeness {
	like := same
	for key, want := range m.Labels {
		like = min(like, likeLabel(key, want, series.Labels))
	}
	return like
}

func (m metric) weigh(series timeline.Series) finding {
	text, like := m.Name+series.String(), m.like(series)
	if like == different || like == near && m.strict {
		return finding{no, text}
	}
	found := m.evaluate(series, text)
	if found.truth == yes && like == near {
		return maybef("this nearly matches: %s\n"+
			"check the spelling and case of the labels; for a pattern, use `matches` in `cel`", text)
	}
	return found
}

// likeLabel takes a label that is not there for an empty one, as Prometheus does.
func likeLabel(key, want string, labels map[string]string) likeness {
	got, has := labels[key]
	switch {
	case got == want:
		return same
	case has && (strings.EqualFold(got, want) || len(want) >= 5 && mistyped(want, got) ||
		strings.Contains(got, timeline.Mask)):
		return near
	case has && meantAsPattern(want, got):
		return near
	case has:
		return different
	}
	for other, got := range labels {
		if likeWord(key, other) == near && strings.EqualFold(got, want) {
			return near
		}
	}
	return different
}

// meantAsPattern says whether a value would match as an expression, with a * or, like 5xx, with an x for each digit.
func meantAsPattern(want, got string) bool {
	asExpression, _ := regexp.MatchString("^(?:"+want+")$", got) // one that is no expression does not match
	class := len(got) == 3 && strings.EqualFold(want, got[:1]+"xx")
	return asExpression || class || scenario.MatchName(want, got) && want != ""
}

func (m metric) evaluate(series timeline.Series, text string) finding {
	if m.condition == nil {
		return finding{yes, text}
	}
	value, err := strconv.ParseFloat(series.Value, 64)
	if err != nil {
		return maybef("%s has no number for its value", text)
	}
	result, _, err := m.condition.Eval(map[string]any{"value": value, "labels": series.Labels})
	known, problem := truthOf(result, err)
	if known == maybe {
		return maybef("the expression fails on %s: %v", text, problem)
	}
	return finding{known, text}
}
