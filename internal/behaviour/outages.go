package behaviour

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }

// traffic gives the figures of each Service on `to`, and says what of them is a difference.
func (c *comparison) traffic(allowed time.Duration) {
	run := c.to.traffic
	c.requested = map[name]string{}
	for _, n := range keysOf(run.services) {
		figures := result.Traffic{Service: n.own(), Namespace: n.namespace, Gaps: []result.Gap{}}
		for _, p := range run.services[n] {
			if tally := c.judgePort(n, p, allowed); tally != nil {
				run.addFigures(&figures, p, tally)
			}
		}
		if figures.Requests > 0 {
			c.Traffic = append(c.Traffic, figures)
			c.requested[n] = "was requested with " + strings.Join(figures.Probes, ", ")
		}
	}
	for i, s := range run.stages {
		end := run.end
		if i+1 < len(run.stages) {
			end = run.stages[i+1].from
		}
		c.Stages = append(c.Stages, result.Stage{
			Text: s.text, StartSeconds: seconds(s.from), Seconds: seconds(end - s.from),
		})
	}
}

func (p *port) String() string { return fmt.Sprintf("%s on port %d", p.first.Request, p.first.Port) }

func (t *traffic) addFigures(figures *result.Traffic, p *port, tally *timeline.Tally) {
	figures.Probes, figures.Requests = append(figures.Probes, p.String()), figures.Requests+tally.Requests
	figures.OneReplica = p.first.Pods == 1
	for _, outage := range t.outagesOf(p, tally) {
		gap := result.Gap{
			Port: p.first.Port, StartSeconds: seconds(outage.From), Seconds: seconds(outage.Length()),
			Failed: outage.Failed, Error: outage.Error, During: t.during(outage.From),
		}
		figures.Gaps, figures.Failed = append(figures.Gaps, gap), figures.Failed+gap.Failed
		figures.LongestGapSeconds = max(figures.LongestGapSeconds, gap.Seconds)
	}
}

// outagesOf leaves out the end of a port that the next release has brought, and the rollback has taken away.
func (t *traffic) outagesOf(p *port, tally *timeline.Tally) []timeline.Outage {
	return slices.DeleteFunc(tally.Outages(), func(o timeline.Outage) bool {
		return p.first.Late && t.during(o.From) == stageTexts[probe.RollbackStep]
	})
}

// judgePort returns the requests that count, or nil if none do.
func (c *comparison) judgePort(n name, p *port, allowed time.Duration) *timeline.Tally {
	before := c.from.traffic.portOf(n, p.first.Port)
	isNew := p.first.Late && c.to.move != "" || before == nil
	switch {
	case p.answered():
	case !isNew && before.answered():
		c.addTraffic(n, p, "stops answering", "it answered "+before.String(), "no request is answered: "+p.whyMute(),
			"answering")
		return &p.mute
	case isNew && !slices.ContainsFunc(c.to.traffic.services[n], (*port).answered):
		c.addTraffic(n, p, "does not answer", "it had no such port", fmt.Sprintf("%s gives: %s", p, p.whyMute()), "")
		return &p.mute
	case p.asked:
		c.Broken = append(c.Broken, fmt.Sprintf("%s does not answer %s: %s", n, p, p.whyMute()))
		return nil
	default:
		c.Untried = append(c.Untried, fmt.Sprintf("%s: it has never answered %s (%s)", n, p, p.whyMute()))
		return nil
	}
	if stall := p.heard.Stall; stall > timeline.LongStall {
		c.Untried = append(c.Untried, fmt.Sprintf("%s: port %d got no request for %s, in which the host stood still",
			n, p.first.Port, stall.Round(time.Second)))
	}
	if !isNew {
		c.judgePolicies(n, p, before)
	}
	if c.to.move != "" && p.first.Mute && !isNew && p.mute.Until > c.to.traffic.movedAt {
		c.Untried = append(c.Untried, fmt.Sprintf("%s: it began to answer %s only after the move had begun", n, p))
	}
	c.judgeOutages(n, p, before, allowed)
	return &p.heard
}

// judgePolicies goes by the policies' rules, since relapse's own requests go past them.
func (c *comparison) judgePolicies(n name, p, before *port) {
	known := before.first.ShutOut
	if c.to.move == "" {
		known = before.shutOut
	}
	lost := slices.DeleteFunc(slices.Clone(p.shutOut), func(workload string) bool {
		return slices.Contains(known, workload) || c.from.objects[name{workload, n.namespace}] == nil
	})
	switch reach := fmt.Sprint(" could reach port ", p.first.Port); {
	case p.closedBy != "" && !closed(before.first) && (c.to.move != "" || before.closedBy == ""):
		c.addTraffic(n, p, "closed by a policy", "clients"+reach,
			fmt.Sprintf("networkpolicy/%s keeps all of them out, since the %s", p.closedBy, p.closedIn), "")
	case len(lost) > 0:
		c.addTraffic(n, p, "closed by a policy", strings.Join(lost, ", ")+reach, "a NetworkPolicy forbids that", "")
	}
}

// judgeOutages takes the outage of a single replica for a figure, unless it does not come back by itself. So too for
// one in a restart, which the move would not have caused.
func (c *comparison) judgeOutages(n name, p, before *port, allowed time.Duration) {
	run := c.to.traffic
	var earlier, outages []timeline.Outage
	for _, outage := range run.outagesOf(p, &p.heard) {
		if outage.Until < run.movedAt {
			earlier = append(earlier, outage)
		} else {
			outages = append(outages, outage)
		}
	}
	if c.to.move == "" && before != nil {
		earlier = before.heard.Outages()
	}
	failedBefore, longestBefore := timeline.Sum(earlier)
	failed, longest := timeline.Sum(outages)
	if failed == 0 {
		return
	}
	from := "no request failed"
	if failedBefore > 0 {
		from = fmt.Sprintf("%d requests failed, and the longest gap was %.1fs", failedBefore,
			longestBefore.Length().Seconds())
	}
	counts := func(o timeline.Outage) bool {
		isFigure := p.first.Pods == 1 || run.during(o.From) == stageTexts[probe.RestartStep]
		return o.Length() > allowed && !isFigure
	}
	stuck := slices.IndexFunc(outages, func(o timeline.Outage) bool { return c.revival(o) != "" })
	last := outages[len(outages)-1]
	ongoing := !p.heard.Answering() && p.heard.Until-last.Until < time.Second && last.Length() > lastingGap
	switch {
	case ongoing && (last.From < run.movedAt || c.to.move == "" && before.answered() && !before.heard.Answering()):
		c.Broken = append(c.Broken, fmt.Sprintf("%s stops answering %s: %s", n, p, last.Error))
	case ongoing:
		c.addTraffic(n, p, "stops answering", from, fmt.Sprintf("requests have failed ever since the %s (%s: %s)",
			run.during(last.From), p, last.Error), "answering")
	case stuck >= 0:
		gap := outages[stuck]
		to := fmt.Sprintf("requests failed from the %s on, until it was %s (%s: %s)",
			run.during(gap.From), c.revival(gap), p, gap.Error)
		c.addTraffic(n, p, "stops answering", from, to, fmt.Sprintf("longestGap < duration(%q)", gap.Length()/2))
	case !slices.ContainsFunc(outages, counts):
	case c.to.move == "" && longestBefore.Length() > allowed: // so it does on both releases
	case len(slices.DeleteFunc(slices.Clone(outages), run.mayBeTheHosts)) == 0:
		c.Doubt = fmt.Sprintf("requests to %s timed out while the host was too slow; try --time-scale 3", n)
	default:
		c.addTraffic(n, p, "requests fail", from,
			fmt.Sprintf("%d of %d requests failed; the longest gap was %.1fs, in the %s (%s: %s)",
				failed, p.heard.Requests, longest.Length().Seconds(), run.during(longest.From), p, longest.Error),
			fmt.Sprintf("longestGap <= duration(%q)", allowed))
	}
}

// lastingGap is how long a gap at the end of a run must be, for the Service not to have come back.
const lastingGap = 2 * time.Second

// revivals has the stages that may bring a Service back. Each has first waited for it to come back by itself.
var revivals = map[string]string{
	stageTexts[probe.RollbackStep]: "rolled back", stageTexts[probe.DeployStep]: "deployed again",
}

// revival says what it took to end an outage. It is empty if that ended by itself.
func (c *comparison) revival(outage timeline.Outage) string {
	for _, s := range c.to.traffic.stages {
		afterMove := c.to.move != "" && s.from > c.to.traffic.movedAt
		if revivals[s.text] != "" && afterMove && outage.From < s.from-lastingGap && s.from < outage.Until {
			return revivals[s.text]
		}
	}
	return ""
}

// addTraffic enters a difference. well, if set, is a condition that holds of the Service's traffic without it.
func (c *comparison) addTraffic(n name, p *port, what, from, to, well string) {
	d := c.add(n, what, fmt.Sprint(p.first.Port), from, to)
	if d.failure, d.When = true, ""; well == "" {
		return
	}
	line := func(cel string) scenario.Observation {
		match := &scenario.TrafficMatch{Step: p.first.Step, Service: n.own(), Port: p.first.Port, CEL: cel}
		return scenario.Observation{Traffic: match}
	}
	d.sign = c.sinceMove(&sign{shown: line("!(" + well + ")"), opposite: new(line(well))})
	d.sign.opposite.Since = d.sign.shown.Since
}
